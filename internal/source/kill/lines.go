package kill

import (
	"bytes"
	"regexp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// A form is a message that may stand anywhere in a line. It has one of its clues,
// which spare most lines the regular expression.
type form struct {
	clues   [][]byte
	pattern *regexp.Regexp
}

// newForm takes the clues as plain text, with | between them.
func newForm(clues, pattern string) form {
	return form{bytes.Split([]byte(clues), []byte("|")), regexp.MustCompile(pattern)}
}

// A match is a form as it stands in a line.
type match struct {
	// groups has the whole message first.
	groups []string
	// head is the line with the logger's prefix, up to the message.
	head paste.Line
}

func (f form) find(l paste.Line) (match, bool) {
	inLine := func(clue []byte) bool { return bytes.Contains(l.Text, clue) || bytes.Contains(l.Prefix, clue) }
	if !slices.ContainsFunc(f.clues, inLine) {
		return match{}, false
	}
	// A prefix that changes its shape, as dmesg's does, may have been cut at the wrong place.
	line := append(l.Prefix[:len(l.Prefix):len(l.Prefix)], l.Text...)
	at := f.pattern.FindSubmatchIndex(line)
	if at == nil {
		return match{}, false
	}
	m := match{head: paste.Line{Prefix: line[:at[0]], Stamp: l.Stamp}}
	for i := 0; i < len(at); i += 2 {
		m.groups = append(m.groups, string(line[max(at[i], 0):max(at[i+1], 0)]))
	}
	return m, true
}

// index is the offset of the form in line, or -1.
func (f form) index(line []byte) int {
	if m, ok := f.find(paste.Line{Text: line}); ok {
		return len(m.head.Prefix)
	}
	return -1
}

// atEnd is the offset of the first group of a form that is a key and a short value, or -1.
func (f form) atEnd(line []byte) int {
	if m, ok := f.find(paste.Line{Text: line}); ok {
		return len(line) - len(m.groups[1])
	}
	return -1
}

func (m match) time() time.Time { return m.head.Time() }

// A notice is a form that tells of a kill by itself.
type notice struct {
	form
	// read gives false where the match is no kill after all.
	read func(match) (recording.Exit, bool)
}

// notices is the Kind whose passages are one line each.
func notices(words []string, all ...notice) paste.Kind {
	read := func(l paste.Line) (exit recording.Exit, at int) {
		for _, n := range all {
			if m, ok := n.find(l); ok {
				if exit, ok = n.read(m); ok {
					exit.At = m.time()
					return exit, len(m.head.Prefix)
				}
			}
		}
		return exit, -1
	}
	return paste.Kind{
		Words: words,
		Begin: func(line []byte) int { _, at := read(paste.Line{Text: line}); return at },
		New:   func() paste.Parser { return &oneLine{read: read} },
	}
}

type oneLine struct {
	read  func(paste.Line) (recording.Exit, int)
	exits []recording.Exit
}

func (o *oneLine) Take(l paste.Line) bool {
	if len(o.exits) > 0 {
		return false
	}
	exit, at := o.read(l)
	if at >= 0 {
		o.exits = append(o.exits, exit)
	}
	return at >= 0
}

func (o *oneLine) End() (*recording.Recording, error) { return found(o.exits...) }

// elision is a line that someone put in the place of others.
var elision = regexp.MustCompile(`^[\s#(\[<]*(\.\.\.+|…|snip)[\s)\]>]*$`)

// The parts of a prefix that something outside the program gives to all its lines.
const (
	// Go's own log package writes dates with slashes, so those are the program's.
	stampPart = `[\d\s:.,+TZ\[\]>|-]|(?i:mon|tue|wed|thu|fri|sat|sun|` +
		`jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|utc|[ap]m|stdout|stderr)\b`
	writerPart = `^\s*[\w.-]+ +\| |\[pod/\S+\] |\d:\d\d\S* (?:[\w.-]+ [\w./@-]+\[\d+\]|(?:app|heroku)\[[\w.]+\]): `
)

var outsidePrefix = regexp.MustCompile(`^(?:` + stampPart + `)*(?:` + writerPart + `)?(?:` + stampPart + `)*$`)

// alone reports whether the match is all that its writer put on the line.
func (m match) alone() bool { return outsidePrefix.Match(m.head.Prefix) }
