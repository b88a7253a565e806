package traceback

import (
	"bytes"
	"regexp"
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
	countLine = regexp.MustCompile(`^\s*(\d{1,10}) @(?: 0x[[:xdigit:]]+)*$`)
	// Markdown takes the # for a heading, so that it is often lost.
	frameLine = regexp.MustCompile(`^#?\s*0x[[:xdigit:]]+(?:\s+(\S+)\+0x[[:xdigit:]]+\s+(.+:\d+))?$`)
	labelLine = regexp.MustCompile(`^#?\s*labels: \{`)
)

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
	text := bytes.TrimSpace(bytes.ReplaceAll(l.Text, []byte(syslogTab), []byte("\t")))
	if c.size == 0 {
		c.logged = l.Time()
		if m := titleLine.FindSubmatch(text); m != nil {
			c.title, c.size = string(m[1]), units.Bytes(len(text))
			c.total, _, _ = cutNumber(m[2])
			return true
		}
	}
	count, frame := countLine.FindSubmatch(text), frameLine.FindSubmatch(text)
	if count == nil && (frame == nil || c.samples == nil) {
		return labelLine.Match(text)
	}
	switch c.size += units.Bytes(len(text)); {
	case c.size > maxDistinct:
	case count != nil:
		n, _, _ := cutNumber(count[1])
		c.samples = append(c.samples, recording.GoroutineSample{Count: n, Leaked: c.title == "goroutineleak"})
	case frame[1] != nil:
		last := &c.samples[len(c.samples)-1]
		last.Stack = append(last.Stack, c.frames.of(string(frame[1])+" "+string(frame[2])))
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
