package gclog

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

const (
	// A passage ends once so many lines have come that are not its own.
	maxStrays = 1000
	maxOpen   = 64
	// MaxPassages is the most that one report reads.
	MaxPassages = 200_000
)

var errTooManyPassages error = TooMany{fmt.Errorf(
	"more than %s dumps, kill records and similar texts; cut the log down to the period in question",
	units.Count(MaxPassages))}

// A Passage is evidence of another kind that stood in a log.
type Passage struct {
	*recording.Recording
	// Writer has the names that envelopes and the prefix gave, from the widest to the narrowest.
	Writer []string
	// Midway says that its writer's cycles surely went on after it. [Collector.Processes] sets it.
	Midway bool
	// row orders the passages of a log.
	row int64
	// nth counts its writer's readings from 0.
	nth int
}

// Kinds are the passages to look for.
type Kinds struct {
	all   []*kind // JSON first
	words *paste.Searcher
}

type kind struct {
	paste.Kind
	words *paste.Searcher
}

// NewKinds prepares the search. Where two could begin on a line, the earlier one does.
func NewKinds(all ...paste.Kind) *Kinds {
	k := &Kinds{words: paste.NewSearcher(all...)}
	for _, one := range slices.Insert(slices.Clone(all), 0, paste.JSON(all...)) {
		if one.Begin != nil {
			k.all = append(k.all, &kind{one, paste.NewSearcher(one)})
		}
	}
	return k
}

