package demo

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/demo/service"
	heapreport "github.com/gctriage/gctriage/internal/command/heap"
	"github.com/gctriage/gctriage/internal/heap"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/summary"
)

var leak = Demo{
	Name:  "leak",
	Title: "A leak, and what holds it",
	Story: "A login service grows with every request. Its GC log shows that it leaks, and gctriage heap shows which " +
		"variable keeps the memory: a session that is replaced stays in one of two maps. The cure is one delete.",
	run: runLeak,
}

func runLeak(ctx context.Context, l *lab, r *Result) error {
	if runtime.GOOS != "linux" {
		return errors.New("the leak demo reads a process's memory, which needs Linux; " +
			"run it in a Linux container, or choose another from gctriage demo --list")
	}
	p := plan{setting: gc.Default, requests: 18_000, batch: 50}
	for _, step := range []struct {
		name     string
		variant  service.Variant
		callRate float64
	}{
		// In much under these 18 s, analyze could not tell the rise from a start-up.
		{"Before", service.LoginSick, 20},
		// The leak goes by requests, not by time, so the proof need not take as long.
		{"After", service.LoginCured, 80},
	} {
		p.spec.Variant, p.callRate = step.variant, step.callRate
		err := l.with(ctx, p, func(s *subject) ([]*Stage, error) {
			stage, err := s.measureGrowth(ctx, step.name)
			r.Stages = append(r.Stages, stage)
			return []*Stage{stage}, err
		})
		if unread, ok := errors.AsType[unreadHeap](err); ok {
			return unread // The service is not at fault.
		} else if err != nil {
			return err
		}
	}
	r.addFigure("growth_bytes", "Live heap, growth", quantity.Bytes, func(s *Stage) *quantity.Quantity {
		return s.Heap.Summary.Growth
	})
	r.addFigure(summary.LiveHeap, "Live heap, at the end", quantity.Bytes, func(s *Stage) *quantity.Quantity {
		return s.Heap.Summary.Live
	})
	r.addKeys(summary.PeakRSS)
	r.Diagnosis = &r.Stages[0].Process
	r.Outcome = []string{fmt.Sprintf("The cured service got the same %s, sent faster, and was read the same way. %s",
		units.Plural(p.requests, "request"), r.Stages[1].Heap.Headline)}
	return nil
}

// measureGrowth reads the heap before and after the load, as heap --duration would.
func (s *subject) measureGrowth(ctx context.Context, name string) (*Stage, error) {
	// Once every user has logged in, a sound service has nothing more to keep.
	if _, err := s.get(ctx, fmt.Sprintf("/work/%d", service.Users)); err != nil {
		return nil, err
	}
	base, err := s.readHeap(ctx, name)
	if err != nil {
		return nil, err
	}
	stage, err := s.measure(ctx, name)
	if err != nil {
		return nil, err
	}
	latest, err := s.readHeap(ctx, name)
	if err != nil {
		return nil, err
	}
	stage.Heap, err = heapreport.Compare(base, latest)
	return stage, err
}

// anyStop is long, since nobody waits for the demo's own service.
const anyStop = time.Minute

func (s *subject) readHeap(ctx context.Context, name string) (*snapshot.Snapshot, error) {
	state, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	read, err := heap.FromProcess(ctx, state.PID, heap.Options{
		MaxStop: anyStop, Announce: func(heap.Plan) {},
		Progress: func(status string) { s.lab.Progress(name + ": " + status) },
	})
	if err != nil {
		return nil, unreadHeap{err}
	}
	return read, nil
}

type unreadHeap struct{ cause error }

func (e unreadHeap) Error() string {
	return "the leak demo needs ptrace to read its own service's heap, unlike the other demos: " + e.cause.Error()
}
