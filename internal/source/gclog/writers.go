package gclog

import (
	"slices"
	"strings"
)

// maxHints bounds the hints that are told apart. Prefixes with more than that
// hold something like a request id, which says nothing of the writer.
const maxHints = 4096

// A writer is what a log says of who wrote a line. Different origins are
// different processes; different hints may be. Each is 0 for none.
type writer struct{ origin, hint uint16 }

// conflict reports whether two origins, or two hints, are both known and differ.
func conflict(a, b uint16) bool { return a != b && a != 0 && b != 0 }

// writers numbers the origins and hints of a set of logs, since millions of
// cycles each carry a pair. The zero value is ready for use.
type writers struct{ origins, hints names }

type names struct {
	number map[string]uint16
	text   []string
}

func (n *names) find(text string) (uint16, bool) {
	number, ok := n.number[text]
	return number, ok || text == ""
}

// add gives 0 and false once there are limit names.
func (n *names) add(text string, limit int) (uint16, bool) {
	if n.number == nil {
		n.number, n.text = map[string]uint16{}, []string{""}
	}
	if _, known := n.find(text); !known && len(n.number) < limit {
		n.number[text], n.text = uint16(len(n.text)), append(n.text, text)
	}
	return n.find(text)
}

// add returns the writer of a line, from its envelopes and its prefix.
func (w *writers) add(c channel, l label) (writer, error) {
	origin, ok := w.origins.add(c.origin+l.origin, MaxProcesses)
	if !ok {
		return writer{}, errTooManyProcesses
	}
	hint, _ := w.hints.add(l.hint, maxHints)
	return writer{origin, hint}, nil
}

// find is like add, for a writer that has been seen.
func (w *writers) find(c channel, l label) (writer, bool) {
	origin, knownOrigin := w.origins.find(c.origin + l.origin)
	hint, knownHint := w.hints.find(l.hint)
	return writer{origin, hint}, knownOrigin && knownHint
}

// parts returns the names of a writer, from the widest to the narrowest.
func (w *writers) parts(who writer) []string {
	return namesIn(w.origins.text[who.origin] + "\x00" + w.hints.text[who.hint])
}

func namesIn(origin string) (parts []string) {
	for part := range strings.SplitSeq(origin, "\x00") {
		if part != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return parts
}
