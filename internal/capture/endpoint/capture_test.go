package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
)

const (
	heapPath  = pprofPath + "/heap"
	cpuPath   = pprofPath + "/profile"
	tracePath = pprofPath + "/trace"
	gzipStart = "\x1f\x8b\x08\x00"
	someTrace = "go 1.26 trace\x00\x00\x00events"
)

type routes map[string]http.HandlerFunc

// A service answers at once, and notes what it was asked.
type service struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func fail(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// inTurn uses each handler once, and the last from then on.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		handlers = handlers[min(1, len(handlers)-1):]
		mu.Unlock()
		handler(w, r)
	}
}

// newService serves everything, but for the changes; nil removes a route.
func newService(t *testing.T, changes routes) *service {
	all := routes{
		"/metrics":               text("go_gc_duration_seconds_count 7\nflag{name=\"password\",value=\"hunter2\"} 1\n"),
		"/debug/vars":            text(`{"cmdline": ["app", "-password=hunter2"], "dsn": "hunter2", "memstats": {"NumGC":7}}`),
		cpuPath:                  text(gzipStart),
		pprofPath + "/goroutine": text(gzipStart),
		tracePath:                text(someTrace),
		heapPath: func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"": gzipStart, "1": "heap profile:\n# NumGC = 7\n"}[r.FormValue("debug")])
		},
	}
	maps.Copy(all, changes)
	s := &service{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.URL.RequestURI())
		s.mu.Unlock()
		if handler := all[r.URL.Path]; handler != nil {
			handler(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *service) count(part string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.asked {
		if strings.Contains(request, part) {
			n++
		}
	}
	return n
}

func observe(t *testing.T, ctx context.Context, options Options) evidence.Set {
	t.Helper()
	options.Duration = cmp.Or(options.Duration, time.Millisecond)
	set, err := Capture(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// wantItems compares the last words of the items' names, sorted.
func wantItems(t *testing.T, set evidence.Set, want string) {
	t.Helper()
	var names []string
	for _, item := range set.Items {
		name, _, _ := strings.Cut(item.Name[strings.LastIndex(item.Name, "/")+1:], "?seconds")
		if name != "goroutine" { // they have a test of their own
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got items %q, want %q", got, want)
	}
}

func wantNote(t *testing.T, set evidence.Set, want string) {
	t.Helper()
	if got := strings.Join(set.Notes, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got notes %q, want %q", got, want)
	}
}

func TestCaptureCarriesOn(t *testing.T) {
	const all = "heap heap metrics metrics profile trace vars vars"
	without := func(name string) string { return strings.Replace(all, name+" ", "", 2) }
	for name, test := range map[string]struct {
		changes     routes
		items, note string
	}{
		"everything":    {nil, all, ""},
		"no expvar":     {routes{"/debug/vars": nil}, "heap heap metrics metrics profile trace", ""},
		"no metrics":    {routes{"/metrics": nil}, without("metrics"), "--metrics-url"},
		"not Go":        {routes{"/metrics": text("up 1\n")}, without("metrics"), "no go_* series"},
		"pprof only":    {routes{"/metrics": nil, "/debug/vars": nil}, "heap heap heap?debug=1 heap?debug=1 profile trace", "No metrics"},
		"no pprof":      {routes{heapPath: nil, cpuPath: nil, tracePath: nil}, "metrics metrics vars vars", "--pprof-url"},
		"busy":          {routes{cpuPath: fail(500, "cpu profiling already in use")}, without("profile"), "profiler is busy"},
		"login page":    {routes{heapPath: text("<!DOCTYPE html>")}, without("heap"), "HTML page"},
		"catch-all":     {routes{cpuPath: text("hello")}, without("profile"), "not a pprof profile"},
		"write timeout": {routes{cpuPath: fail(400, "exceeds server's WriteTimeout")}, without("profile"), "WriteTimeout is too short"},
		"forced count": {
			routes{"/metrics": text("go_gc_cycles_forced_gc_cycles_total 0\n")},
			"heap heap metrics metrics profile trace", "",
		},
		"torn trace": {routes{tracePath: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, someTrace)
		}}, all, "trace is cut short"},
		"restart": {
			routes{"/metrics": inTurn(text("go_gc_duration_seconds_count 7\n"), fail(502, ""), text("go_gc_duration_seconds_count 1\n"))},
			"heap metrics metrics profile trace vars vars", "restarted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newService(t, test.changes)
			set := observe(t, t.Context(), Options{URL: s.URL})
			wantItems(t, set, test.items)
			wantNote(t, set, test.note)
			if stops := s.count("debug=") + s.count("/vars"); stops > 3 || s.count("gc=") > 0 {
				t.Errorf("the capture disturbed the service: %q", s.asked)
			}
		})
	}
}

func TestHang(t *testing.T) {
	t.Parallel()
	s := newService(t, routes{tracePath: hang})
	set := observe(t, t.Context(), Options{URL: s.URL, Timeout: 2 * time.Second})
	wantItems(t, set, "heap heap metrics metrics profile vars vars")
	wantNote(t, set, "No execution trace (/debug/pprof/trace): timed out")
}

func TestWriteTimeoutShortensTheProfile(t *testing.T) {
	s := newService(t, routes{cpuPath: func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("seconds") != "7" {
			http.Error(w, "profile duration exceeds server's WriteTimeout", http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, gzipStart)
	}})
	set := observe(t, t.Context(), Options{URL: s.URL + cpuPath, Duration: 30 * time.Second})
	wantItems(t, set, "profile")
	wantNote(t, set, "from 30 s to 7 s")
}

func TestInterruptKeepsWhatCame(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	s := newService(t, routes{cpuPath: func(w http.ResponseWriter, r *http.Request) {
		interrupt()
		hang(w, r)
	}})
	set := observe(t, ctx, Options{URL: s.URL, Duration: time.Hour})
	wantItems(t, set, "heap heap metrics metrics trace vars vars")
	wantNote(t, set, "interrupted")
}

func TestSecretsStayOut(t *testing.T) {
	s := newService(t, routes{
		cpuPath: func(w http.ResponseWriter, r *http.Request) { fail(500, fmt.Sprint(r.URL, r.Header))(w, r) },
		"/metrics": text(`go_gc_duration_seconds_count 7
process_info{cmdline="app -p hunter2"} 1
flag{value="hunter2"} 1
go_goroutines{url="/?token=sesame1"} 1
http_requests_total{path="/reset/hunter2"} 1
`),
	})
	options := Options{URL: "http://me:sesame2@" + s.Listener.Addr().String() + "?token=sesame1"}
	options.HTTP.Headers = []string{"X-Key: sesame3"}
	set := observe(t, t.Context(), options)
	all := fmt.Sprint(set.Name, set.Notes)
	for _, item := range set.Items {
		r, _ := item.Open()
		body, _ := io.ReadAll(r)
		all += item.Name + string(body)
	}
	if strings.Contains(all, "hunter2") || strings.Contains(all, "sesame") || !strings.Contains(all, "http_requests_total") {
		t.Errorf("got evidence %s; want the counters, and no secret", all)
	}
	if s.count("token=sesame1") != len(s.asked) {
		t.Errorf("got requests %q, want the token on each", s.asked)
	}
}

func TestURLForms(t *testing.T) {
	s := newService(t, routes{
		"/stats":                text("go_gc_duration_seconds_count 7\n"),
		"/app/metrics":          text("go_gc_duration_seconds_count 7\n"),
		"/app" + heapPath:       text(gzipStart),
		"/saved/app.log":        text("gc 1 @0.1s"),
		"/ops/profiles/":        text("<html>Types of profiles available"),
		"/ops/profiles/profile": text(gzipStart),
	})
	for path, want := range map[string]string{
		pprofPath + "/":       "heap heap metrics metrics profile trace vars vars",
		"/metrics":            "metrics metrics",
		"/stats":              "stats stats",
		"/debug/vars":         "vars vars",
		pprofPath + "/allocs": "",
		heapPath + "?gc=1":    "heap?gc=1 heap?gc=1",
		heapPath + "?debug=1": "heap?debug=1 heap?debug=1",
		tracePath:             "trace",
		"/app/":               "heap heap metrics metrics",
		"/ops/profiles/":      "profile",
		"/saved/app.log":      "app.log",
	} {
		set, err := Capture(t.Context(), Options{URL: s.Listener.Addr().String() + path, Duration: time.Millisecond})
		if (err != nil) != (want == "") {
			t.Errorf("%s: got error %v", path, err)
		}
		wantItems(t, set, want)
	}
}

func TestOpenTelemetrysSeriesAreKept(t *testing.T) {
	const dropped = "target_info{process_command_args=\"-password\"} 1\n"
	for _, kept := range []string{
		"go_memory_used_bytes{go_memory_type=\"stack\"} 7\n", "shop_go_memory_gc_goal_bytes 7\nshop_go_config_gogc 100\n",
		"process_runtime_go_gc_count_total 7\nruntime_uptime_milliseconds_total 9\n",
	} {
		if got, err := cleanMetrics([]byte(kept+dropped), strings.Clone); string(got) != kept {
			t.Errorf("got %q and error %v, want %q", got, err, kept)
		}
	}
}

func TestSeparatePorts(t *testing.T) {
	profiles := newService(t, routes{"/metrics": nil})
	counters := newService(t, routes{heapPath: nil, cpuPath: nil, tracePath: nil, "/debug/vars": nil})
	port := func(s *service) string { return s.URL[strings.LastIndex(s.URL, ":")+1:] }
	for _, options := range []Options{
		{URL: profiles.URL, MetricsURL: port(counters)},
		{URL: profiles.URL, MetricsURL: counters.URL + "/metrics"},
		{URL: counters.URL + "/metrics", PprofURL: ":" + port(profiles)},
		{URL: counters.URL, PprofURL: profiles.URL + pprofPath + "/"},
	} {
		wantItems(t, observe(t, t.Context(), options), "heap heap metrics metrics profile trace vars vars")
	}
}

func TestNothingCame(t *testing.T) {
	everywhere := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	for address, want := range map[string]string{
		closed.URL:                       "connection refused",
		everywhere(fail(401, "")):        "401 Unauthorized",
		everywhere(http.NotFound):        "serves none of",
		everywhere(text("<html>Log in")): "HTML page",
	} {
		// An hour's window shows that it does not wait.
		if _, err := Capture(t.Context(), Options{URL: address, Duration: time.Hour}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDivide(t *testing.T) {
	for window, want := range map[time.Duration]string{
		time.Second: "250ms 1s", 2 * time.Second: "1s 1s", 10 * time.Second: "4s 6s", 30 * time.Second: "5s 25s", time.Hour: "5s 30s",
	} {
		if got := fmt.Sprint(divide(window, true, true)); got != want {
			t.Errorf("divide(%v) = %s, want %s", window, got, want)
		}
	}
}

func TestPollerPrefersMetrics(t *testing.T) {
	for _, test := range []struct {
		changes routes
		path    string
		stops   bool
	}{
		{nil, "/metrics", false},
		{routes{"/debug/gctriage/metrics": text("go_gc_heap_goal_bytes 1\ngctriage_governor_active 1\n")}, "/debug/gctriage/metrics", false},
		{routes{"/metrics": text("go_memstats_gc_cpu_fraction 0.1\n")}, "/metrics", true},
		{routes{"/metrics": nil}, "/debug/vars", true},
		{routes{"/metrics": nil, "/debug/vars": nil}, heapPath + "?debug=1", true},
	} {
		s := newService(t, test.changes)
		poller, _, err := NewPoller(t.Context(), Options{URL: s.URL})
		if err != nil {
			t.Fatal(err)
		}
		item, err := poller.Read(t.Context())
		if err != nil || item.Name != s.URL+test.path || poller.StopsTheWorld != test.stops {
			t.Errorf("got %s, %v, stops %v; want %s, stops %v", item.Name, err, poller.StopsTheWorld, test.path, test.stops)
		}
		poller.Close()
	}
}

func TestHeapAsksOnce(t *testing.T) {
	s := newService(t, nil)
	if item, err := Heap(t.Context(), Options{URL: s.URL}); err != nil || item.Name != s.URL+heapPath || s.count("/") != 1 {
		t.Errorf("got %q, %v after %q; want one request for the heap profile", item.Name, err, s.asked)
	}
}

func TestProfilesAreTakenThroughTheWindow(t *testing.T) {
	s := newService(t, nil)
	observe(t, t.Context(), Options{URL: s.URL})
	if n := s.count("/goroutine"); n != 2 || s.count("debug=2") > 0 {
		t.Errorf("a short window took %d goroutine profiles, want the first and the last: %q", n, s.asked)
	}
	for name, test := range map[string]struct {
		changes routes
		force   bool
		want    map[*source]int
	}{
		"everything":   {nil, false, map[*source]int{metrics: maxPolls, heap: 3, goroutines: 3}},
		"forced":       {nil, true, map[*source]int{metrics: maxPolls, goroutines: 3}},
		"pprof":        {routes{"/metrics": nil}, false, map[*source]int{heap: 3, goroutines: 3}},
		"expvar alone": {routes{"/metrics": nil, heapPath: nil, pprofPath + "/goroutine": nil}, false, map[*source]int{vars: 3}},
	} {
		c, err := newCapture(Options{URL: newService(t, test.changes).URL, ForceGC: test.force})
		if err != nil {
			t.Fatal(err)
		}
		if c.open(t.Context()); !maps.Equal(c.polls(), test.want) {
			t.Errorf("%s: got steps %v, want %v", name, c.polls(), test.want)
		}
	}
}
