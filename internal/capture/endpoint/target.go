// Package endpoint gathers evidence from a running service's /metrics,
// /debug/vars and /debug/pprof. It reads replies only as far as it must to
// steer the capture, and to keep secrets out of it.
//
// A capture takes opening readings, a trace, a CPU profile and closing readings, in
// that order (capture.go). A source that fails costs only itself, and is named in
// a note (outcome.go).
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

// Options say where a service is and how to observe it.
type Options struct {
	// URL is a base URL, a host:port, or the URL of the one endpoint to use.
	URL string
	// MetricsURL and PprofURL say where those are served, if not under URL. A
	// bare port or path is taken on URL's host.
	MetricsURL, PprofURL string
	HTTP                 httpclient.Config
	// Duration is the window. Zero means the URL's seconds, or DefaultDuration.
	Duration time.Duration
	// Timeout is how long a reply may take, beyond the time that it was asked
	// to observe. Zero means DefaultTimeout.
	Timeout time.Duration
	// ForceGC lets each heap profile force a collection, so that it is fresh.
	ForceGC bool
	// Progress, where set, is told the state a few times a second.
	Progress func(status string)
}

// The defaults of Options.
const (
	DefaultDuration = 30 * time.Second
	DefaultTimeout  = 10 * time.Second
)

// A target is a service, and the addresses worth asking it.
type target struct {
	Options
	name   string
	client *httpclient.Client
	urls   map[*source]*url.URL
	// unknown is a URL whose path says nothing of what it serves.
	unknown *url.URL
	// governor is where the governor's richer metrics may be; nil if the user
	// chose the metrics.
	governor *url.URL
	// single is set where the user named one endpoint and nothing else.
	single bool
}

const pprofPath = "/debug/pprof"

// newTarget works out the address of each source from the options alone. It asks the
// service nothing.
func newTarget(options Options) (*target, error) {
	base, err := httpclient.ParseURL(options.URL)
	if err != nil {
		return nil, err
	}
	t := &target{Options: options, name: strings.TrimSuffix(httpclient.Public(base), "/"), urls: map[*source]*url.URL{}}
	if err := t.place(base); err != nil {
		return nil, err
	}
	given := []*url.URL{base}
	if options.PprofURL != "" {
		u, err := beside(base, options.PprofURL)
		if err != nil {
			return nil, fmt.Errorf("--pprof-url: %w", err)
		}
		t.placeProfiles(u)
		given, t.single = append(given, u), false
	}
	if options.MetricsURL != "" {
		u, err := beside(base, options.MetricsURL)
		if err != nil {
			return nil, fmt.Errorf("--metrics-url: %w", err)
		}
		if strings.Trim(u.Path, "/") == "" {
			u = under(u, "", "metrics")
		}
		t.urls[metrics], t.governor = u, nil
		given, t.single = append(given, u), false
	}
	t.Duration, t.Timeout = cmp.Or(t.Duration, DefaultDuration), cmp.Or(t.Timeout, DefaultTimeout)
	t.client, err = httpclient.New(options.HTTP, given...)
	return t, err
}

// place works out from its path what a URL stands for.
func (t *target) place(u *url.URL) error {
	clean := strings.TrimRight(u.Path, "/")
	directory, last := path.Split(clean)
	query := u.Query()
	named := map[string]*source{"heap": heap, "allocs": heap, "profile": cpu, "trace": trace, "goroutine": goroutines}[last]
	switch {
	case named != nil && strings.HasSuffix(directory, "pprof/"):
		if named == heap && query.Get("debug") != "" && query.Get("debug") != "0" {
			named = memStats
		}
		t.ForceGC = t.ForceGC || query.Get("gc") != "" && query.Get("gc") != "0"
		if seconds, err := strconv.ParseFloat(query.Get("seconds"), 64); err == nil && seconds > 0 && seconds < 1e6 {
			t.Duration = cmp.Or(t.Duration, time.Duration(seconds*float64(time.Second)))
		}
		t.urls[named], t.single = withoutSteering(u), true
	case strings.HasSuffix(directory, pprofPath+"/"):
		// These are not fetched: one is the command line.
		what := "the " + last + " profile"
		if last == "cmdline" || last == "symbol" {
			what = "no profile"
		}
		return fmt.Errorf("%s is %s, and says nothing of the collector; give the service's base URL, or its heap, allocs, goroutine, profile or trace", t.name, what)
	case last == "metrics":
		t.urls[metrics], t.single = u, true
	case strings.HasSuffix(clean, "/debug/vars"):
		t.urls[vars], t.single = u, true
	default:
		prefix, isIndex := strings.CutSuffix(clean, pprofPath)
		t.urls[metrics], t.governor = under(u, prefix, "metrics"), under(u, prefix, "debug/gctriage/metrics")
		t.placeProfiles(u)
		if prefix != "" && !isIndex {
			t.unknown = u
		}
	}
	return nil
}

