package traceback

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Counts is a goroutine or goroutineleak profile with debug=1, which has each stack once.
var Counts = paste.Kind{
	Words: []string{totalWord},
	Begin: beginCounts,
	New:   func() paste.Parser { return &counts{frames: frames{}} },
}

const totalWord = " profile: total "

var (
	// Any profile that counts stacks has such a title.
	titleLine = regexp.MustCompile(`([\w./-]+)` + totalWord + `(\d{1,10})$`)
	countLine = regexp.MustCompile(`^\s*(\d{1,10}) @(?: 0x[[:xdigit:]]|$)`)
)

// cutFrame gives "function file:line" of "0x44 main.send+0x24 /src/job.go:20". It is
// empty for an address that has no name.
func cutFrame(text []byte) (row string, ok bool) {
	word := func() (first string) {
		before, after, _ := bytes.Cut(text, []byte(" "))
		text = bytes.TrimSpace(after)
		return string(before)
	}
	if _, ok := readHex(word()); !ok || len(text) == 0 {
		return "", ok
	}
	function, _, ok := strings.Cut(word(), "+0x")
	return function + " " + string(text), ok && bytes.IndexByte(text, ':') > 0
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
	title   string
	total   int64
	logged  time.Time
	samples []recording.GoroutineSample
	frames  frames
	size    units.Bytes
}

func (c *counts) Take(l paste.Line) bool {
	text := bytes.ReplaceAll(bytes.ReplaceAll(l.Text, []byte(syslogTab), []byte(" ")), []byte("\t"), []byte(" "))
	// Markdown takes the # for a heading, so that it is often lost.
	text = bytes.TrimLeft(text, "# ")
	if c.size == 0 {
		c.logged = l.Time()
		if m := titleLine.FindSubmatch(text); m != nil {
			c.title, c.size = string(m[1]), units.Bytes(len(text))
			c.total, _, _ = cutNumber(m[2])
			return true
		}
	}
	count := countLine.FindSubmatch(text)
	row, isFrame := cutFrame(text)
	if count == nil && (!isFrame || c.samples == nil) {
		return bytes.HasPrefix(text, []byte("labels: {"))
	}
	switch c.size += units.Bytes(len(text)); {
	case c.size > maxDistinct:
	case count != nil:
		n, _, _ := cutNumber(count[1])
		c.samples = append(c.samples, recording.GoroutineSample{Count: n, Leaked: c.title == "goroutineleak"})
	case row != "":
		last := &c.samples[len(c.samples)-1]
		last.Stack = append(last.Stack, c.frames.of(row))
	}
	return true
}

func (c *counts) End() (*recording.Recording, error) {
	if c.size > maxDistinct {
		return nil, errTooVaried
	}
	p, rec := recording.GoroutineProfile{Taken: c.logged, Samples: c.samples}, &recording.Recording{}
	switch {
	case c.title == "goroutine":
		p.Total = new(max(c.total, p.Listed()))
	case c.title == "goroutineleak":
		// Those whose stacks were cut off are leaked all the same.
		if p.OnlyLeaked = true; c.total > p.Listed() {
			p.Samples = append(p.Samples, recording.GoroutineSample{Count: c.total - p.Listed(), Leaked: true})
		}
	case c.title == "" && len(c.frames) > 0:
		rec.Notes = append(rec.Notes, cutShort(p.Listed()))
	default:
		return nil, nil
	}
	rec.Goroutines = append(rec.Goroutines, p)
	return rec, nil
}
