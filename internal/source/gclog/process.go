package gclog

import (
	"cmp"
	"fmt"
	"runtime/debug"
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
	// Writer is as a Passage's.
	Writer []string
	// Passages are those that its writer printed after one of its cycles.
	Passages []*Passage
	// Files are the logs that have it, in rising order and numbered as for KeepApart.
	Files []int
}

// Processes returns what the logs hold, in order of first appearance, and
// empties the Collector.
func (c *Collector) Processes() ([]Process, error) {
	chains, err := c.chains()
	if err != nil {
		return nil, err
	}
	// The cycles are about to be held twice. In a large log, neither the garbage
	// of reading nor the first copy may count toward the heap's next goal.
	if c.cycles > 200_000 {
		debug.FreeOSMemory()
		defer debug.FreeOSMemory()
	}
	processes := make([]Process, len(chains))
	for i, ch := range chains {
		slices.Sort(ch.files)
		processes[i], ch.entries = c.process(ch), nil
	}
	c.name(processes, chains)
	*c = Collector{}
	return processes, nil
}

// process makes a log of a chain, with notes on all that was repaired, guessed or left
// out.
func (c *Collector) process(ch *chain) Process {
	log := &recording.Log{Cycles: make([]gc.Cycle, len(ch.entries))}
	var lost damage
	var passages []*Passage
	var starts []start
	repaired := 0
	for n, e := range ch.entries {
		log.Cycles[n] = e.Cycle
		if e.repaired {
			repaired++
		}
		log.Releases = log.Releases.Shared(e.releases())
		log.LastMarked = e.Marked
		if e.extra != nil {
			e.extra.apply(log, n)
			lost.add(e.extra.damage)
			for _, p := range e.extra.passages {
				// Where cycles were dealt by guesswork, those after a crash may be the next run's.
				p.Midway, passages = n < len(ch.entries)-1 && !ch.mixed, append(passages, p)
			}
			if e.extra.start != nil {
				starts = append(starts, *e.extra.start)
			}
		}
	}
	began := agreed(starts)
	log.Started, log.Roughly = began.at, began.early

	p := Process{Log: log, Writer: c.writers.parts(ch.writer), Passages: passages, Files: ch.files}
	note := func(when bool, format string, args ...any) {
		if when {
			p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
		}
	}
	where := "line " + units.Count(lost.line)
	if len(ch.files) > 1 {
		where += " of " + lost.file
	}
	note(len(ch.files) > 1, "Read as one process from %d files: %s.", len(ch.files), c.fileNames(ch))
	note(lost.records > 0, "Left out %s that could not be repaired, the first at %s.", units.Plural(lost.records, "damaged GC line"), where)
	note(repaired > 0, "Repaired %s that had been split or wrapped.", units.Plural(repaired, "GC line"))
	note(ch.repeats > 0, "Left out %s.", units.Plural(ch.repeats, "duplicate GC line"))
	note(ch.mixed, "Several processes wrote to this log at once, without names. Their cycles were separated by "+
		"number, uptime and heap size, so some may be counted for the wrong one.")
	return p
}

// apply adds what came with the log's nth cycle.
func (x *extra) apply(log *recording.Log, n int) {
	log.Objects, log.Retained = cmp.Or(x.objects, log.Objects), cmp.Or(x.retained, log.Retained)
	if x.previousMarked == nil {
		return
	}
	// Go 1.3 and 1.4 say what a cycle marked only in the next one's line.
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
	for _, number := range ch.files {
		names = append(names, c.files[number].name)
	}
	return units.Some(names, shown)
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
