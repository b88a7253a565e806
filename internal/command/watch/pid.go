package watch

import (
	"context"
	"time"

	"github.com/gctriage/gctriage/internal/capture/inspect"
)

// Inspect makes a service of a process alone, and reads it once.
func Inspect(ctx context.Context, target *inspect.Target) (*Service, error) {
	s := &Service{Name: target.Name, Interval: time.Second}
	return s, s.Add(ctx, target)
}

// Add has a service's process read by its id too. The caller closes it after Poll.
func (s *Service) Add(ctx context.Context, target *inspect.Target) error {
	r, err := readingOf(ctx, target)
	if err != nil {
		return err
	}
	s.target, s.first = target, append(s.first, r)
	return nil
}

func (w *Watcher) readTarget(ctx context.Context, s *Service) error {
	r, err := readingOf(ctx, s.target)
	if err != nil {
		return err
	}
	s.targetEnded = r.scrape.System.End != nil
	// A URL may have shown the next process already, to which this does not belong.
	if s.poller == nil || w.goesOn(r) {
		w.addReading(r)
	}
	return nil
}

func (w *Watcher) goesOn(r reading) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.processes[len(w.processes)-1].goesOnWith(r)
}

// readingOf outlasts ctx, since the reading that tells of a process's end cannot be taken again.
func readingOf(ctx context.Context, target *inspect.Target) (reading, error) {
	item, err := target.Read()
	if err != nil {
		return reading{}, err
	}
	return decodeReading(context.WithoutCancel(ctx), item)
}
