// Package load sends a bounded number of HTTP requests to one URL, and times them.
package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
)

// Limits on one Send. Every latency is kept, at eight bytes each.
const (
	MaxRequests    = 10_000_000
	MaxConcurrency = 10_000
)

const (
	defaultConcurrency = 8
	// At a fixed rate, a stalled server must not hold back later requests.
	defaultInFlight = 512
	defaultTimeout  = 30 * time.Second
	minRate         = 0.01
)

// A Spec says what to send, and how hard.
type Spec struct {
	URL    string
	Method string // GET if empty, or POST where there is a body
	Body   []byte
	Header http.Header
	// Concurrency is the number of requests in flight: 8 if zero. With Rate it
	// is their upper bound, 512 if zero.
	Concurrency int
	// Rate, if set, schedules that many requests a second whatever the server
	// does. Latency then counts from the scheduled send, so that a stall shows
	// in every request that it delays.
	Rate float64
	// Timeout bounds one request: 30 s if zero.
	Timeout time.Duration
}

// A Result describes one Send. Latencies cover failed requests too.
type Result struct {
	// Requests have ended, well or not. Errors are those without an answer, or
	// with a status of 400 or more.
	Requests, Errors int
	FirstError       error
	Elapsed          time.Duration
	P50, P99, Max    time.Duration
}

// Throughput is successful requests per second.
func (r Result) Throughput() float64 {
	if r.Elapsed <= 0 {
		return 0
	}
	return float64(r.Requests-r.Errors) / r.Elapsed.Seconds()
}

// A Driver keeps its connections from one Send to the next, so that a first
// Send can warm them up.
type Driver struct {
	spec      Spec
	template  *http.Request
	transport *http.Transport
}

// New checks a Spec. It sends nothing.
func New(spec Spec) (*Driver, error) {
	if err := CheckURL(spec.URL); err != nil {
		return nil, err
	}
	switch {
	case spec.Concurrency < 0 || spec.Concurrency > MaxConcurrency:
		return nil, fmt.Errorf("a concurrency of %d is out of range; give 1 to %s", spec.Concurrency, units.Count(MaxConcurrency))
	case spec.Rate != 0 && !(spec.Rate >= minRate && spec.Rate < math.Inf(1)):
		return nil, fmt.Errorf("a rate of %v is out of range; give requests per second, from %v", spec.Rate, minRate)
	case spec.Rate > 0:
		spec.Concurrency = cmp.Or(spec.Concurrency, defaultInFlight)
	}
	spec.Concurrency, spec.Timeout = cmp.Or(spec.Concurrency, defaultConcurrency), cmp.Or(spec.Timeout, defaultTimeout)
	if spec.Method == "" && len(spec.Body) > 0 {
		spec.Method = http.MethodPost
	}
	template, err := http.NewRequest(spec.Method, spec.URL, bytes.NewReader(spec.Body))
	if err != nil {
		return nil, fmt.Errorf("%q is not an HTTP method; give one such as GET or POST", spec.Method)
	}
	if spec.Header != nil {
		template.Header = spec.Header
		template.Host = cmp.Or(spec.Header.Get("Host"), template.Host)
	}
	// A bare transport uses no proxy and follows no redirect: load goes to the
	// URL that was given, and nowhere else.
	transport := &http.Transport{MaxIdleConnsPerHost: spec.Concurrency, DisableCompression: true}
	return &Driver{spec: spec, template: template, transport: transport}, nil
}

// CheckURL reports, in a line for the user, why a URL cannot be requested.
func CheckURL(raw string) error {
	if u, err := url.Parse(raw); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return errors.New("not an HTTP URL; write it like http://127.0.0.1:8080/")
	}
	return nil
}

// Close drops the idle connections. The driver can be used again.
func (d *Driver) Close() { d.transport.CloseIdleConnections() }

// Send makes n requests, at most MaxRequests. When ctx is done it stops, and
// describes those that had ended.
func (d *Driver) Send(ctx context.Context, n int) Result {
	n = min(max(n, 0), MaxRequests)
	var (
		next      atomic.Int64
		workers   sync.WaitGroup
		mu        sync.Mutex
		result    Result
		latencies []time.Duration
	)
	begin := time.Now()
	for range min(d.spec.Concurrency, n) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				from := d.await(ctx, begin, i)
				err := d.request(ctx)
				latency := time.Since(from)
				if err != nil && ctx.Err() != nil {
					return
				}
				mu.Lock()
				latencies = append(latencies, latency)
				if err != nil {
					result.Errors++
					result.FirstError = cmp.Or(result.FirstError, err)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	result.Requests, result.Elapsed = len(latencies), time.Since(begin)
	if len(latencies) > 0 {
		slices.Sort(latencies)
		result.P50, result.P99, result.Max = percentile(latencies, 50), percentile(latencies, 99), percentile(latencies, 100)
	}
	return result
}

// await waits until request i is due, and returns when its latency starts.
func (d *Driver) await(ctx context.Context, begin time.Time, i int64) time.Time {
	if d.spec.Rate == 0 {
		return time.Now()
	}
	due := begin.Add(time.Duration(float64(i) / d.spec.Rate * float64(time.Second)))
	wait.For(ctx, time.Until(due))
	return due
}

// request reads the whole answer, so that its time counts and the connection can be
// used again.
func (d *Driver) request(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, d.spec.Timeout)
	defer cancel()
	request := d.template.Clone(ctx)
	request.Body, _ = d.template.GetBody() // a body in memory cannot fail
	if user := request.URL.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := d.transport.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s", units.Seconds(d.spec.Timeout.Seconds()))
	case err == nil && response.StatusCode >= http.StatusBadRequest:
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return err
}

// percentile is by nearest rank, so it is a latency that was seen.
func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)*percent+99)/100-1]
}
