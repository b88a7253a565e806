package source

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// ErrNothing marks the error of a set whose items are sound, but of no use.
var ErrNothing = errors.New("nothing to read")

var errTooManyProcesses = fmt.Errorf("more than %s processes; give fewer files at a time", units.Count(gclog.MaxProcesses))

// A process is a recording in the making.
type process struct {
	*recording.Recording
	// first is the index of the first part that has something of it.
	first int
	// suffix tells it from the others of its file.
	suffix string
	// writer has the names that its log's lines came with.
	writer []string
	// label is that of its log or scrapes, and byPath says that a profile was matched by it.
	label  label
	byPath bool
	// run has its profiles, if any.
	run *run
}

// addFile lists a part's file among those of the process.
func (p *process) addFile(part *part) {
	if part.taken.IsZero() {
		p.Files = append(p.Files, part.Name)
	}
}

// combine gives the parts to processes. They describe one, unless they show otherwise.
func (f *findings) combine() ([]*recording.Recording, error) {
	f.describeParts()
	all, err := f.logProcesses()
	if err != nil {
		return nil, err
	}
	all = f.addExits(f.addByGroup(f.addUsages(all)))
	all = f.addCaptures(f.addBenchmarks(all))
	switch {
	case len(all) == 0:
		return nil, f.nothing()
	case len(all) > gclog.MaxProcesses:
		return nil, errTooManyProcesses
	}
	slices.SortStableFunc(all, func(a, b *process) int { return cmp.Compare(f.turnOf(a), f.turnOf(b)) })

	// A child that never collected has an empty log.
	f.unused = slices.DeleteFunc(f.unused, func(u unused) bool {
		return slices.ContainsFunc(all, func(p *process) bool { return p.Usage != nil && p.Name == u.name })
	})
	notes := slices.Concat(f.notes, f.unusedNotes())
	recordings := make([]*recording.Recording, len(all))
	for i, p := range all {
		switch {
		case f.name != "" && len(all) == 1:
			p.Name = f.name
		case f.name != "" && p.Log == nil && p.Usage == nil:
			p.Name = f.name + p.suffix
		default:
			p.Name += p.suffix
		}
		p.Notes, p.Files = distinct(slices.Concat(notes, p.Notes)), distinct(p.Files)
		recordings[i] = p.Recording
	}
	return recordings, nil
}

// turnOf orders processes, so that a folder and its tar file give the same report.
func (f *findings) turnOf(p *process) int {
	if p.first >= len(f.parts) { // it asks to be last
		return p.first
	}
	return f.parts[p.first].turn
}

// addByGroup adds scrapes, profiles and traces, each to a process of its own group.
func (f *findings) addByGroup(known []*process) (all []*process) {
	groups := f.groups()
	byGroup := map[*group][]*process{}
	for _, p := range known {
		first := f.parts[p.first]
		p.label, byGroup[first.group] = first.label, append(byGroup[first.group], p)
	}
	for _, g := range groups {
		processes := addSamples(g, addScrapes(g, byGroup[g]))
		g.explain(processes, len(groups))
		all = append(all, processes...)
	}
	return all
}

// distinct drops repeats, and keeps the order.
func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(element T) bool {
		again := seen[element]
		seen[element] = true
		return again
	})
}

// logOf returns the index of the log that the usage in parts[i] was taken
// with, or -1. A child's two items share a name, and follow one another.
func (f *findings) logOf(i int) int {
	if _, isLog := slices.BinarySearch(f.logParts, i-1); isLog && f.parts[i].Usage != nil && f.parts[i-1].Name == f.parts[i].Name {
		return i - 1
	}
	return -1
}

// logProcesses gives the processes of all logs. A child's log is whole, so it is
// joined to no other.
func (f *findings) logProcesses() ([]*process, error) {
	for file, i := range f.logParts {
		if i+1 < len(f.parts) && f.logOf(i+1) == i {
			f.logs.KeepApart(file)
		}
		f.logs.SetGroup(file, f.parts[i].groupKey())
	}
	logs, err := f.logs.Processes()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.parts[f.logParts[0]].Name, err)
	}
	all, printedBy := make([]*process, len(logs)), map[*gclog.Passage]*process{}
	for i, p := range logs {
		all[i] = &process{Recording: &recording.Recording{Name: p.Name, Log: p.Log, Notes: p.Notes}}
		all[i].first = f.logParts[p.Files[0]]
		f.parts[all[i].first].hasCycles = true
		for _, file := range p.Files {
			all[i].addFile(f.parts[f.logParts[file]])
		}
		all[i].writer = p.Writer
		for _, passage := range p.Passages {
			printedBy[passage] = all[i]
		}
	}
	for _, part := range f.parts {
		// What the kernel or a supervisor wrote may be of any process, whichever log it was pasted under.
		fromOutside := func(e recording.Exit) bool { return e.From != recording.Runtime && e.From != recording.Parent }
		if !slices.ContainsFunc(part.Exits, fromOutside) {
			part.printedBy = printedBy[part.passage]
		}
	}
	return all, nil
}

// addUsages gives each child's measurements to the process of its log. Where that log
// holds several, no one of them gets them.
func (f *findings) addUsages(all []*process) []*process {
	byPart := map[int][]*process{}
	for _, p := range all {
		byPart[p.first] = append(byPart[p.first], p)
	}
	usages := len(slices.DeleteFunc(slices.Clone(f.parts), func(p *part) bool { return p.Usage == nil }))
	for i, part := range f.parts {
		if part.Usage == nil {
			continue
		}
		owners := byPart[f.logOf(i)]
		if f.logOf(i) < 0 && usages == 1 && len(all) == 1 { // the files of a bundle, unzipped
			owners = all
		}
		switch len(owners) {
		case 0:
			owners = []*process{{Recording: &recording.Recording{Name: part.Name, Usage: part.Usage}, first: i}}
			all = append(all, owners[0])
		case 1:
			owners[0].Usage = part.Usage
		default:
			for _, p := range owners {
				p.Notes = append(p.Notes, fmt.Sprintf("The command ran %d Go processes. Its CPU time and peak "+
					"RSS cover them all, so they are left out.", len(owners)))
			}
		}
		last := owners[len(owners)-1]
		last.Exits = append(last.Exits, part.Exits...)
	}
	return all
}

