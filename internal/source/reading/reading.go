// Package reading reads what --pid saw of a running process at one moment.
package reading

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

const maxSize = 1 << 20

var opening = regexp.MustCompile(`^\s*\{\s*"gctriage_reading"\s*:`)

// Sniff reports whether a file that begins with head is a reading.
func Sniff(head []byte) bool { return opening.Match(head) }

// Read decodes a reading as one scrape.
func Read(from io.Reader) (*recording.Recording, error) {
	var r recording.Reading
	err := json.NewDecoder(io.LimitReader(from, maxSize)).Decode(&r)
	switch {
	case r.Format > recording.ReadingFormat:
		return nil, fmt.Errorf("reading of version %d; read it with a newer gctriage", r.Format)
	case err != nil:
		return nil, fmt.Errorf("damaged reading of a process (%w); capture it again", err)
	case r.Format < 1 || r.Taken.IsZero() || !possible(&r.System) || r.Runtime != nil && !r.Runtime.Possible():
		return nil, errors.New("reading of a process with impossible figures; capture it again")
	}
	s := recording.Scrape{
		From: recording.Process, Taken: r.Taken, Started: r.Started, GoVersion: r.GoVersion, MainModule: r.MainModule,
		System: &r.System, ProcessCPU: &r.System.CPU, RSS: &r.System.RSS, FileRSS: r.System.FileRSS,
	}
	if r.Runtime != nil {
		addCounters(&s, r.Runtime)
	}
	return &recording.Recording{Scrapes: []recording.Scrape{s}, Notes: r.Notes}, nil
}

func possible(s *recording.System) bool {
	return s.PID > 0 && s.CPU >= 0 && s.RSS > 0 && s.PeakRSS >= s.RSS &&
		natural(s.FileRSS, s.MemoryBudget) && natural(s.Running, s.Waiting) &&
		natural(s.Periods, s.ThrottledPeriods, s.OOMKills) && (s.CPUQuota == nil || *s.CPUQuota > 0)
}

// natural reports whether none of the known values is negative.
func natural[T ~int64](values ...*T) bool {
	return !slices.ContainsFunc(values, func(v *T) bool { return v != nil && *v < 0 })
}

func addCounters(s *recording.Scrape, c *recording.Counters) {
	s.Cycles, s.ForcedCycles, s.PauseTotal, s.LimiterCycle = &c.Cycles, &c.ForcedCycles, &c.PauseTotal, c.LimiterCycle
	s.Allocated, s.Mallocs, s.Frees = &c.Allocated, &c.Mallocs, &c.Frees
	s.HeapAlloc, s.HeapObjects, s.Goal, s.Marked = &c.HeapAlloc, new(c.Mallocs-c.Frees), &c.Goal, &c.Marked
	s.ScanHeap, s.ScanGlobals = &c.ScanHeap, &c.ScanGlobals
	s.Sys, s.HeapInUse, s.HeapIdle, s.HeapReleased = &c.Sys, &c.HeapInUse, &c.HeapIdle, &c.HeapReleased
	s.StackInUse, s.Goroutines = &c.StackInUse, c.Goroutines
	s.GOGC, s.MemoryLimit, s.Procs = &c.GOGC, &c.MemoryLimit, &c.Procs
	// The runtime's account passes 1 where GOMAXPROCS was lowered.
	if c.GCCPUFraction <= 1 {
		s.GCCPUFraction = &c.GCCPUFraction
	}
	if t := c.CPU; t != nil {
		s.CPU = &recording.CPUClasses{
			Assist: t.Assist, Background: t.Background, IdleMark: t.IdleMark, Pause: t.Pause,
			Total: &t.Total, Idle: &t.Idle,
		}
	}
	for i, pause := range c.Pauses {
		s.LastGC = time.Unix(0, c.PauseEnds[i]).UTC()
		s.RecentPauses = append(s.RecentPauses, recording.CyclePause{End: s.LastGC, Pause: pause})
	}
	if c.Cycles > 0 {
		s.RecentPauseMax, s.ScanStacks = new(slices.Max(c.Pauses)), &c.ScanStacks
	}
}
