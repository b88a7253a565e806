package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
)

const (
	// Reading MemStats stops the world, which can take long on a throttled host.
	stoppingInterval = 5 * time.Second
	// The text form of a heap profile is hundreds of kilobytes besides.
	heapTextInterval = 15 * time.Second
	// A heap profile costs the service about a megabyte of garbage.
	profileInterval = 30 * time.Second
	// A service that has never given a profile most likely has none.
	profileRetry = 5 * time.Minute
)

// A Service is a URL whose counters have been found.
type Service struct {
	Name string
	// Interval is the time between readings, and StopsTheWorld says that each
	// pauses the service.
	Interval      time.Duration
	StopsTheWorld bool

	options endpoint.Options
	poller  *endpoint.Poller
	first   reading
}

// Dial finds a service's counters, and reads them once.
func Dial(ctx context.Context, options endpoint.Options) (*Service, error) {
	poller, item, err := endpoint.NewPoller(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &Service{Name: poller.Name, Interval: time.Second, StopsTheWorld: poller.StopsTheWorld, options: options, poller: poller}
	if s.first, err = decodeReading(ctx, item); err != nil {
		poller.Close()
		return nil, err
	}
	if s.first.scrape.From == recording.HeapText {
		s.Interval = heapTextInterval
	} else if s.StopsTheWorld {
		s.Interval = stoppingInterval
	}
	return s, nil
}

// Poll reads a service until ctx ends, through its failures and restarts.
func (w *Watcher) Poll(ctx context.Context, s *Service) {
	defer s.poller.Close()
	w.mu.Lock()
	w.feed.every, w.feed.patience = s.Interval, max(leastPatience, missedIntervals*s.Interval)
	w.mu.Unlock()
	w.addReading(s.first)

	var profiling sync.WaitGroup
	defer profiling.Wait()
	profiles := make(chan heapProfile, 1)
	profiling.Go(func() { w.profile(ctx, s.options, profiles) })

	// One reading shows no rates, so the second comes soon.
	for pause := min(s.Interval, time.Second); wait.For(ctx, pause); {
		began := time.Now()
		var heap *heapProfile
		if len(profiles) > 0 {
			heap = new(<-profiles)
		}
		if err := w.read(ctx, s, heap); ctx.Err() == nil {
			w.fail(err)
		}
		pause = max(s.Interval-time.Since(began), s.Interval/2)
	}
	// The final report reaches to the end, if the service still answers.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.read(closing, s, nil)
}

// read takes one reading. That also shows whether a heap profile from before it
// was of the process that it was meant for.
func (w *Watcher) read(ctx context.Context, s *Service, heap *heapProfile) error {
	item, err := s.poller.Read(ctx)
	if err != nil {
		return err
	}
	r, err := decodeReading(ctx, item)
	if err != nil {
		return err
	}
	w.addReading(r)
	if heap != nil {
		w.addHeap(*heap)
	}
	return nil
}

// profile fetches heap profiles, for the sites and the flame graph.
func (w *Watcher) profile(ctx context.Context, options endpoint.Options, to chan<- heapProfile) {
	var last *process
	var since time.Time // the first profile of that process
	for pause := time.Duration(0); wait.For(ctx, pause); {
		heap := heapProfile{of: w.newest()}
		var rec *recording.Recording
		item, err := endpoint.Heap(ctx, options)
		if err == nil {
			rec, err = decode(ctx, item)
		}
		if err == nil && len(rec.Heaps) > 0 {
			if heap.item, heap.profile = item, rec.Heaps[0]; heap.of != last {
				last, since = heap.of, time.Now()
			}
			select {
			case to <- heap:
			default: // readings are failing, so nothing could vouch for it
			}
		}
		// They come faster at first, so that they cover most of what the readings do.
		if pause = max(2*time.Second, min(time.Since(since)/3, w.Window/keptProfiles/2, profileInterval)); last == nil {
			pause = profileRetry
		}
	}
}

func decode(ctx context.Context, item evidence.Item) (*recording.Recording, error) {
	recordings, err := source.Read(ctx, evidence.Set{Items: []evidence.Item{item}})
	if err != nil {
		return nil, err
	}
	if len(recordings) > 1 {
		return nil, fmt.Errorf("%s holds the metrics of %d processes; give one service's own URL, or use gctriage fleet", item.Name, len(recordings))
	}
	return recordings[0], nil
}

func decodeReading(ctx context.Context, item evidence.Item) (reading, error) {
	rec, err := decode(ctx, item)
	if err != nil {
		return reading{}, err
	}
	if len(rec.Scrapes) == 0 {
		return reading{}, errors.New(item.Name + " has no counters to follow; give the service's base URL")
	}
	r := reading{scrape: &rec.Scrapes[len(rec.Scrapes)-1], notes: rec.Notes}
	r.item, r.size, err = packed(item)
	return r, err
}
