package traceback

import (
	"bytes"
	"regexp"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Counts is a goroutine or goroutineleak profile with debug=1, which has each stack once.
var Counts = paste.Kind{
	Words: []string{totalWord},
	Begin: beginCounts,
	New:   func() paste.Parser { return &counts{} },
}

const totalWord = " profile: total "

var (
	// Any profile that counts stacks has such a title.
	titleLine = regexp.MustCompile(`([\w./-]+)` + totalWord + `(\d{1,10})$`)
	countLine = regexp.MustCompile(`^\s*\d{1,10} @(?: 0x[[:xdigit:]]|$)`)
)

// cutFrame splits "0x44 main.send+0x24 /src/job.go:20". An address that has no name gives no function.
func cutFrame(text []byte) (function, place []byte, ok bool) {
	address, rest, _ := bytes.Cut(text, []byte(" "))
	if _, ok := readHex(string(address)); !ok || len(rest) == 0 {
		return nil, nil, ok
	}
	function, place, _ = bytes.Cut(bytes.TrimSpace(rest), []byte(" "))
	function, _, ok = bytes.Cut(function, []byte("+0x"))
	return function, bytes.TrimSpace(place), ok && bytes.IndexByte(place, ':') > 0
}

func beginCounts(line []byte) int {
	if bytes.Contains(line, []byte(totalWord)) {
		if m := titleLine.FindIndex(line); m != nil {
			return m[0]
		}
	}
	// Behind a prefix, a stack without its title could be a mutex profile's.
	if bytes.Contains(line, []byte(" @ 0x")) && countLine.Match(line) {
		return 0
	}
	return -1
}

type counts struct {
	// title is the profile's name, or empty where that was cut off.
	title  string
	total  int64
	logged time.Time
	// Labels part the goroutines of one stack, and tally joins them again.
	tally tally
	// stack is being read, and is that of count goroutines.
	stack stackText
	count int64
	begun bool
}

const allGoroutines, leakedGoroutines = "goroutine", "goroutineleak"

func (c *counts) Take(l paste.Line) bool {
	text := bytes.ReplaceAll(bytes.ReplaceAll(l.Text, []byte(syslogTab), []byte(" ")), []byte("\t"), []byte(" "))
	// Markdown takes the # for a heading, so that it is often lost.
	text = bytes.TrimLeft(text, "# ")
	if !c.begun {
		c.begun, c.logged = true, l.Time()
		if m := titleLine.FindSubmatch(text); m != nil {
			c.title = string(m[1])
			c.total, _, _ = cutNumber(m[2])
			return true
		}
	}
	if function, place, ok := cutFrame(text); ok && c.count > 0 {
		if function != nil {
			c.stack.pend(callRow, function)
			c.stack.endRow(place)
		}
		return true
	}
	if countLine.Match(text) {
		c.close()
		c.stack.begin(header{leaked: c.title == leakedGoroutines}, false)
		c.count, _, _ = cutNumber(text)
		return true
	}
	return bytes.HasPrefix(text, []byte("labels: {"))
}

func (c *counts) close() {
	if c.count > 0 {
		c.tally.add(&c.stack, c.count)
	}
}

func (c *counts) End() (*recording.Recording, error) {
	if c.close(); c.tally.err != nil {
		return nil, c.tally.err
	}
	p, rec := recording.GoroutineProfile{Taken: c.logged, Samples: c.tally.samples()}, &recording.Recording{}
	switch {
	case c.title == allGoroutines:
		p.Total = new(max(c.total, p.Listed()))
	case c.title == leakedGoroutines:
		// Those whose stacks were cut off are leaked all the same.
		if p.OnlyLeaked = true; c.total > p.Listed() {
			p.Samples = append(p.Samples, recording.GoroutineSample{Count: c.total - p.Listed(), Leaked: true})
		}
	case c.title == "" && len(c.tally.frames) > 0:
		rec.Notes = append(rec.Notes, cutShort(p.Listed()))
	default:
		return nil, nil
	}
	rec.Goroutines = append(rec.Goroutines, p)
	return rec, nil
}
