package watch

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/fixture"
)

func ask(s *Server, method, host, path string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Host = host
	s.handler().ServeHTTP(reply, request)
	return reply
}

func TestHostHeader(t *testing.T) {
	r := newRig()
	r.write("", 1, 10)
	r.Refresh()
	local, exposed := &Server{name: "127.0.0.1", watcher: r.Watcher},
		&Server{name: "box.test", Exposed: true, watcher: r.Watcher}
	for host, want := range map[string][2]bool{
		"127.0.0.1:7070": {true, true}, "LOCALHOST:9": {true, true}, "[::1]:7070": {true, true},
		"localhost": {true, true}, "[::1]": {true, true},
		"192.0.2.7:7070": {false, true}, "box.test:7070": {false, true},
		"other.test": {}, "localhost.other.test:7070": {}, "127.0.0.1.other.test": {}, "": {},
	} {
		for i, s := range []*Server{local, exposed} {
			for _, path := range []string{"/bundle.zip", "/report.json"} {
				if code := ask(s, http.MethodGet, host, path).Code; code != map[bool]int{true: 200,
					false: 403}[want[i]] {
					t.Errorf("Host %q, exposed %v, %s: status %d", host, s.Exposed, path, code)
				}
			}
		}
	}
}

func TestRoutes(t *testing.T) {
	r := newRig()
	s := &Server{watcher: r.Watcher}
	check := func(method, path string, code int, want string) {
		t.Helper()
		if reply := ask(s, method, "localhost", path); reply.Code != code ||
			!strings.Contains(reply.Body.String(), want) {
			t.Errorf("%s %s: status %d, want %d with %q in\n%.300s", method, path, reply.Code, code, want, reply.Body)
		}
	}
	check("GET", "/", 200, "No GC line yet")
	check("GET", "/bundle.zip", 503, "nothing has been recorded")
	check("GET", "/report.json", 503, "no GC cycle came")
	r.write("", 1, 10)
	r.Refresh()
	check("GET", "/", 200, "10 collections")
	check("GET", "/?process=nonsense", 200, "10 collections")
	check("GET", "/report.html", 200, "<main>")
	check("GET", "/report.json", 200, `"verdict":"healthy"`)
	check("GET", "/bundle.zip", 200, "manifest.json")
	check("GET", "/other", 404, "")
	check("POST", "/", 405, "")
}

func TestListen(t *testing.T) {
	s, err := Listen("0")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if !strings.HasPrefix(s.URL, "http://127.0.0.1:") || s.Exposed {
		t.Errorf("a port alone listens at %s, exposed %v", s.URL, s.Exposed)
	}
	for _, address := range []string{s.listener.Addr().String(), "nonsense", ""} {
		if _, err := Listen(address); err == nil || !strings.Contains(err.Error(), "--listen") {
			t.Errorf("%q: error %v", address, err)
		}
	}
}

func TestPollOutlivesARestart(t *testing.T) {
	var started, ticks atomic.Int64 // the process's start in Unix seconds; 0 while it is down
	started.Store(time.Now().Unix() - 1000)
	profile := fixture.Capture(t, "lab126.allocs.pb.gz")
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch start := time.Unix(started.Load(), 0); {
		case start.Unix() == 0:
			http.Error(w, "down", http.StatusServiceUnavailable)
		case r.URL.Path == "/metrics":
			body, _ := metrics(start, start.Add(time.Duration(ticks.Add(1))*time.Second), units.GiB).Open()
			_, _ = io.Copy(w, body)
		case r.URL.Path == "/debug/pprof/heap", r.URL.Path == "/debug/pprof/allocs":
			_, _ = w.Write(profile)
		default:
			http.NotFound(w, r)
		}
	}))
	defer service.Close()
	s, err := Dial(t.Context(), endpoint.Options{URL: service.URL, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	s.Interval = 5 * time.Millisecond
	w := New(Config{Name: s.Name, Window: time.Hour, Announce: func(Event) {}})
	var skipped atomic.Int64
	w.now = func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) }
	ctx, stop := context.WithCancel(t.Context())
	var polling sync.WaitGroup
	polling.Go(func() { w.Poll(ctx, s) })
	defer polling.Wait()
	defer stop()
	await := func(what string, done func(Snapshot) bool) {
		t.Helper()
		eventually(t, what, func() bool { w.Refresh(); return done(w.view(0)) })
	}

	await("allocation sites", func(v Snapshot) bool { return v.Shown != nil && len(v.Shown.Sites) > 0 })
	started.Store(0)
	await("stale data", func(v Snapshot) bool {
		skipped.Add(int64(time.Second))
		return v.State == Stale && strings.Contains(v.Status, "503")
	})
	ticks.Store(0)
	started.Store(time.Now().Unix() - 1)
	await("the second run", func(v Snapshot) bool {
		return v.State == Live && len(v.Processes) == 2 && strings.HasSuffix(v.Shown.Name, "(run 2)")
	})
}
