package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/summary"
)

// partWords name a part at the head of its row, say what it is, and name it in a list.
var partWords = map[summary.Part]struct{ label, meaning, listed string }{
	summary.PartLiveHeap:      {"Live heap", "Objects in use: all that a heap profile shows", "live heap"},
	summary.PartGarbage:       {"Garbage", "Dead objects, and new ones not yet marked", "garbage"},
	summary.PartFragmentation: {"Fragmentation", "Free room between objects", "fragmentation"},
	summary.PartIdle:          {"Idle heap", "Empty pages not yet returned to the system", "idle heap"},
	summary.PartStacks:        {"Stacks", "Goroutines' stacks, used or not", "stacks"},
	summary.PartRuntime:       {"Runtime", "Go's own bookkeeping", "the runtime"},
	summary.PartFiles:         {"Files", "The executable and other mapped files", "mapped files"},
	summary.PartNonGo:         {"Not Go's", "C code's memory, and anonymous mmap", "cgo"},
}

// wholeWords name a total, and say what it leaves out.
var wholeWords = map[summary.Whole]struct{ heading, label, lacks string }{
	summary.WholeRSS: {"Where RSS goes", "RSS", ""},
	summary.WholeGo: {"Where Go's memory goes", "Go's memory",
		"RSS was not read with it, so this leaves out the executable, mapped files and cgo."},
	summary.WholeSys: {"What Go has had from the system", "Sys",
		"Sys counts pages that Go has returned, or never touched, so RSS may be far less. HeapReleased shows how much."},
	summary.WholeHeapPages: {"Where the heap's pages go", "Heap's pages",
		"RSS also holds stacks, the runtime, mapped files and cgo."},
	summary.WholeHeap: {"What the heap holds", "Total",
		"RSS also holds idle heap, fragmentation, the runtime, mapped files and cgo."},
	summary.WholeLiveHeap: {"What the heap holds", "Total",
		"Only the live heap is known. RSS also holds garbage, which at GOGC=100 grows to as much again, " +
			"idle heap, stacks and memory outside Go."},
}

var momentWords = map[summary.Moment]string{
	summary.AtHighestReading: "at its highest reading",
	summary.AtLastReading:    "at the last reading",
	summary.AtPeakOfRun:      "at the peak of the run",
	summary.AtLastCycle:      "at the last collection",
	summary.AtEndOfLog:       "at the end of the log",
}

// MemoryWords is the table of where memory goes, in words.
type MemoryWords struct {
	Heading, Moment string
	Rows            []MemoryRow
	Total           MemoryRow
	Notes           []string
}

// A MemoryRow is a part of memory, or the total, which has no Part.
type MemoryRow struct {
	Part                 summary.Part
	Label, Size, Meaning string
	Share                float64
}

// DescribeMemory is nil where no part is known.
func DescribeMemory(m summary.Memory) *MemoryWords {
	if len(m.Rows) == 0 || m.Rows[0].Part == summary.PartUnknown && m.Total.Objects == nil {
		return nil
	}
	whole := wholeWords[m.Total.Of]
	w := &MemoryWords{
		Heading: whole.heading, Moment: momentWords[m.Total.At], Notes: memoryNotes(m),
		Total: MemoryRow{Label: whole.label, Size: Marked(quantity.Bytes, &m.Total.Bytes), Share: 1},
	}
	objects := m.Total.Objects
	if objects != nil {
		row := summary.MemoryRow{Part: summary.PartUnknown, Bytes: *objects}
		w.Rows = append(w.Rows, MemoryRow{row.Part, "Heap objects", Marked(quantity.Bytes, objects),
			"The live heap and garbage together", m.Share(row)})
	}
	for _, row := range m.Rows {
		label, meaning := partWords[row.Part].label, partWords[row.Part].meaning
		switch {
		case row.Part == summary.PartUnknown:
			if row.Bytes.Value -= objects.Or(0); row.Bytes.Value <= 0 {
				continue
			}
			label, meaning = describeUnknown(m)
		case row.Part == summary.PartStacks && stacksAsScanned(m):
			meaning = "The used part of goroutines' stacks"
		}
		w.Rows = append(w.Rows, MemoryRow{row.Part, label, Marked(quantity.Bytes, &row.Bytes), meaning, m.Share(row)})
	}
	return w
}

// stacksAsScanned reports whether the stacks are a cycle's figure, which leaves out their free room.
func stacksAsScanned(m summary.Memory) bool {
	return m.Get(summary.PartStacks) != nil && (m.Total.Of == summary.WholeHeap || m.Total.At == summary.AtPeakOfRun)
}

