package load

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func driver(t *testing.T, spec Spec) *Driver {
	t.Helper()
	d, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func TestSendsWhatWasAsked(t *testing.T) {
	var seen atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, _, _ := r.BasicAuth()
		got := strings.Join([]string{r.Method, string(body), r.Header.Get("X-Key"), r.Host, user}, " ")
		if want := "POST hello 7 shop.test ann"; got != want {
			t.Errorf("request %q, want %q", got, want)
		}
		if seen.Add(1)%10 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	d := driver(t, Spec{
		URL: strings.Replace(url, "//", "//ann:pw@", 1), Body: []byte("hello"),
		Header: http.Header{"X-Key": {"7"}, "Host": {"shop.test"}},
	})
	r := d.Send(t.Context(), 100)
	if seen.Load() != 100 || r.Requests != 100 || r.Errors != 10 || r.FirstError.Error() != "status 503" {
		t.Errorf("server saw %d, result %+v; want 100 requests, 10 of status 503", seen.Load(), r)
	}
	if r.P50 <= 0 || r.P50 > r.P99 || r.P99 > r.Max || r.Throughput() != 90/r.Elapsed.Seconds() {
		t.Errorf("inconsistent result %+v", r)
	}
}

func TestConcurrencyIsReachedAndNotPassed(t *testing.T) {
	var inFlight, arrivals atomic.Int64
	full := make(chan struct{})
	url := serve(t, func(http.ResponseWriter, *http.Request) {
		if n := inFlight.Add(1); n > 3 {
			t.Errorf("%d requests in flight, want at most 3", n)
		}
		defer inFlight.Add(-1)
		if arrivals.Add(1) == 3 {
			close(full)
		}
		<-full
	})
	if r := driver(t, Spec{URL: url, Concurrency: 3}).Send(t.Context(), 30); r.Errors != 0 {
		t.Errorf("result %+v, want no errors", r)
	}
}

// One stall delays every request that was due during it. A driver that timed
// from the actual send would see one slow request.
func TestFixedRateCountsFromTheSchedule(t *testing.T) {
	const stall = 200 * time.Millisecond
	var once sync.Once
	url := serve(t, func(http.ResponseWriter, *http.Request) { once.Do(func() { time.Sleep(stall) }) })
	r := driver(t, Spec{URL: url, Rate: 1000, Concurrency: 1}).Send(t.Context(), 40)
	if r.P50 < stall-40*time.Millisecond {
		t.Errorf("p50 %v after a stall of %v, want most of the stall", r.P50, stall)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("request for %s", r.URL.Path)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})
	driver(t, Spec{URL: url}).Send(t.Context(), 1)
}

func TestHangingServer(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	r := driver(t, Spec{URL: url, Timeout: 10 * time.Millisecond}).Send(t.Context(), 2)
	if r.Errors != 2 || r.FirstError.Error() != "no answer within 10 ms" {
		t.Errorf("result %+v, want two timeouts", r)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if r := driver(t, Spec{URL: url}).Send(ctx, MaxRequests); r.Requests != 0 {
		t.Errorf("cancelled: result %+v, want no request counted", r)
	}
}

func TestWaitReady(t *testing.T) {
	var tries atomic.Int64
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	if err := WaitReady(t.Context(), url); err != nil || tries.Load() != 3 || !IsReady(t.Context(), url) {
		t.Errorf("error %v after %d tries, want none after 3, and ready from then on", err, tries.Load())
	}
}

func TestBadSpecs(t *testing.T) {
	const url = "http://127.0.0.1/"
	for _, spec := range []Spec{
		{URL: "localhost:8080"}, {URL: "ftp://127.0.0.1/"}, {URL: "http://"}, {URL: url, Method: "a b"},
		{URL: url, Concurrency: -1}, {URL: url, Rate: -1}, {URL: url, Rate: math.NaN()},
	} {
		if _, err := New(spec); err == nil {
			t.Errorf("New(%+v) gave no error", spec)
		}
	}
}
