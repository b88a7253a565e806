package source

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/benchmark"
	"github.com/gctriage/gctriage/internal/source/captured"
	"github.com/gctriage/gctriage/internal/source/gclog"
	"github.com/gctriage/gctriage/internal/source/kill"
	"github.com/gctriage/gctriage/internal/source/memstats"
	"github.com/gctriage/gctriage/internal/source/metrics"
	"github.com/gctriage/gctriage/internal/source/paste"
	"github.com/gctriage/gctriage/internal/source/profile"
	"github.com/gctriage/gctriage/internal/source/reading"
	"github.com/gctriage/gctriage/internal/source/top"
	"github.com/gctriage/gctriage/internal/source/trace"
	"github.com/gctriage/gctriage/internal/source/traceback"
	"github.com/gctriage/gctriage/internal/source/usage"
)

// findings are the decoded items of a set, before they are given to processes.
type findings struct {
	name   string
	notes  []string
	unused []unused

	logs gclog.Collector
	// parts has one element for each item that was of use. logParts gives the
	// index in it of each file of logs.
	parts    []*part
	logParts []int
}

// A part is what one item held. Its Recording has no Log: logs stay in the
// collector, since one process may span several.
type part struct {
	*recording.Recording
	taken time.Time
	// passage is set where it stood within a text.
	passage *gclog.Passage
	// printedBy is the process after one of whose cycles it stood, or nil.
	printedBy *process
	// within is as in its item.
	within string
	matching
}

// A format is one kind of content, with a subpackage that reads it.
type format struct {
	// sniff reports whether content that begins with head is of this kind.
	sniff func(head []byte) bool
	// read fills the fields of a recording that the format has, and its notes.
	read func(io.Reader) (*recording.Recording, error)
	// besides is set for a text format. It has the kinds that end it, where a file has several.
	besides func() *gclog.Kinds
}

// formats are tried in order. What fits none is read as a log, whose GC lines
// and passages may begin anywhere.
var formats = []format{
	{usage.Sniff, usage.Read, nil},
	{captured.Sniff, captured.Read, nil},
	{reading.Sniff, reading.Read, nil},
	{trace.Sniff, trace.Read, nil},
	{unlessLog(profile.Sniff), profile.Read, nil},
	{unlessLog(memstats.Sniff), memstats.Read, kindsBut("memstats")},
	{unlessLog(metrics.Sniff), metrics.Read, kindsBut("metrics")},
}

// passages are what a text may hold besides GC lines. Where two could begin on a
// line, the earlier one does.
var passages = []struct {
	format string // where it is also one of the formats
	paste.Kind
}{
	{Kind: kill.Kernel},
	{Kind: kill.Object},
	{Kind: kill.Describe},
	{Kind: kill.Inspect},
	{Kind: kill.Rows},
	{Kind: kill.Systemd},
	{Kind: kill.Properties},
	{Kind: kill.Daemons},
	{Kind: kill.Parent},
	{Kind: top.Kind},
	{Kind: benchmark.Kind},
	{Kind: traceback.Dump},
	{Kind: traceback.Counts},
	{"memstats", memstats.Kind},
	{"metrics", metrics.Kind},
}

var allKinds = kindsBut("any")

func kindsBut(format string) func() *gclog.Kinds {
	return sync.OnceValue(func() *gclog.Kinds {
		var kinds []paste.Kind
		for _, p := range passages {
			if p.format != format {
				kinds = append(kinds, p.Kind)
			}
		}
		return gclog.NewKinds(kinds...)
	})
}

// unlessLog guards a format that a program's own output can resemble.
func unlessLog(sniff func([]byte) bool) func([]byte) bool {
	return func(head []byte) bool { return !gcline.HasCycle(head) && sniff(head) }
}

// decode reads one item in the first format that knows its head.
func (f *findings) decode(item evidence.Item, c *content) error {
	// A bundle keeps no monotonic clock, and must give the same result.
	taken := item.Taken.Round(0)
	for _, format := range formats {
		if !format.sniff(c.head) || format.besides != nil && (onlyCRs(c.head) || format.besides().Index(c.head) >= 0) {
			continue
		}
		from := &untilOther{from: bufio.NewReaderSize(c, headSize), besides: format.besides}
		rec, err := format.read(from)
		// A trace that is cut short gives what it holds, packed or not.
		if failure := c.failure(); err != nil || failure != nil && rec.Trace == nil {
			return cmp.Or(failure, err)
		}
		rec.Name = item.Name
		if f.parts = append(f.parts, stamped(rec, taken)); from.met {
			_, err = f.readText(item.Name, from.from, taken)
		}
		return err
	}

	if err := refuseBinary(c.head); err != nil {
		return err
	}
	head := bytes.Clone(c.head)
	tally, err := f.readText(item.Name, c, taken)
	if err == nil && tally.Cycles == 0 && len(tally.Passages) == 0 {
		return noCycles(head, tally)
	}
	return err
}

// readText adds a part for each passage, and then one for the log.
func (f *findings) readText(name string, from io.Reader, taken time.Time) (gclog.Tally, error) {
	f.logs.Kinds = allKinds()
	tally, err := f.logs.Read(name, from)
	if err != nil {
		return tally, err
	}
	nameInstances(tally.Passages)
	for _, passage := range tally.Passages {
		passage.Name = name
		p := stamped(passage.Recording, taken)
		p.passage, f.parts = passage, append(f.parts, p)
	}
	f.logParts = append(f.logParts, len(f.parts))
	f.parts = append(f.parts, &part{Recording: &recording.Recording{Name: name}, taken: taken})
	return tally, nil
}

// stamped gives the time of an item to those of its readings that have none.
func stamped(rec *recording.Recording, taken time.Time) *part {
	for i := range rec.Scrapes {
		rec.Scrapes[i].Taken = cmp.Or(rec.Scrapes[i].Taken, taken)
	}
	for i := range rec.Heaps {
		rec.Heaps[i].Taken = cmp.Or(rec.Heaps[i].Taken, taken)
	}
	return &part{Recording: rec, taken: taken}
}
