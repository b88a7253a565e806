package html

import (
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
func viewMemory(m summary.Memory) *memoryView {
	words := layout.DescribeMemory(m)
	if words == nil {
		return nil
	}
	v, start := &memoryView{MemoryWords: words}, 0.0
	for _, row := range words.Rows {
		v.Segments = append(v.Segments, segment{row, start})
		start += row.Share
	}
	return v
}
