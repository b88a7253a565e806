package tune

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/load"
	"github.com/gctriage/gctriage/internal/summary"
)

// TestMain lets the test binary stand in for the program that is tuned.
func TestMain(m *testing.M) {
	if status, ok := child.RunHelper(os.Args[1:]); ok {
		syscall.Exit(status)
	}
	switch {
	case len(os.Args) == 3 && os.Args[1] == "serve":
		serve(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "get":
		if response, err := http.Get(os.Args[2]); err == nil {
			response.Body.Close()
		}
	case len(os.Args) == 2 && os.Args[1] == "count":
		input, _ := io.ReadAll(os.Stdin)
		collect(len(input))
	default:
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		os.Exit(m.Run())
	}
}

func collect(cycles int) {
	for range cycles {
		runtime.GC()
	}
	runtime.ReadMemStats(new(runtime.MemStats)) // waits until the last line is printed
	time.Sleep(50 * time.Millisecond)           // and until it has been read
}

func serve(address string) {
	var requests atomic.Int64
	http.HandleFunc("/ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/collect", func(http.ResponseWriter, *http.Request) { collect(1) })
	http.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) { os.Exit(7) })
	http.HandleFunc("/hang", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Hour) })
	http.HandleFunc("/flaky", func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%4 == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	panic(http.ListenAndServe(address, nil))
}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// observe makes one run of the test server. In s, URL stands for its address.
func observe(ctx context.Context, t *testing.T, s Server) observation {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	at := strings.NewReplacer("URL", "http://"+address).Replace
	s.Ready, s.Load.URL, s.Command = at("URL/ready"), at(s.Load.URL), at(s.Command)
	b, err := newLauncher(t.Context(), Target{Args: []string{self(t), "serve", address}, Server: &s}, units.GiB)
	if err != nil {
		t.Fatal(err)
	}
	o, err := b.run(ctx, trial{setting: &gc.Setting{GOGC: 800, Limit: 512 * units.MiB}})
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestServerIsMeasuredAfterWarmUp(t *testing.T) {
	o := observe(t.Context(), t, Server{Load: load.Spec{URL: "URL/collect", Concurrency: 1}, Requests: 3, Warmup: new(6)})
	// On a busy machine, cycles near either edge of the window may be read late.
	if cycles := o.values[Cycles]; o.failure != noFailure || cycles < 1 || cycles > 6 || o.summary.Get(summary.Cycles).Value < 8 {
		t.Errorf("%q, %v cycles measured of %v; want 3 of 9", o.reason, cycles, o.summary.Get(summary.Cycles).Value)
	}
	for _, m := range []Metric{CPU, Throughput, LatencyP50, LatencyP99, LatencyMax} {
		if o.values[m] <= 0 {
			t.Errorf("%s is %v", m, o.values[m])
		}
	}
	if o.declared.GOGC != 800 {
		t.Errorf("the server ran under %v, want GOGC=800", o.declared)
	}
}

func TestServerUnderALoadCommand(t *testing.T) {
	needShell(t)
	o := observe(t.Context(), t, Server{Command: fmt.Sprintf("'%s' get URL/collect", self(t)), Requests: 1})
	_, timed := o.values[LatencyP99]
	if o.failure != noFailure || o.values[Throughput] <= 0 || timed {
		t.Errorf("%q, values %v; want a throughput, and no latency", o.reason, o.values)
	}
	if o := observe(t.Context(), t, Server{Command: "echo no tool >&2; exit 4", Requests: 1}); !strings.HasSuffix(o.reason, "status 4: no tool") {
		t.Errorf("reason %q, want the command's status and words", o.reason)
	}
}

func TestServerTrouble(t *testing.T) {
	for path, want := range map[string]string{"/crash": "exited with status 7 under load", "/absent": "failed 20 of 20 requests, the first with: status 404"} {
		if o := observe(t.Context(), t, Server{Load: load.Spec{URL: "URL" + path}, Requests: 20}); o.failure != crashed || !strings.HasPrefix(o.reason, want) {
			t.Errorf("%s: reason %q, want %q", path, o.reason, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if o := observe(ctx, t, Server{Load: load.Spec{URL: "URL/hang"}, Requests: 20}); o.failure != unfinished {
		t.Errorf("a hanging server: failure %v, %q; want it unfinished", o.failure, o.reason)
	}
}

func TestMoreErrorsThanTheBaselineDisqualify(t *testing.T) {
	o := observe(t.Context(), t, Server{Load: load.Spec{URL: "URL/flaky"}, Requests: 20, Warmup: new(0)})
	e := &experiment{Options: Options{Memory: units.GiB}, baseline: new(arm)}
	e.check(new(arm), &o)
	if want := "failed 5 of 20 requests, while the baseline fails 0"; o.reason != want {
		t.Errorf("reason %q, want %q", o.reason, want)
	}
}

func TestAnotherServerAtTheAddressIsRefused(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer other.Close()
	target := Target{Args: []string{self(t)}, Server: &Server{Ready: other.URL, Load: load.Spec{URL: other.URL}}}
	if _, err := Tune(t.Context(), target, usualOptions); err == nil || !strings.Contains(err.Error(), "already answers") {
		t.Errorf("error %v, want a refusal", err)
	}
}

func TestEveryRunReadsTheWholeInput(t *testing.T) {
	t.Setenv("GOGC", "off") // only the forced cycles
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte("abc"), 0o600); err != nil {
		t.Fatal(err)
	}
	input, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	b := &launcher{Target: Target{Args: []string{self(t), "count"}, Input: input}, memory: units.GiB}
	for run := range 2 {
		if o, err := b.run(t.Context(), trial{}); err != nil || o.values[Cycles] != 3 {
			t.Errorf("run %d: %v cycles, error %v; want one for each byte", run, o.values[Cycles], err)
		}
	}
}
