package governor

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
)

func request(h http.Handler, method, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(method, target, nil))
	return response
}

func TestGate(t *testing.T) {
	r := newRig(t)
	served := Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	wantOpen := func(when string) {
		t.Helper()
		if got := request(served, "GET", "/").Code; got != http.StatusNoContent || !Admit() || Wait(t.Context()) != nil {
			t.Errorf("%s: the gate is shut, status %d", when, got)
		}
	}
	wantOpen("without a governor")

	r.cgroup(10*gib, 10*gib)
	g := r.start(Config{GOGC: 100, MemoryLimit: gib, Interval: 5 * time.Millisecond})
	if got := request(served, "GET", "/"); got.Code != http.StatusServiceUnavailable || got.Header().Get("Retry-After") != "1" || Admit() {
		t.Errorf("at %v pressure got status %d and %v", g.Pressure(), got.Code, got.Header())
	}
	if got := g.Status().Shed; got != 2 {
		t.Errorf("got %d shed, want 2", got)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Wait(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait with an ended context: got %v", err)
	}

	r.write("cg/memory.max", "999999999999")
	if err := Wait(t.Context()); err != nil {
		t.Error(err)
	}
	wantOpen("after a resize")

	r.write("cg/memory.max", "9999999999")
	r.eventually("critical pressure", func() bool { return !Admit() })
	waited := make(chan error)
	go func() { waited <- Wait(t.Context()) }()
	g.Stop()
	if err := <-waited; err != nil {
		t.Error(err)
	}
	wantOpen("after Stop")
}

// raiseAlarm acts on a decision that the collector has thrashed for long enough.
func raiseAlarm(g *Governor) {
	g.turn.Lock()
	defer g.turn.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.act(control.Sample{}, control.Decision{Alarm: true})
}

func TestCallbackCannotStopTheLoop(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	hang := make(chan struct{})
	g := r.start(Config{File: r.write("gc.json", "{}"), Interval: 5 * time.Millisecond, OnThrash: func(Status) {
		switch calls.Add(1) {
		case 1:
			panic("boom")
		case 2:
			<-hang
		default:
			Running().Stop()
		}
	}})
	r.eventually("call after the panic", func() bool { raiseAlarm(g); return calls.Load() == 2 })
	r.wantLogged("panic=boom", 1)

	raiseAlarm(g)
	r.write("gc.json", `{"gogc": 321}`)
	r.eventually("reload beside a hung call", func() bool { return g.Status().GOGC == 321 })
	if got := calls.Load(); got != 2 {
		t.Errorf("got %d calls, want none beside the hung one", got)
	}

	close(hang)
	r.eventually("Stop from the callback", func() bool { raiseAlarm(g); return Running() == nil })
}

func TestRealThrashingIsReported(t *testing.T) {
	r := newRig(t)
	type link struct{ next *link }
	var live *link
	for range 16 * mib / 8 {
		live = &link{live}
	}
	reported := make(chan Status, 1)
	r.start(Config{MemoryLimit: 12 * mib, Interval: 10 * time.Millisecond, ThrashAfter: 50 * time.Millisecond, OnThrash: func(s Status) {
		select {
		case reported <- s:
		default:
		}
	}})
	r.eventually("call of OnThrash", func() bool {
		for range 1000 {
			sink = make([]byte, 4096)
		}
		return len(reported) == 1 && strings.Contains(r.log.String(), "is thrashing")
	})
	if s := <-reported; s.LiveHeap < 16*mib || live.next == nil {
		t.Errorf("got %+v, want 16 MiB live", s)
	}
}
