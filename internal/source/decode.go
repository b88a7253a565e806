package source

import (
	"bytes"
	"cmp"
	"io"
	"time"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/gclog"
	"github.com/gctriage/gctriage/internal/source/memstats"
	"github.com/gctriage/gctriage/internal/source/metrics"
	"github.com/gctriage/gctriage/internal/source/profile"
	"github.com/gctriage/gctriage/internal/source/reading"
	"github.com/gctriage/gctriage/internal/source/trace"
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
}

type unused struct {
	name string
	why  error
}

// A format is one kind of content, with a subpackage that reads it.
type format struct {
	// sniff reports whether content that begins with head is of this kind.
	sniff func(head []byte) bool
	// read fills the fields of a recording that the format has, and its notes.
	read func(io.Reader) (*recording.Recording, error)
}

// formats are tried in order. What fits none is read as a log, whose GC lines
// may begin anywhere.
var formats = []format{
	{usage.Sniff, usage.Read},
	{reading.Sniff, reading.Read},
	{trace.Sniff, trace.Read},
	{unlessLog(profile.Sniff), profile.Read},
	{unlessLog(memstats.Sniff), memstats.Read},
	{unlessLog(metrics.Sniff), metrics.Read},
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
		if !format.sniff(c.head) {
			continue
		}
		rec, err := format.read(c)
		// A trace that is cut short gives what it holds, packed or not.
		if failure := c.failure(); err != nil || failure != nil && rec.Trace == nil {
			return cmp.Or(failure, err)
		}
		rec.Name = item.Name
		f.parts = append(f.parts, stamped(rec, taken))
		return nil
	}

	if err := refuseBinary(c.head); err != nil {
		return err
	}
	head := bytes.Clone(c.head)
	tally, err := f.logs.Read(item.Name, c)
	if err != nil {
		return err
	}
	f.logParts = append(f.logParts, len(f.parts))
	f.parts = append(f.parts, &part{&recording.Recording{Name: item.Name}, taken})
	if tally.Cycles == 0 {
		return noCycles(head, tally)
	}
	return nil
}

// stamped gives the time of an item to those of its readings that have none.
func stamped(rec *recording.Recording, taken time.Time) *part {
	for i := range rec.Scrapes {
		rec.Scrapes[i].Taken = cmp.Or(rec.Scrapes[i].Taken, taken)
	}
	for i := range rec.Heaps {
		rec.Heaps[i].Taken = cmp.Or(rec.Heaps[i].Taken, taken)
	}
	return &part{rec, taken}
}