// Index returns the offset of the first line of text on which a passage begins with
// one of its words, or -1.
func (k *Kinds) Index(text []byte) int {
	for from := 0; ; {
		at := k.words.Index(text[from:])
		if at < 0 {
			return -1
		}
		start := bytes.LastIndexByte(text[:from+at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		if k.beginsBesides(nil, bytes.TrimSpace(line)) {
			return start
		}
		from = start + len(line)
	}
}

func (k *Kinds) beginsBesides(open *kind, line []byte) bool {
	return slices.ContainsFunc(k.all, func(other *kind) bool {
		return other != open && other.words.Index(line) >= 0 && other.Begin(line) >= 0
	})
}

// A finder gives the lines of one log to passages. A nil finder looks for none.
type finder struct {
	*Kinds
	reader   *reader
	file     *file
	room     int
	open     []*openPassage // the last to take a line comes last
	found    []*Passage
	readings readings
	// awake is for how many more rows each is looked at, with a word or without.
	awake int
	// bare says that the last line which a passage took had no prefix.
	bare bool
}

type openPassage struct {
	paste.Parser
	kind    *kind
	channel channel
	prefix  linePrefix
	// after is its writer's last cycle before it, or nil.
	after       *entry
	first, last int64 // rows
	// worded says that one of its lines had a word, so that it is worth staying awake for.
	worded bool
}

func (f *finder) isAwake() bool { return f != nil && f.awake > 0 }

// wordIn returns the offset of a word in text, or -1.
func (f *finder) wordIn(text []byte) int {
	if f == nil {
		return -1
	}
	return f.words.Index(text)
}

// endRow ends the passages that have taken no line for long.
func (f *finder) endRow() {
	if f.isAwake() {
		f.awake--
		f.end(func(p *openPassage) bool { return f.awake == 0 || f.reader.rows-p.last > maxStrays })
	}
}

// readLine takes a line without its envelopes.
func (f *finder) readLine(c channel, line []byte) {
	if line = bytes.TrimRight(line, " \t"); f == nil || len(line) == 0 {
		return
	}
	worded := f.words.Index(line) >= 0
	switch {
	case !worded && f.awake == 0, f.carryOn(c, line, worded, true):
	case separates(line):
		f.end(func(p *openPassage) bool { return p.channel == c })
		f.begin(c, line, worded) // a command may say how to read its output
	case !f.carryOn(c, line, worded, false):
		f.begin(c, line, worded)
	}
}

// separates knows a Markdown fence and a shell's prompt.
func separates(line []byte) bool {
	line = bytes.TrimLeft(line, " \t>")
	return begins(line, "```") || begins(line, "~~~") || begins(line, "$ ")
}

// carryOn offers a line to the open passages: those whose prefix it has or, unless exact,
// those whose writer may have left it out.
func (f *finder) carryOn(c channel, line []byte, worded, exact bool) bool {
	for i, p := range slices.Backward(f.open) {
		if p.channel != c {
			continue
		}
		n, fit := p.prefix.cut(line)
		switch {
		case fit == otherWriter, exact && (fit != wholePrefix || separates(line[n:])):
			continue
		case !exact && fit == wholePrefix:
			if n == 0 {
				continue
			}
			n = 0 // it only looked like the prefix
		}
		text := line[n:]
		if worded && p.kind != f.all[0] && f.beginsBesides(p.kind, text) {
			continue
		}
		if len(text) > 0 && p.Take(paste.Line{Text: text, Prefix: line[:n], Stamp: f.reader.stamp}) {
			f.open = append(slices.Delete(f.open, i, i+1), p)
			f.took(p, worded)
			f.bare = n == 0
			return true
		}
	}
	return false
}

// takeLines offers text to the passage that took the last row, if that was bare. It returns the length taken.
func (f *finder) takeLines(text []byte) int {
	if !f.isAwake() || len(f.open) == 0 {
		return 0
	}
	p := f.open[len(f.open)-1]
	if long, ok := p.Parser.(paste.Long); ok && p.last == f.reader.rows && p.channel == (channel{}) && f.bare {
		return long.TakeLines(text)
	}
	return 0
}

func (f *finder) took(p *openPassage, worded bool) {
	if p.last, p.worded = f.reader.rows, p.worded || worded; p.worded {
		f.awake = maxStrays
	}
}

// begin opens a passage, if one begins on the line.
func (f *finder) begin(c channel, line []byte, worded bool) {
	for _, k := range f.all {
		at := k.Begin(line)
		if at < 0 {
			continue
		}
		// Of the blanks before it, only one can be the logger's.
		if end := len(bytes.TrimRight(line[:at], " \t")); end < at {
			at = end + min(end, 1)
		}
		p := f.newPassage(c, line[:at])
		p.Parser, p.kind = k.New(), k
		if !p.Take(paste.Line{Text: line[at:], Prefix: line[:at], Stamp: f.reader.stamp}) {
			continue
		}
		f.end(func(old *openPassage) bool {
			return old.kind == k && old.channel == c && old.prefix.label.is(p.prefix.label) ||
				len(f.open) == maxOpen && old == f.open[0]
		})
		f.open = append(f.open, p)
		f.took(p, worded)
		f.bare = false
		return
	}
}

func (f *finder) newPassage(c channel, prefix []byte) *openPassage {
	p := &openPassage{channel: c, prefix: newPrefix(prefix, readLabel(prefix)), first: f.reader.rows}
	if w, known := f.reader.writers.origins.find(c.origin + p.prefix.label.origin); known && f.file.origins[w] != nil {
		p.after = f.file.origins[w].latest
	}
	return p
}

// readValue takes a JSON value that a row began with.
func (f *finder) readValue(c channel, value string) {
	if text := []byte(value); f.words.Index(text) >= 0 {
		rec, err := f.all[0].ReadJSON(paste.Line{Text: text, Stamp: f.reader.stamp})
		f.keep(f.newPassage(c, nil), rec, err)
	}
}

func (f *finder) end(which func(*openPassage) bool) {
	if !slices.ContainsFunc(f.open, which) {
		return
	}
	var kept []*openPassage
	for _, p := range f.open {
		if which(p) {
			rec, err := p.End()
			f.keep(p, rec, err)
		} else {
			kept = append(kept, p)
		}
	}
	f.open = kept
}

func (f *finder) keep(p *openPassage, rec *recording.Recording, err error) {
	if err == nil && len(f.found) == f.room {
		err = errTooManyPassages
	}
	if f.reader.err = cmp.Or(f.reader.err, err); rec == nil || err != nil {
		return
	}
	found := &Passage{Recording: rec, Writer: namesIn(p.channel.origin + p.prefix.label.origin), row: p.first}
	if f.found = append(f.found, found); p.after != nil {
		p.after.more().passages = append(p.after.more().passages, found)
	}
	f.found = f.readings.thin(f.found)
}

// passages ends those that are open, and gives all in the order in which they began.
func (f *finder) passages() []*Passage {
	if f == nil {
		return nil
	}
	f.end(func(*openPassage) bool { return true })
	slices.SortStableFunc(f.found, func(a, b *Passage) int { return cmp.Compare(a.row, b.row) })
	return f.found
}