// describeUnknown names what the row is made of.
func describeUnknown(m summary.Memory) (label, meaning string) {
	if onlyOutside(m) {
		return "Outside Go", "The executable, mapped files and cgo"
	}
	var names []string
	for _, part := range m.Untold() {
		if m.Total.Objects == nil || part != summary.PartLiveHeap && part != summary.PartGarbage {
			names = append(names, partWords[part].listed)
		}
	}
	if stacksAsScanned(m) {
		names = append(names, "unused stack")
	}
	if m.Total.Released != nil || m.Total.Of == summary.WholeSys {
		names = append(names, "returned pages")
	}
	if names == nil && m.Total.Bytes.High > m.Total.Bytes.Low && m.Total.At == summary.AtLastReading {
		return "Unknown", "The figures are rounded"
	}
	if names == nil {
		return "Unknown", "The figures do not add up"
	}
	return "Unknown", "Any of: " + strings.Join(names, ", ")
}

// onlyOutside reports whether the unknown row is just what is not the runtime's.
func onlyOutside(m summary.Memory) bool {
	return m.Total.Released == nil && slices.Equal(m.Untold(), []summary.Part{summary.PartFiles, summary.PartNonGo})
}

// notedShare is the least part of the total that is worth a sentence.
const notedShare = 0.1

func memoryNotes(m summary.Memory) (notes []string) {
	t := m.Total
	if lacks := wholeWords[t.Of].lacks; lacks != "" {
		notes = append(notes, lacks+" For all of it, add /metrics, or give the service's URL.")
	}
	if t.NotResident != nil {
		note := fmt.Sprintf("Go counts %v more: pages never touched, or in swap.", units.Bytes(t.NotResident.Value))
		if t.Outside == nil {
			note += " Its parts are cut to fit RSS, and may hide memory outside Go."
		}
		notes = append(notes, note)
	}
	if t.Released != nil {
		notes = append(notes, fmt.Sprintf("Up to %v is pages that Go has returned. Under Go 1.12 to 1.15 they stay "+
			"in RSS until the kernel needs them.", units.Bytes(t.Released.Value)))
	}
	// The total's figure for what is outside Go includes the files.
	worthNoting := m.Get(summary.PartFiles).Or(0) + notedShare*t.Bytes.Value
	switch {
	case !t.Outside.AtLeast(worthNoting) || onlyOutside(m) || m.Get(summary.PartNonGo) != nil:
	case t.At == summary.AtPeakOfRun:
		notes = append(notes, fmt.Sprintf("About %v is more than the heap and its usual overhead explain: "+
			"mapped files, cgo or unused stack. /metrics tells more.", units.Bytes(t.Outside.Value)))
	default:
		notes = append(notes, fmt.Sprintf("About %v is outside Go.", units.Bytes(t.Outside.Value)))
	}
	return notes
}

// MemoryTable shows where a process's memory goes.
func MemoryTable(m summary.Memory) document.Document {
	w := DescribeMemory(m)
	if w == nil {
		return nil
	}
	table := document.Table{Header: []string{"Part", "Size", "Share", "What it is"}, Align: "lrrl"}
	for _, row := range w.Rows {
		table.Add(row.Label, row.Size, units.Percent(row.Share), row.Meaning)
	}
	if len(w.Rows) > 1 {
		table.Add(w.Total.Label, w.Total.Size, "", "")
	}
	return document.Section(w.Heading+", "+w.Moment+" (≈ is estimated)", table, document.Bullets(w.Notes))
}

// largestParts is how many parts of memory a sentence names.
const largestParts = 3

// memorySentence names the largest parts of the process's memory. It is empty where only the heap is known.
func memorySentence(m summary.Memory) string {
	w := DescribeMemory(m)
	if w == nil || len(w.Rows) == 0 || m.Total.Of != summary.WholeRSS && m.Total.Of != summary.WholeGo {
		return ""
	}
	rows := slices.SortedStableFunc(slices.Values(w.Rows), func(a, b MemoryRow) int {
		return cmp.Compare(b.Share, a.Share)
	})
	var parts []string
	for _, row := range rows[:min(largestParts, len(rows))] {
		if row.Share >= notedShare || parts == nil {
			parts = append(parts, units.Percent(row.Share)+" "+strings.ToLower(row.Label[:1])+row.Label[1:])
		}
	}
	return fmt.Sprintf("%s was %s %s: about %s.", w.Total.Label, w.Total.Size, w.Moment, units.All(parts))
}
