package demo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/command/demo/service"
	heapreport "github.com/gctriage/gctriage/internal/command/heap"
	"github.com/gctriage/gctriage/internal/heap"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

var leak = Demo{
	Name:  "leak",
	Title: "A leak, and what holds it",
	Story: "A login service uses more memory with every request. It may use 512 MiB.",
	Goal:  model.GoalMemory,
	run:   runLeak,
}

// runLeak runs both versions at once. The load is light and paced, and the result rests on
// sizes, which a busy machine does not change.
func runLeak(ctx context.Context, l *lab, r *Result) error {
	// In much under these 12 s, heap profiles could not show that the fixed version has stopped growing.
	p := plan{
		setting: gc.Default, budget: 512 * units.MiB, requests: 18_000, batch: 50, callRate: 30,
		profiled: 2 * time.Second,
	}
	stop := l.countDown("Sending requests to a service that leaks, and to its fix", p.length())
	r.Stages = make([]*Stage, 2)
	var failed [2]error
	var running sync.WaitGroup
	for i, version := range []step{
		{name: "Before", variant: service.LoginSick}, {name: "After", variant: service.LoginCured},
	} {
		own := p
		own.spec.Variant = version.variant
		running.Go(func() {
			failed[i] = l.with(ctx, own, func(s *subject) (_ []*Stage, err error) {
				r.Stages[i], err = s.measureGrowth(ctx, version.name)
				return r.Stages[i : i+1], err
			})
		})
	}
	running.Wait()
	stop()
	if err := cmp.Or(failed[:]...); err != nil {
		return err
	}
	r.addFigure("growth_bytes", "Live heap, growth", quantity.Bytes, func(s *Stage) *quantity.Quantity {
		return measured(s.live[1]-s.live[0], "MemStats")
	})
	r.addFigure(summary.LiveHeap, "Live heap, at the end", quantity.Bytes, func(s *Stage) *quantity.Quantity {
		return measured(s.live[1], "MemStats")
	})
	r.addKeys(summary.PeakRSS)
	r.Fix = "Delete the old session when a user logs in again: one line."
	r.Outcome = []string{fmt.Sprintf("Both versions got the same %s.", units.Plural(p.requests, "request"))}
	if fixed := r.Stages[1].Heap; fixed != nil {
		r.Outcome[0] += " Of the fixed one, gctriage heap says: " + fixed.Headline
	}
	if unread := r.Stages[0].unread; unread != nil {
		r.noHolder = "Not known: gctriage heap names the variable, but needs Linux and permission to use ptrace."
		r.Outcome = append(r.Outcome, "The heap could not be read: "+unread.Error())
	}
	r.Diagnosis = &r.Stages[0].Process
	return r.judge(untimed(r.Stages[0].Process), untimed(r.Stages[1].Process))
}

// untimed is a process without its figures of wall time, which the other version and the reading of
// its heap have disturbed.
func untimed(p report.Process) report.Process {
	s := &summary.Summary{Name: p.Name, HeapTrend: p.Summary.HeapTrend, Ended: p.Summary.Ended}
	for _, key := range []summary.Key{
		summary.Requests, summary.ProcessCPU, summary.PeakRSS, summary.FileRSS, summary.HeapPeak, summary.LiveHeap,
		summary.LiveGrowth, summary.MemoryBudget,
	} {
		if q := p.Summary.Get(key); q != nil {
			s = s.With(key, *q)
		}
	}
	p.Summary = s
	return p
}

// countDown shows a status with the time left, until stop is called.
func (l *lab) countDown(status string, length time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		for end := time.Now().Add(length); wait.For(ctx, sampleInterval); {
			if left := time.Until(end); left > 0 {
				l.Progress(fmt.Sprintf("%s (%.0f s left)", status, math.Ceil(left.Seconds())))
			} else {
				l.Progress("Reading the results")
			}
		}
	})
	return func() { cancel(); showing.Wait() }
}

// measureGrowth takes the live heap before and after the load. Where it may, it also reads
// what holds it, as heap --duration would.
func (s *subject) measureGrowth(ctx context.Context, name string) (*Stage, error) {
	// Once every user has logged in, a correct service has nothing more to keep.
	if _, err := s.get(ctx, fmt.Sprintf("/work/%d", service.Users)); err != nil {
		return nil, err
	}
	first, err := s.state(ctx, collected)
	if err != nil {
		return nil, err
	}
	base, unread := s.lab.readHeap(ctx, first.PID)
	stage, err := s.measure(ctx, name)
	if err != nil {
		return nil, err
	}
	last, err := s.state(ctx, collected)
	if err != nil {
		return nil, err
	}
	stage.live = [2]float64{float64(first.MemStats.HeapAlloc), float64(last.MemStats.HeapAlloc)}
	var latest *snapshot.Snapshot
	if stage.unread = unread; unread == nil {
		latest, stage.unread = s.lab.readHeap(ctx, last.PID)
	}
	if stage.unread == nil {
		stage.Heap, err = heapreport.Compare(base, latest)
	}
	return stage, err
}

// takeProfiles takes heap profiles for as long as the load lasts.
func (s *subject) takeProfiles(ctx context.Context) error {
	for left := s.plan.length(); left >= 0; left -= s.plan.profiled {
		item, err := s.fetch(ctx, "/allocs")
		if err != nil {
			return err
		}
		if s.profiles = append(s.profiles, item); left > 0 {
			wait.For(ctx, s.plan.profiled)
		}
	}
	return nil
}

// anyStop is long, since nobody waits for the demo's own service.
const anyStop = time.Minute

func (l *lab) readHeap(ctx context.Context, pid int) (*snapshot.Snapshot, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	return heap.FromProcess(ctx, pid, heap.Options{
		MaxStop: anyStop, Announce: func(heap.Plan) {}, Progress: func(string) {},
	})
}
