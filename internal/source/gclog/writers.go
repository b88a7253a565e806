package gclog

import (
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
)

// The limits on what one report reads.
const (
	MaxCycles    = 5_000_000
	MaxProcesses = 10_000
)

// maxHints bounds the hints that are told apart. Prefixes with more than that
// hold something like a request id, which says nothing of the writer.
const maxHints = 4096

var (
	errTooManyCycles = fmt.Errorf("more than %s GC cycles; cut the log down to the period in question", units.Count(MaxCycles))

	errTooManyProcesses = fmt.Errorf("more than %s processes; keep only the lines of those in question", units.Count(MaxProcesses))
)

// A writer is what a log says of who wrote a line. Different origins are
// different processes; different hints may be.
type writer struct {
	origin uint16
	hint   uint16 // 0 for none
}

// writers numbers the origins and hints of a set of logs. Number 0 is the empty one.
type writers struct {
	origins, hints names
	key            []byte
}

type names struct {
	number map[string]uint16
	text   []string
}

func (n *names) find(text []byte) (uint16, bool) {
	if len(text) == 0 {
		return 0, true
	}
	number, ok := n.number[string(text)]
	return number, ok
}

func (n *names) add(text []byte, limit int) (uint16, bool) {
	if number, ok := n.find(text); ok || len(n.text) == limit {
		return number, ok
	}
	if n.number == nil {
		n.number = map[string]uint16{}
	}
	n.text = append(n.text, string(text))
	n.number[n.text[len(n.text)-1]] = uint16(len(n.text))
	return uint16(len(n.text)), true
}

func (n *names) get(number uint16) string {
	if number == 0 {
		return ""
	}
	return n.text[number-1]
}

// of returns the writer with an envelope's origin and a prefix's label.
func (w *writers) of(origin []byte, l *label) (writer, error) {
	w.key = append(append(w.key[:0], origin...), l.origin...)
	number, ok := w.origins.add(w.key, MaxProcesses)
	if !ok {
		return writer{}, errTooManyProcesses
	}
	hint, _ := w.hints.add(l.hint, maxHints)
	return writer{number, hint}, nil
}

// known is like of for a writer that has been seen.
func (w *writers) known(origin []byte, l *label) (writer, bool) {
	w.key = append(append(w.key[:0], origin...), l.origin...)
	number, knownOrigin := w.origins.find(w.key)
	hint, knownHint := w.hints.find(l.hint)
	return writer{number, hint}, knownOrigin && knownHint
}

// parts returns the names of a writer, from the widest to the narrowest.
func (w *writers) parts(who writer) []string {
	var parts []string
	seen := map[string]bool{"": true}
	for part := range strings.SplitSeq(w.origins.get(who.origin)+"\x00"+w.hints.get(who.hint), "\x00") {
		if !seen[part] {
			parts, seen[part] = append(parts, part), true
		}
	}
	return parts
}
