package source

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// addExits gives each record of an exit to the process that it is of. A victim that is
// none of them is reported on its own.
func (f *findings) addExits(all []*process) []*process {
	for _, part := range f.parts {
		// What came between a process's cycles was the end of another, such as its child.
		if p := part.printedBy; p != nil && !part.passage.Midway {
			p.Exits = append(p.Exits, part.Exits...)
		}
	}
	recallEarlierEnds(all)
	victims, known := f.victims(), all
	runs := runsOfVictims(known, victims)
	anyEnded := slices.ContainsFunc(victims, func(v *victim) bool { return v.lastEnd() != nil })
	unmatched := 0
	for _, v := range victims {
		switch {
		case runs[v] != nil:
			v.giveTo(runs[v])
		case v.lastEnd() == nil && (anyEnded || len(known) > 0):
			unmatched++
		default:
			all = append(all, v.alone(f.parts[v.first], len(known) > 0))
		}
	}
	for _, p := range known {
		p.Exits = mergeExits(p.Exits)
		if unmatched > 0 && len(p.Exits) == 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("Left out the limits of %s, since nothing shows that this "+
				"process ran in one of them. Pass --memory with its own.", units.Plural(unmatched, "container")))
		}
	}
	return all
}

// recallEarlierEnds tells each run in a log of the last kill, or lack of memory, before it.
// The young run of a crash loop looks well, and would be advised to use more memory.
func recallEarlierEnds(all []*process) {
	latest := map[[2]string]recording.Exit{}
	for _, p := range all {
		if p.Log == nil || len(p.Files) == 0 {
			continue
		}
		key := [2]string{p.Files[0], p.service()}
		own := slices.IndexFunc(p.Exits, func(e recording.Exit) bool { return e.Cause >= recording.Killed })
		if own >= 0 {
			latest[key] = p.Exits[own]
		} else if e, ok := latest[key]; ok {
			e.OtherRun = true
			p.Exits = slices.Insert(p.Exits, 0, e)
		}
	}
}

// alone makes a process of a victim, whose last run it stands for.
func (v *victim) alone(from *part, besideOthers bool) *process {
	p := &process{Recording: &recording.Recording{Name: from.Name, Notes: slices.Clone(from.Notes)}, first: v.first}
	p.addFile(from)
	if title := v.names().Title(); title != "" {
		p.suffix = " (" + title + ")"
	}
	if besideOthers {
		p.first = math.MaxInt
		p.Notes = append(p.Notes, "Nothing shows that the other sources are of this process, so it is reported on its own.")
	}
	last := v.lastEnd()
	for i := range v.exits {
		v.exits[i].OtherRun = &v.exits[i] != last
	}
	p.Exits = v.exits
	return p
}

// runsOfVictims gives, for a victim, the processes that are its runs.
func runsOfVictims(all []*process, victims []*victim) map[*victim][]*process {
	const mostCompared = 2_000_000
	runs := map[*victim][]*process{}
	if len(all)*len(victims) > mostCompared {
		return runs
	}
	names := make([]recording.Names, len(victims))
	for i, v := range victims {
		names[i] = v.names()
	}
	var unnamed []*process
	closest := map[*victim]int{}
	for _, p := range all {
		var best []*victim
		known, top := p.knownAs(), 1
		for i, v := range victims {
			if score := likeness(known, names[i]); score > top {
				best, top = []*victim{v}, score
			} else if score == top {
				best = append(best, v)
			}
		}
		// Replicas share the name of a container or program, so one that has more of the victim's comes first.
		switch v := sole(best); {
		case v == nil || top < closest[v] || top < rareName && v.names().Pod != "" && !p.mayBe(v):
			unnamed = append(unnamed, p)
		case top > closest[v]:
			runs[v], closest[v] = []*process{p}, top
		default:
			runs[v] = append(runs[v], p)
		}
	}
	// Files that were given together are of one service, unless they show otherwise.
	v := sole(victims)
	if v == nil || runs[v] != nil {
		return runs
	}
	fitting := slices.DeleteFunc(unnamed, func(p *process) bool { return !p.mayBe(v) })
	if len(fitting) > 0 && (oneService(fitting) || slices.ContainsFunc(fitting, func(p *process) bool { return p.endsWith(v.lastEnd()) == yes })) {
		runs[v] = fitting
		if title := v.names().Title(); title != "" {
			for _, p := range fitting {
				p.Notes = append(p.Notes, "No name links the record of "+title+" to the other sources. They are "+
					"assumed to be of one service.")
			}
		}
	}
	return runs
}

// sole is the only victim, or else the only one that ended; otherwise nil.
func sole(victims []*victim) *victim {
	if len(victims) > 1 {
		victims = slices.DeleteFunc(slices.Clone(victims), func(v *victim) bool { return v.lastEnd() == nil })
	}
	if len(victims) != 1 {
		return nil
	}
	return victims[0]
}

// knownAs is all the text that may name the process.
func (p *process) knownAs() string {
	return strings.Join(slices.Concat(p.writer, p.Files, []string{p.Name}), " ")
}

// rareName is the likeness that a name of one pod gives.
const rareName = 4

