package latency_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime/trace"
	"sync"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/latency"
	source "github.com/gctriage/gctriage/internal/source/trace"
)

const (
	ms = time.Millisecond
	// Each server gets so many requests, one every 10 ms.
	sent = 12
)

// A stage is a server in this process. Whatever waits for over does so until after the trace.
type stage struct {
	over context.Context
	// hung is the URL of a server that never answers. It streams, so that it has no requests itself.
	hung string
}

func (s stage) call() { get(s.over, s.hung) }

func get(ctx context.Context, url string) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if reply, err := http.DefaultClient.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

// served traces a handler for some time, with clients that give up after patience.
func served(t *testing.T, length, patience time.Duration, handler func(stage) http.HandlerFunc) *latency.Latency {
	t.Helper()
	over, end := context.WithCancel(t.Context())
	hung := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := w.(http.Hijacker).Hijack(); err == nil {
			context.AfterFunc(over, func() { conn.Close() })
		}
	}))
	defer hung.Close()
	server := httptest.NewServer(handler(stage{over, hung.URL}))
	defer server.Close()
	var clients sync.WaitGroup
	defer clients.Wait()
	defer end()

	var data bytes.Buffer
	if err := trace.Start(&data); err != nil {
		t.Fatal(err)
	}
	for range sent {
		time.Sleep(10 * ms)
		clients.Go(func() {
			ctx, cancel := context.WithTimeout(over, patience)
			defer cancel()
			get(ctx, server.URL)
		})
	}
	time.Sleep(length)
	trace.Stop()
	rec, err := source.Read(&data)
	if err != nil {
		t.Fatal(err)
	}
	return latency.Measure(rec.Trace, nil)
}

func within(limit time.Duration, handler http.HandlerFunc) http.HandlerFunc {
	return http.TimeoutHandler(handler, limit, "").ServeHTTP
}

func poll(news <-chan struct{}) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-news:
		case <-r.Context().Done():
		}
	}
}

// newsAfter comes from a goroutine that has nothing to do with the requests.
func newsAfter(d time.Duration) <-chan struct{} {
	news := make(chan struct{})
	go func() { time.Sleep(d); close(news) }()
	return news
}

func TestSlowRequestsAreNotLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		cause   latency.Cause
		handler func(stage) http.HandlerFunc
	}{
		"a long sleep": {latency.Sleep, func(stage) http.HandlerFunc {
			return func(http.ResponseWriter, *http.Request) { time.Sleep(1050 * ms) }
		}},
		"TimeoutHandler": {latency.Network, func(s stage) http.HandlerFunc {
			return within(600*ms, func(http.ResponseWriter, *http.Request) { s.call() })
		}},
		"a call that is given up": {latency.Network, func(s stage) http.HandlerFunc {
			return func(http.ResponseWriter, *http.Request) {
				done := make(chan bool, 1)
				go func() { s.call(); done <- true }()
				select {
				case <-done:
				case <-time.After(600 * ms):
				}
			}
		}},
		"a worker's backlog": {latency.Lock, func(s stage) http.HandlerFunc {
			jobs := make(chan chan struct{}, sent)
			go func() {
				for range sent {
					done := <-jobs
					time.Sleep(80 * ms)
					close(done)
				}
			}()
			return func(w http.ResponseWriter, r *http.Request) {
				done := make(chan struct{})
				jobs <- done
				poll(done)(w, r)
			}
		}},
		"a late answer in parts": {latency.Sleep, func(stage) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) {
				time.Sleep(400 * ms)
				for range 4 {
					_, _ = io.WriteString(w, "part")
					w.(http.Flusher).Flush()
				}
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			l := served(t, 1500*ms, time.Minute, c.handler)
			if !l.Requests.AtLeast(sent-2) || !l.P99.AtLeast(0.4) || l.Tail[0].Cause != c.cause {
				t.Errorf("got %v requests, %d long polls and the tail %+v, want %s", l.Requests, l.LongPolls, l.Tail,
					c.cause)
			}
		})
	}
}

func TestLongPollsAreLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		patience time.Duration
		handler  func(stage) http.HandlerFunc
	}{
		"whose clients go":      {700 * ms, func(stage) http.HandlerFunc { return poll(nil) }},
		"that outlast it":       {time.Minute, func(stage) http.HandlerFunc { return poll(nil) }},
		"some with early news":  {time.Minute, func(stage) http.HandlerFunc { return poll(newsAfter(600 * ms)) }},
		"behind TimeoutHandler": {time.Minute, func(stage) http.HandlerFunc { return within(700*ms, poll(nil)) }},
	} {
		t.Run(name, func(t *testing.T) {
			l := served(t, 1200*ms, c.patience, c.handler)
			if l.Requests != nil || l.Stuck != nil || l.LongPolls < sent-2 || l.PollsAt == nil {
				t.Errorf("got %v requests, %+v stuck, and %d long polls at %v", l.Requests, l.Stuck, l.LongPolls,
					l.PollsAt)
			}
		})
	}
}

func TestRequestsAtAHungServiceAreStuck(t *testing.T) {
	l := served(t, 1200*ms, time.Minute, func(s stage) http.HandlerFunc {
		return func(http.ResponseWriter, *http.Request) {
			var calls sync.WaitGroup
			calls.Go(s.call)
			calls.Wait()
		}
	})
	if l.Stuck == nil || l.Stuck.Cause != latency.Network {
		t.Errorf("got %+v, want the network", l.Stuck)
	}
}
