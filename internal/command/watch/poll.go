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
	"github.com/gctriage/gctriage/internal/capture/inspect"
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

// A Service is a URL whose counters have been found, a process that is read by its id, or both.
type Service struct {
	Name string
	// Interval is the time between readings, and StopsTheWorld says that each
	// pauses the service.
	Interval      time.Duration
	StopsTheWorld bool

	options endpoint.Options
	poller  *endpoint.Poller // nil without a URL
	target  *inspect.Target  // nil without a process id
	// targetEnded says that the target's last reading has been taken.
	targetEnded bool
	first       []reading
	// profiling lets one goroutine at a time take profiles.
	profiling sync.Mutex
}

// Dial finds a service's counters, and reads them once.
func Dial(ctx context.Context, options endpoint.Options) (*Service, error) {
	poller, item, err := endpoint.NewPoller(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &Service{Name: poller.Name, Interval: time.Second, StopsTheWorld: poller.StopsTheWorld, options: options,
		poller: poller}
	first, err := decodeReading(ctx, item)
	if err != nil {
		poller.Close()
		return nil, err
	}
	if s.first = []reading{first}; first.scrape.From == recording.HeapText {
		s.Interval = heapTextInterval
	} else if s.StopsTheWorld {
		s.Interval = stoppingInterval
	}
	return s, nil
}

// Poll reads a service until ctx ends, through its failures and restarts. One without
// a URL cannot be found again, so Poll also returns when its process ends.
func (w *Watcher) Poll(ctx context.Context, s *Service) {
	if s.poller != nil {
		defer s.poller.Close()
	} else {
		var stop context.CancelFunc
		ctx, stop = s.target.While(ctx)
		defer stop()
	}
	w.mu.Lock()
	w.service = s
	w.feed.every, w.feed.patience = s.Interval, max(leastPatience, missedIntervals*s.Interval)
	w.mu.Unlock()
	for _, r := range s.first {
		w.addReading(r)
	}

	var profiling sync.WaitGroup
	defer profiling.Wait()
	fetched := make(chan profiles, 1)
	profiling.Go(func() { w.profile(ctx, s, fetched) })

	// One reading shows no rates, so the second comes soon.
	for pause := min(s.Interval, time.Second); wait.For(ctx, pause); {
		began := time.Now()
		var fresh *profiles
		if len(fetched) > 0 {
			fresh = new(<-fetched)
		}
		if err := w.read(ctx, s, fresh); ctx.Err() == nil {
			w.fail(err)
		}
		pause = max(s.Interval-time.Since(began), s.Interval/2)
	}
	// The final report reaches to the end, if the service still answers.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.read(closing, s, nil)
}

// read takes one reading of each kind. That also shows whether profiles from before it
// were of the process that they were meant for.
func (w *Watcher) read(ctx context.Context, s *Service, fresh *profiles) error {
	var failed error
	if s.target != nil && !s.targetEnded {
		failed = w.readTarget(ctx, s)
	}
	if s.poller != nil {
		failed = w.readURL(ctx, s)
	}
	if failed == nil && fresh != nil {
		w.addProfiles(*fresh)
	}
	return failed
}

func (w *Watcher) readURL(ctx context.Context, s *Service) error {
	item, err := s.poller.Read(ctx)
	if err != nil {
		return err
	}
	r, err := decodeReading(ctx, item)
	if err == nil {
		w.addReading(r)
	}
	return err
}

// profile fetches profiles, for the sites and the flame graph.
func (w *Watcher) profile(ctx context.Context, s *Service, to chan<- profiles) {
	var last *process
	var since time.Time // the first profile of that process
	for pause := time.Duration(0); wait.For(ctx, pause); {
		of, began := w.newest(), time.Now()
		if fresh, err := s.profiles(ctx, w.Captures != nil && w.hasRoom(of, goroutineProfile)); err == nil {
			if fresh.of = of; of != last {
				last, since = of, time.Now()
			}
			select {
			case to <- fresh:
			default: // readings are failing, so nothing could vouch for it
			}
		}
		// They come faster at first, so that they cover most of what the readings do.
		pause = min(time.Since(since)/3, w.Window/keptProfiles/2, profileInterval)
		if pause = max(pause, 2*time.Second, inspect.Rest(began)); last == nil {
			pause = profileRetry
		}
	}
}

// profiles prefers those from the process's memory, which cost it nothing. A URL is asked
// for its goroutines only where they are wanted.
func (s *Service) profiles(ctx context.Context, goroutines bool) (p profiles, err error) {
	s.profiling.Lock()
	defer s.profiling.Unlock()
	if s.target != nil {
		p.Profiles, err = s.target.Profiles()
	}
	if len(p.Items) == 0 && s.poller != nil {
		var item evidence.Item
		item, err = endpoint.Heap(ctx, s.options)
		p.Profiles = inspect.Profiles{Taken: item.Taken, Items: []evidence.Item{item}}
		if err == nil && goroutines {
			more := s.poller.Goroutines(ctx)
			p.Items, p.Notes = append(p.Items, more.Items...), more.Notes
		}
	}
	if err != nil {
		return p, err
	}
	for _, item := range p.Items {
		rec, err := decode(ctx, item)
		if err != nil {
			return p, err
		}
		p.heaps, p.goroutines = append(p.heaps, rec.Heaps...), append(p.goroutines, rec.Goroutines...)
	}
	return p, nil
}

func decode(ctx context.Context, item evidence.Item) (*recording.Recording, error) {
	recordings, err := source.Read(ctx, evidence.Set{Items: []evidence.Item{item}})
	if err != nil {
		return nil, err
	}
	if len(recordings) > 1 {
		return nil, fmt.Errorf("%s holds the metrics of %d processes; give one service's own URL, or use "+
			"gctriage fleet", item.Name, len(recordings))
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