// placeProfiles takes a server's base URL, or that of its pprof index.
func (t *target) placeProfiles(u *url.URL) {
	index := strings.TrimRight(u.Path, "/")
	if before, _, found := strings.Cut(index, pprofPath); found {
		index = before + pprofPath
	} else if !strings.HasSuffix(index, "/pprof") {
		index += pprofPath
	}
	t.placeIndex(u, index)
	t.urls[vars] = under(u, path.Dir(index), "vars")
}

func (t *target) placeIndex(u *url.URL, index string) {
	t.urls[heap], t.urls[memStats] = under(u, index, "heap"), under(u, index, "heap")
	t.urls[cpu], t.urls[trace] = under(u, index, "profile"), under(u, index, "trace")
	t.urls[goroutines] = under(u, index, "goroutine")
}

// identify asks a URL with an unfamiliar path what it is. It returns content
// that is no live endpoint's, such as a saved log, or else why there is none.
func (t *target) identify(ctx context.Context) (document []byte, err error) {
	if t.unknown == nil {
		return nil, nil
	}
	body, err := t.client.Do(ctx, httpclient.Request{URL: t.unknown, Limit: trace.limit, Timeout: t.Timeout})
	if err != nil {
		return nil, err
	}
	if httpclient.IsHTML(body) {
		if bytes.Contains(body, []byte("Types of profiles available")) && t.PprofURL == "" {
			t.placeIndex(t.unknown, t.unknown.Path)
		}
		return nil, nil
	}
	for _, s := range []*source{metrics, vars} {
		if _, err := s.clean(body, t.client.Redact); err != nil {
			continue
		}
		if t.MetricsURL == "" && t.PprofURL == "" {
			clear(t.urls)
			t.single = true
		}
		t.urls[s], t.governor = t.unknown, nil
		return nil, nil
	}
	return body, nil
}

// preferGovernor switches to the governor's metrics where they are served: they
// have the collector's CPU and the live heap. Most services lack them, so it
// does not wait long.
func (t *target) preferGovernor(ctx context.Context) {
	if t.governor == nil {
		return
	}
	body, err := t.client.Do(ctx, httpclient.Request{URL: t.governor, Limit: metrics.limit, Timeout: min(t.Timeout, 2*time.Second)})
	if err == nil && bytes.Contains(body, []byte("\ngctriage_governor_")) {
		t.urls[metrics] = t.governor
	}
}

// beside resolves a flag's value, which may be only a port or a path.
func beside(base *url.URL, text string) (*url.URL, error) {
	if _, err := strconv.ParseUint(text, 10, 16); err == nil {
		text = ":" + text
	}
	switch {
	case strings.HasPrefix(text, ":"):
		text = base.Scheme + "://" + net.JoinHostPort(base.Hostname(), "") + text[1:]
	case strings.HasPrefix(text, "/"):
		text = base.Scheme + "://" + base.Host + text
	default:
		return httpclient.ParseURL(text)
	}
	u, err := httpclient.ParseURL(text)
	if err != nil {
		return nil, err
	}
	u.User, u.RawQuery = base.User, cmp.Or(u.RawQuery, withoutSteering(base).RawQuery)
	return u, nil
}

// under keeps u's query, since that may be how the server authenticates.
func under(u *url.URL, directory, name string) *url.URL {
	child := withoutSteering(u)
	child.Path, child.RawPath = path.Join("/", directory, name), ""
	return child
}

// withoutSteering drops pprof's own parameters, which the capture sets.
func withoutSteering(u *url.URL) *url.URL {
	plain := *u
	plain.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return name == "seconds" || name == "debug" || name == "gc"
	}), "&")
	return &plain
}
