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
	recording.Recording
	taken time.Time
}

type unused struct {
	name string
	why  error
}

// A format reads one kind of content into a part.
type format struct {
	sniff func(head []byte) bool
	read  func(r io.Reader, p *part) error
}

// formats are tried in order. What fits none is read as a log, whose GC lines
// may begin anywhere.
var formats = []format{
	{usage.Sniff, func(r io.Reader, p *part) (err error) {
		p.Usage, err = usage.Read(r)
		return err
	}},
	{trace.Sniff, func(r io.Reader, p *part) (err error) {
		p.Trace, p.Notes, err = trace.Read(r)
		return err
	}},
	{unlessLog(profile.Sniff), func(r io.Reader, p *part) error {
		got, err := profile.Read(r)
		if p.CPU, p.Notes = got.CPU, got.Notes; got.Heap != nil {
			p.Heaps = []recording.HeapProfile{*got.Heap}
		}
		return err
	}},
	{unlessLog(memstats.Sniff), func(r io.Reader, p *part) error {
		got, err := memstats.Read(r)
		p.Scrapes, p.Heaps, p.Notes = got.Scrapes, got.Heaps, got.Notes
		return err
	}},
	{unlessLog(metrics.Sniff), func(r io.Reader, p *part) (err error) {
		p.Scrapes, p.Notes, err = metrics.Read(r)
		return err
	}},
}

// unlessLog guards a format that a program's own output can resemble.
func unlessLog(sniff func([]byte) bool) func([]byte) bool {
	return func(head []byte) bool { return !gcline.HasCycle(head) && sniff(head) }
}

func (f *findings) decode(item evidence.Item, c *content) error {
	// A bundle keeps no monotonic clock, and must give the same result.
	p := &part{Recording: recording.Recording{Name: item.Name}, taken: item.Taken.Round(0)}
	for _, format := range formats {
		if !format.sniff(c.head) {
			continue
		}
		err := format.read(c, p)
		// A trace that is cut short gives what it holds, packed or not.
		if failure := c.failure(); err != nil || failure != nil && p.Trace == nil {
			return cmp.Or(failure, err)
		}
		p.stamp()
		f.parts = append(f.parts, p)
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
	f.parts = append(f.parts, p)
	if tally.Cycles == 0 {
		return noCycles(head, tally)
	}
	return nil
}

// stamp gives the time of the item to the readings that have none.
func (p *part) stamp() {
	for i := range p.Scrapes {
		if p.Scrapes[i].Taken.IsZero() {
			p.Scrapes[i].Taken = p.taken
		}
	}
	for i := range p.Heaps {
		if p.Heaps[i].Taken.IsZero() {
			p.Heaps[i].Taken = p.taken
		}
	}
}
