package gclog

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A Process is the log of one process lifetime.
type Process struct {
	// Name is its file's, with what tells it from others in that file.
	Name  string
	Log   *recording.Log
	Notes []string
	// File is the first log that has it, numbered as for KeepApart.
	File int
}

// Processes returns what the logs hold, in order of first appearance, and
// empties the Collector.
func (c *Collector) Processes() ([]Process, error) {
	chains, err := c.chains()
	if err != nil {
		return nil, err
	}
	processes := make([]Process, len(chains))
	for i, ch := range chains {
		slices.Sort(ch.files)
		processes[i] = c.process(ch)
	}
	c.name(processes, chains)
	large := c.count > 100*blockSize
	*c = Collector{}
	if large {
		// Otherwise the heap's next goal would count every cycle twice.
		runtime.GC()
	}
	return processes, nil
}

func (c *Collector) fileOf(i index) *file {
	at, _ := slices.BinarySearchFunc(c.files, i, func(f file, i index) int { return cmp.Compare(f.to-1, i) })
	return &c.files[at]
}

func (c *Collector) process(ch *chain) Process {
	log := &recording.Log{Cycles: make([]gc.Cycle, len(ch.entries))}
	var lost damage
	var lostIn string
	mended := 0
	for n, i := range ch.entries {
		e, f := c.at(i), c.fileOf(i)
		cycle := &log.Cycles[n]
		*cycle = e.Cycle
		if e.suffixed&f.order != 0 {
			cycle.Trigger = gc.Forced
		} else if e.timer&f.order != 0 && cycle.Trigger == gc.Paced {
			cycle.Trigger = gc.Periodic
		}
		if e.mended {
			mended++
		}
		log.Releases = narrow(log.Releases, e.releases())
		log.LastMarked = cycle.Marked
		if x := c.extras[i]; x != nil {
			x.apply(log, n, f.order)
			if lost.records == 0 {
				lostIn = f.name
			}
			lost.add(x.damage[f.order])
		}
	}

	p := Process{Log: log, File: ch.files[0]}
	note := func(when bool, format string, args ...any) {
		if when {
			p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
		}
	}
	where := "line " + units.Count(lost.firstLine)
	if len(ch.files) > 1 {
		where += " of " + lostIn
	}
	note(len(ch.files) > 1, "Read as one process from %d files: %s.", len(ch.files), c.fileNames(ch))
	note(lost.records > 0, "Left out %s that could not be repaired, the first at %s.", units.Plural(lost.records, "damaged GC line"), where)
	note(mended > 0, "Repaired %s that had been torn or folded.", units.Plural(mended, "GC line"))
	note(len(ch.repeats) > 0, "Left out %s.", units.Plural(len(ch.repeats), "duplicate GC line"))
	note(ch.mixed, "Several processes wrote to this log at once, without names. Their cycles were told apart by number, uptime and heap size, so some may be charged to the wrong one.")
	return p
}

// apply adds what came with the log's nth cycle.
func (x *extra) apply(log *recording.Log, n int, order direction) {
	log.Objects = cmp.Or(x.objects, log.Objects)
	if order == forward {
		log.Retained = cmp.Or(x.lastRetained, log.Retained)
	} else {
		log.Retained = cmp.Or(x.firstRetained, log.Retained)
	}
	if x.previousMarked == nil {
		return
	}
	log.LastMarked = *x.previousMarked
	if n > 0 && log.Cycles[n-1].Number+1 == log.Cycles[n].Number {
		before := &log.Cycles[n-1]
		before.HeapStart, before.Marked = before.HeapEnd, *x.previousMarked
		before.Has |= gc.HasHeap
	}
}

func (c *Collector) fileNames(ch *chain) string {
	const shown = 4
	var names []string
	for _, number := range ch.files[:min(len(ch.files), shown)] {
		names = append(names, c.files[number].name)
	}
	if len(ch.files) > shown {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

// name calls each process after its file. Where a file has several, it adds
// those of their names that differ, and a count of runs.
func (c *Collector) name(processes []Process, chains []*chain) {
	type key struct{ file, text string }
	inFile, withPart, withName := map[string]int{}, map[key]int{}, map[key]int{}
	parts := make([][]string, len(chains))
	for i, ch := range chains {
		processes[i].Name = c.files[ch.files[0]].name
		inFile[processes[i].Name]++
		parts[i] = c.writers.parts(ch.writer)
		for _, part := range parts[i] {
			withPart[key{processes[i].Name, part}]++
		}
	}
	for i, p := range processes {
		parts[i] = slices.DeleteFunc(parts[i], func(part string) bool { return withPart[key{p.Name, part}] == inFile[p.Name] })
		withName[key{p.Name, strings.Join(parts[i], " ")}]++
	}
	runs := map[key]int{}
	for i, p := range processes {
		k := key{p.Name, strings.Join(parts[i], " ")}
		runs[k]++
		if detail := describe(k.text, runs[k], withName[k] > 1); detail != "" {
			processes[i].Name += " (" + detail + ")"
		}
	}
}

// describe gives "web-1", "run 2" or "web-1, run 2".
func describe(name string, run int, counted bool) string {
	if !counted {
		return name
	}
	return strings.TrimPrefix(fmt.Sprintf("%s, run %d", name, run), ", ")
}