// addScrapes divides a group's scrapes into lifetimes, and pairs each with its log.
func addScrapes(g *group, all []*process) []*process {
	scrapes := make([]recording.Scrape, 0, len(g.parts))
	from := map[scrapeID]*part{}
	for _, part := range g.parts {
		scrapes = append(scrapes, part.Scrapes...)
		for _, s := range part.Scrapes {
			if _, seen := from[idOf(&s)]; !seen {
				from[idOf(&s)] = part
			}
		}
	}
	lifetimes := recording.Lifetimes(scrapes)
	logs, runs := all, map[string]int{}
	for _, lifetime := range lifetimes {
		runs[lifetime[0].Instance]++
	}
	counted := map[string]int{}
	for _, lifetime := range lifetimes {
		p := &process{Recording: &recording.Recording{}, first: math.MaxInt}
		var owner *process
		for _, s := range lifetime {
			part := from[idOf(&s)]
			// Until its first cycle, a process prints after the last cycle of the one before it.
			if by := part.printedBy; by != nil && by.Scrapes == nil && (s.Cycles == nil || *s.Cycles > 0) {
				owner = by
			}
			if p.addFile(part); part.index < p.first {
				p.Name, p.label, p.first = part.Name, part.label, part.index
			}
			p.Notes = distinct(append(p.Notes, part.Notes...))
		}
		if owner != nil { // a log's runs keep their order
			p.first = owner.first
		}
		if owner = cmp.Or(owner, logFor(logs, lifetime, len(lifetimes) == 1)); owner != nil {
			owner.Scrapes, owner.Notes, owner.first = lifetime, append(owner.Notes, p.Notes...), min(owner.first, p.first)
			owner.Files = append(owner.Files, p.Files...)
			continue
		}
		p.Scrapes = lifetime
		instance := lifetime[0].Instance
		counted[instance]++
		var details []string
		if len(runs) > 1 && instance != "" {
			details = append(details, instance)
		}
		if pid := pidOf(lifetime); pid != 0 && len(lifetimes) > 1 {
			details = append(details, fmt.Sprintf("process %d", pid))
			p.Notes = append(p.Notes, fmt.Sprintf("Some counters are not of process %d, and are reported apart. "+
				"Unless it restarted, check that the PID is the service's.", pid))
		} else if runs[instance] > 1 {
			details = append(details, fmt.Sprintf("run %d", counted[instance]))
			if counted[instance] > 1 {
				p.Notes = append(p.Notes, "A counter fell or the start time changed, so these readings are of another process than those before.")
			}
		}
		if len(details) > 0 {
			p.suffix = " (" + strings.Join(details, ", ") + ")"
		}
		if len(logs) > 0 {
			p.Notes = append(p.Notes, "These counters could not be matched to one process in the logs, so they are reported on their own.")
		}
		all = append(all, p)
	}
	return all
}

// pidOf is 0 unless the process was read by its id.
func pidOf(lifetime []recording.Scrape) int {
	if i := slices.IndexFunc(lifetime, func(s recording.Scrape) bool { return s.System != nil }); i >= 0 {
		return lifetime[i].System.PID
	}
	return 0
}

// A scrapeID finds a scrape again among copies, by the memory that they share.
type scrapeID struct {
	cycles    *int64
	allocated *units.Bytes
	goal      *units.Bytes
	size      *units.Bytes
	system    *recording.System
	instance  string
}

func idOf(s *recording.Scrape) scrapeID {
	return scrapeID{s.Cycles, s.Allocated, s.Goal, cmp.Or(s.HeapAlloc, s.HeapInUse, s.Sys, s.Held), s.System, s.Instance}
}

// logFor returns the only process that the scrapes can be of, or nil. Where
// there is a choice on either side, its log must cover their cycle counts.
func logFor(logs []*process, scrapes []recording.Scrape, only bool) *process {
	last := &scrapes[len(scrapes)-1]
	var found *process
	for _, p := range logs {
		if p.Scrapes != nil || p.Log != nil && !p.Log.Releases.Overlaps(gc.ParseVersion(last.GoVersion).Releases) {
			continue
		}
		if len(logs) > 1 || !only {
			if p.Log == nil || last.Cycles == nil {
				continue
			}
			cycles := p.Log.Cycles
			if *last.Cycles < int64(cycles[0].Number) || *last.Cycles > int64(cycles[len(cycles)-1].Number) || !only && !sameGoal(cycles, last) {
				continue
			}
		}
		if found != nil {
			return nil
		}
		found = p
	}
	return found
}

// sameGoal reports whether the log, if it has the cycle after a scrape, gives
// it the goal that the scrape foresaw.
func sameGoal(cycles []gc.Cycle, s *recording.Scrape) bool {
	i, found := slices.BinarySearchFunc(cycles, *s.Cycles+1, func(c gc.Cycle, n int64) int { return cmp.Compare(int64(c.Number), n) })
	if !found || s.Goal == nil || !cycles[i].Gives(gc.HasGoal) {
		return true
	}
	// A memory limit moves the goal between cycles.
	slack := *s.Goal/10 + 2*recording.LogStep
	return cycles[i].Goal >= *s.Goal-slack && cycles[i].Goal <= *s.Goal+slack
}
