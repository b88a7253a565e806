// Package slow is the work of a server whose slowest requests have one planted cause.
package slow

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"math"
	"math/rand"
	"net/http"
	"net/http/pprof"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"sort"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// One request in so many is slow, so that p99 lies well among them.
	every = 20
	// Stall is far above what a busy host adds.
	Stall = 60 * time.Millisecond
)

// A Server times its own requests.
type Server struct {
	work   func(slow bool)
	served atomic.Int64

	mu      sync.Mutex
	lengths []time.Duration
	truth   Truth
}

// Truth is the server's own timing of the requests during the last trace.
type Truth struct {
	Requests int
	P99      float64
}

// New plants a cause. upstream is a URL that answers slowly when given ?slow.
func New(cause, upstream string) *Server {
	call := func(slow bool) { fetch(upstream, slow) }
	s := &Server{work: map[string]func(bool){
		"none":       func(bool) {},
		"gc":         func(slow bool) { render(pick(slow, 6<<20, 8<<10)) },
		"gclock":     func(bool) { lookUp() },
		"lock":       func(bool) { lookUp() },
		"decoy":      func(bool) { render(128 << 10); lookUp() },
		"downstream": call,
		"fanout":     func(slow bool) { inParallel(call, slow) },
		"cpu":        func(slow bool) { hash(pick(slow, 24_000_000, 0)) },
		"workers":    func(slow bool) { done := make(chan bool); jobs <- job{slow, done}; <-done },
		"backlog":    func(slow bool) { done := make(chan bool); backlog <- job{slow, done}; <-done },
		"timeout":    func(slow bool) { giveUp(upstream, slow) },
		"sleep":      func(slow bool) { backOff(time.Duration(pick(slow, int(Stall), 0))) },
		"syscall":    writeOut,
	}[cause]}
	switch cause {
	case "gc":
		fillHeap()
	case "gclock":
		fillHeap()
		go refresh(func() { render(6 << 20) })
	case "decoy":
		debug.SetGCPercent(25)
		fallthrough
	case "lock":
		go refresh(func() { time.Sleep(Stall) })
	case "workers":
		for i := 0; i < 8; i++ {
			go worker(jobs, call)
		}
	case "backlog":
		go worker(backlog, call)
	}
	if s.work == nil {
		log.Fatalf("no cause %q", cause)
	}
	return s
}

// Handle does one request's work, between two steps of its protocol.
func (s *Server) Handle(read, answer func()) {
	start, traced := time.Now(), trace.IsEnabled()
	read()
	hash(20_000)
	s.work(s.served.Add(1)%every == 0)
	answer()
	length := time.Since(start)
	s.mu.Lock()
	defer s.mu.Unlock()
	if traced && trace.IsEnabled() {
		s.lengths = append(s.lengths, length)
	}
}

// Admin serves /debug/pprof/trace, and /truth about the last one.
func (s *Server) Admin(mux *http.ServeMux) {
	mux.HandleFunc("/debug/pprof/trace", func(w http.ResponseWriter, r *http.Request) {
		pprof.Trace(w, r)
		s.take()
	})
	mux.HandleFunc("/truth", func(w http.ResponseWriter, _ *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = json.NewEncoder(w).Encode(s.truth)
	})
}

func (s *Server) take() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if all := s.lengths; len(all) > 0 {
		sort.Slice(all, func(i, j int) bool { return all[i] < all[j] })
		s.truth, s.lengths = Truth{len(all), all[int(math.Ceil(0.99*float64(len(all))))-1].Seconds()}, nil
	}
}

// Work is Handle for a protocol that reads and answers by itself.
func (s *Server) Work() { s.Handle(func() {}, func() {}) }

func pick(slow bool, then, otherwise int) int {
	if slow {
		return then
	}
	return otherwise
}

type entry struct {
	links [2]*entry
	_     [2]int
}

var (
	entries []*entry
	page    atomic.Pointer[[]byte]
	digest  atomic.Uint64
	table   sync.Mutex
	lookUps atomic.Int64
	client  = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	jobs    = make(chan job)
	backlog = make(chan job, 100)
)

type job struct {
	slow bool
	done chan bool
}

// fillHeap makes collections frequent and slow, unless GOGC is set.
func fillHeap() {
	for i := 0; i < 1_000_000; i++ {
		entries = append(entries, &entry{})
	}
	for _, e := range entries {
		e.links = [2]*entry{entries[rand.Intn(len(entries))], entries[rand.Intn(len(entries))]}
	}
	if given := debug.SetGCPercent(10); given != 100 {
		debug.SetGCPercent(given)
	}
	runtime.GC()
}

func render(size int) {
	for ; size > 0; size -= 1 << 20 {
		part := make([]byte, pick(size > 1<<20, 1<<20, size))
		page.Store(&part)
	}
}

func hash(rounds int) {
	sum := uint64(rounds)
	for i := 0; i < rounds; i++ {
		sum = (sum ^ sum>>29) * 0x9e3779b97f4a7c15
	}
	digest.Store(sum)
}

func lookUp() {
	table.Lock()
	lookUps.Add(1)
	table.Unlock()
}

func refresh(whileLocked func()) {
	for {
		time.Sleep(6 * Stall)
		table.Lock()
		whileLocked()
		table.Unlock()
	}
}

func fetch(url string, slow bool) {
	if slow {
		url += "?slow"
	}
	if reply, err := client.Get(url); err == nil {
		_, _ = io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

// giveUp waits for as long as a long poll would.
func giveUp(url string, slow bool) {
	if slow {
		url += "?hung"
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*Stall)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if reply, err := client.Do(request); err == nil {
		reply.Body.Close()
	}
}

func inParallel(call func(bool), slow bool) {
	var calls sync.WaitGroup
	for i := 0; i < 3; i++ {
		calls.Add(1)
		go func(slow bool) {
			defer calls.Done()
			call(slow)
		}(slow && i == 1)
	}
	calls.Wait()
}

func worker(jobs chan job, call func(bool)) {
	for j := range jobs {
		call(j.slow)
		close(j.done)
	}
}

func backOff(d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	<-ctx.Done()
}

func writeOut(slow bool) {
	wait := syscall.NsecToTimespec(int64(pick(slow, int(Stall), 0)))
	for syscall.Nanosleep(&wait, &wait) == syscall.EINTR {
	}
}
