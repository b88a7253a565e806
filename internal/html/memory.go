package html

import (
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/summary"
)

// A memoryView is the stacked bar of where memory goes, over the table that is its legend.
type memoryView struct {
	*layout.MemoryWords
	Segments []segment
}

// A segment is a row in its place: Start is the share of the bar to its left.
type segment struct {
	layout.MemoryRow
	Start float64
}

// labelledShare is the narrowest segment that has room for its name on a wide page.
const labelledShare = 0.1

// Labelled reports whether the segment's name goes under it.
func (s segment) Labelled() bool { return s.Share >= labelledShare }

// Roomy reports whether there is room for the name on a phone too.
func (s segment) Roomy() bool { return s.Share >= 2.5*labelledShare }

// viewMemory is nil where no part is known.
func viewMemory(s *summary.Summary) *memoryView {
	words := layout.DescribeMemory(s.Memory)
	if words == nil {
		return nil
	}
	v, start := &memoryView{MemoryWords: words}, 0.0
	for _, row := range words.Rows {
		v.Segments = append(v.Segments, segment{row, start})
		start += row.Share
	}
	if note := otherMoments(s); note != "" {
		v.Notes = append(v.Notes, note)
	}
	return v
}

// otherMoments explains the figures elsewhere on the page that differ from the table's, if any do.
func otherMoments(s *summary.Summary) string {
	differs := func(key summary.Key, own *quantity.Quantity) bool {
		return own != nil && s.Has(key) && key.Format(own.Value) != s.Text(key)
	}
	var others []string
	if differs(summary.LiveHeap, s.Memory.Get(summary.PartLiveHeap)) {
		others = append(others, "the live heap at the end was "+s.Text(summary.LiveHeap))
	}
	if total := s.Memory.Total; total.Of == summary.WholeRSS && differs(summary.PeakRSS, &total.Bytes) {
		others = append(others, "the highest RSS was "+s.Text(summary.PeakRSS))
	}
	if others == nil {
		return ""
	}
	return "This table is from one source, at one moment. By all sources, " + strings.Join(others, ", and ") + "."
}