// likeness is higher the more of a victim's names a text has, and the rarer they are.
func likeness(text string, n recording.Names) (score int) {
	if n.ContainerID != "" && strings.Contains(text, n.ShortID()) {
		score += 2 * rareName
	}
	for _, name := range []string{n.Pod, n.PodUID} {
		if hasName(text, name) {
			score += rareName
		}
	}
	const longestProgram = 15 // the kernel cuts it there
	if hasName(text, n.Container) || hasName(text, strings.TrimSuffix(n.Unit, ".service")) ||
		hasName(text, n.Program) || len(n.Program) == longestProgram && strings.Contains(text, n.Program) {
		score++
	}
	return score
}

// hasName reports whether text has name, and not just as part of a longer word or number.
func hasName(text, name string) bool {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	if name == "" || !strings.Contains(text, name) {
		return false
	}
	around := strings.Split(text, name)
	for i, after := range around[1:] {
		if before := around[i]; strings.TrimRightFunc(before, inWord) == before && strings.TrimLeftFunc(after, inWord) == after {
			return true
		}
	}
	return false
}

var writerPID = regexp.MustCompile(`(?:\[|\bpid )(\d+)\b`)

// pid is 0 where no source gives it.
func (p *process) pid() int {
	if m := writerPID.FindStringSubmatch(strings.Join(p.writer, " ")); m != nil {
		pid, _ := strconv.Atoi(m[1])
		return pid
	}
	return pidOf(p.Scrapes)
}

// oneService reports whether the processes' names differ only in their ids.
func oneService(all []*process) bool {
	return !slices.ContainsFunc(all, func(p *process) bool { return p.service() != all[0].service() })
}

func (p *process) service() string {
	return writerPID.ReplaceAllString(strings.Join(p.writer, " "), "")
}

// mayBe reports whether a process that has none of a victim's names may yet be one of its runs.
func (p *process) mayBe(v *victim) bool {
	n, end := v.names(), v.lastEnd()
	if end != nil && end.Limit != nil && p.Log != nil && p.Log.LastMarked > 2**end.Limit {
		return false // a sidecar's limit
	}
	namedOtherwise := len(p.writer) > 0 && (n.Pod != "" || p.pid() > 0 && n.Program+n.Unit != "")
	return !namedOtherwise || p.endsWith(end) == yes
}

// giveTo shares the victim's exits among its runs. The last run gets those of runs that
// no source shows, and each run the limits.
func (v *victim) giveTo(runs []*process) {
	const mostMatched = 1000
	last, latest := runs[len(runs)-1], cmp.Or(v.lastEnd(), &v.exits[len(v.exits)-1])
	for i := range v.exits {
		e, owner := &v.exits[i], last
		if i >= len(v.exits)-mostMatched {
			owner = cmp.Or(endedBy(e, runs), last)
		}
		ends := owner.endsWith(e)
		e.OtherRun = ends == no || ends == unsure && e != latest
		owner.Exits = append(owner.Exits, *e)
	}
	for _, p := range runs {
		p.Exits = append(p.Exits, recording.Exit{From: latest.From, Names: latest.Names, Limit: latest.Limit, CPUQuota: latest.CPUQuota})
	}
}

// endedBy is the last of the runs that an exit surely ended, or nil.
func endedBy(e *recording.Exit, runs []*process) *process {
	for _, p := range slices.Backward(runs) {
		if p.endsWith(e) == yes {
			return p
		}
	}
	return nil
}

type answer int

const (
	unsure answer = iota
	yes
	no
)

// The runtime collects every two minutes at the least, so a live process's log is never quiet for longer.
const longestQuiet = 2*time.Minute + noticed

// endsWith says whether an exit, which may be nil, was the end of this run.
func (p *process) endsWith(e *recording.Exit) answer {
	if e == nil || e.Cause == recording.NoKill {
		return no
	}
	soonAfter := func(gap time.Duration) answer {
		if gap >= -noticed && gap <= longestQuiet {
			return yes
		}
		return no
	}
	var uptime time.Duration
	if p.Log != nil && p.Log.Cycles[0].Gives(gc.HasStart) {
		uptime = p.Log.Cycles[len(p.Log.Cycles)-1].End()
	}
	switch pid := p.pid(); {
	case pid > 1 && e.PID == pid:
		return yes
	case pid > 1 && e.PID > 1 && len(p.writer) > 0:
		return no
	case uptime > 0 && !p.Log.Started.IsZero() && !e.At.IsZero():
		gap := clock.SubAnyZone(e.At, p.Log.Started.Add(uptime))
		// The next run may have begun, and collected, before the end was noted.
		if gap+uptime <= time.Second || e.Lived != nil && (gap+uptime-*e.Lived).Abs() > noticed && !p.Log.Roughly {
			return no
		}
		return soonAfter(gap)
	case uptime > 0 && e.Lived != nil:
		return soonAfter(*e.Lived - uptime)
	case !e.At.IsZero() && !p.lastSeen().IsZero() && clock.Sub(p.lastSeen(), e.At) > 0:
		return no
	}
	return unsure
}

// lastSeen is the time of the last reading or heap profile, or zero.
func (p *process) lastSeen() (t time.Time) {
	if n := len(p.Scrapes); n > 0 {
		t = cmp.Or(p.Scrapes[n-1].Taken, p.Scrapes[n-1].LastGC)
	}
	if n := len(p.Heaps); n > 0 {
		t = cmp.Or(t, p.Heaps[n-1].Taken)
	}
	return t
}
