package summary

import (
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// reading is what --pid gives of a process that marks a tenth of the time, and waits as long as it runs.
func (p service) reading(uptime time.Duration) recording.Scrape {
	s := p.scrape(uptime)
	s.From, s.Taken, s.Marked, s.RSS = recording.Process, processStart.Add(uptime), &p.live, &p.goal
	s.CPU = &recording.CPUClasses{Background: uptime / 10}
	s.System = &recording.System{
		PID: 7, CPU: uptime / 2, PeakRSS: units.GiB, Running: s.ProcessCPU, Waiting: s.ProcessCPU,
	}
	return s
}

func TestAProcessBesideItsMetrics(t *testing.T) {
	metrics := func(uptime time.Duration) recording.Scrape {
		s := steadyService.scrape(uptime)
		s.Taken = processStart.Add(uptime)
		s.Requests = []recording.RequestCounter{{Series: "requests_total", Count: uptime.Milliseconds()}}
		return s
	}
	s := summarise(t, &recording.Recording{Scrapes: []recording.Scrape{
		steadyService.reading(1000 * time.Second), metrics(1000 * time.Second),
		metrics(1060 * time.Second), steadyService.reading(1060 * time.Second),
	}}, Options{})
	wantNear(t, s, Requests, 60_000, 0, quantity.Estimated)
	wantNear(t, s, MarkCPU, 6, 0, quantity.Measured)
	wantNear(t, s, CPUWaitShare, 0.5, 0, quantity.Measured)
	wantNear(t, s, UsedCPUShare, 0.1, 0.02, quantity.Estimated) // half of the marking was waiting
	wantNear(t, s, PeakRSS, float64(steadyService.goal), 0, quantity.Measured)
	wantNear(t, s, LifetimePeakRSS, float64(units.GiB), 0, quantity.Measured)
	wantUnknown(t, s, ThrottledShare, MemoryBudget, OOMKills)
	if s.PID != 7 || s.WindowOf(CPUWaitShare) != s.Window {
		t.Errorf("got process %d, and its waiting of %v", s.PID, s.WindowOf(CPUWaitShare))
	}
}

func TestReadingsOfAnotherTimeStandApart(t *testing.T) {
	rec := steadyService.pair(func(s *recording.Scrape) { s.ProcessCPU = nil })
	for _, uptime := range []time.Duration{2000 * time.Second, 2010 * time.Second} {
		s := steadyService.reading(uptime)
		rec.Scrapes = append(rec.Scrapes, recording.Scrape{From: s.From, Taken: s.Taken, System: s.System})
	}
	s := summarise(t, rec, Options{})
	wantUnknown(t, s, ProcessCPU)
	if got := s.WindowOf(CPUWaitShare); got != OfReadings {
		t.Errorf("got waiting of %v, want %v", got, OfReadings)
	}
}

func TestAShortRiseIsALeakOnlyBeforeAKill(t *testing.T) {
	for want, end := range map[bool]*recording.End{false: nil, true: {ForMemory: new(true)}} {
		rec, growing := &recording.Recording{}, steadyService
		for i := range time.Duration(6) {
			growing.live, growing.goal = growing.live+30*units.MiB, growing.goal+60*units.MiB
			rec.Scrapes = append(rec.Scrapes, growing.reading((1000+i)*time.Second))
		}
		rec.Scrapes[5].System.End = end
		if s := summarise(t, rec, Options{}); s.Growing() != want {
			t.Errorf("with the end %+v: got the trend %+v", end, s.HeapTrend)
		}
	}
}
