package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/load"
	"github.com/gctriage/gctriage/internal/command/tune"
	"github.com/gctriage/gctriage/internal/sys/smallfile"
)

const maxLoadBody = 64 * units.MiB

// serverFlags say how tune puts a server under load.
type serverFlags struct {
	tune.Server
	body     string
	headers  []string
	requests float64
	warmup   int
}

// builtInFlags shape the load that goes to --load-url.
var builtInFlags = []string{"method", "body", "header", "concurrency", "rate"}

func (f *serverFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Ready, "ready", "", "a `URL` that answers once the server is up (default: --load-url, for a GET)")
	flags.StringVar(&f.Load.URL, "load-url", "", "send the load to this `URL`")
	flags.StringVar(&f.Command, "load", "", "send the load with this shell `command`; needs --requests")
	const requestsUsage = "the `number` of requests to measure in each run (default: enough for 2 s)"
	flags.Func("requests", requestsUsage, func(text string) (err error) {
		f.requests, err = parseRequests(text)
		return err
	})
	flags.IntVar(&f.warmup, "warmup", 0,
		"the `number` of warm-up requests (default: a quarter as many, or one more --load)")
	flags.StringVar(&f.Load.Method, "method", "", "the requests' `method` (default: GET, or POST with --body)")
	flags.StringVar(&f.body, "body", "", "the requests' body: `text`, or @FILE")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a request header, as `'Name: value'`; repeatable")
	flags.IntVar(&f.Load.Concurrency, "concurrency", 0,
		"the `number` of requests at a time (default 8; with --rate, at most 512)")
	flags.Float64Var(&f.Load.Rate, "rate", 0, "send this `number` of requests a second; latency counts from when each was due")
}

// server gives nil for a batch program.
func (f *serverFlags) server(cmd *cobra.Command) (*tune.Server, error) {
	s, given := f.Server, cmd.Flags().Changed
	for _, name := range builtInFlags {
		if given(name) && s.Load.URL == "" {
			return nil, fmt.Errorf("--%s is only for the built-in load; add --load-url, or remove it", name)
		}
	}
	if s.Ready == "" && f.body == "" && (s.Load.Method == "" || strings.EqualFold(s.Load.Method, http.MethodGet)) {
		s.Ready = s.Load.URL
	}
	loaded := s.Load.URL != "" || s.Command != ""
	switch {
	case !loaded && (s.Ready != "" || given("warmup")):
		return nil, errors.New("a server needs load; add --load-url URL, or --load 'COMMAND' with --requests")
	case !loaded:
		return nil, nil
	case s.Load.URL != "" && s.Command != "":
		return nil, errors.New("give either --load-url or --load, not both")
	case s.Ready == "":
		return nil, errors.New("tune cannot tell when the server is up; add --ready with a URL that answers a GET")
	case s.Command != "" && f.requests == 0:
		return nil, errors.New("--load needs --requests: the number of requests that the command sends")
	case s.Command == "" && max(f.requests, float64(f.warmup)) > load.MaxRequests:
		return nil, fmt.Errorf("too many requests for one run; give at most %s", units.Count(load.MaxRequests))
	case f.warmup < 0:
		return nil, errors.New("--warmup cannot be negative; give 0 for none")
	case given("concurrency") && s.Load.Concurrency == 0, given("rate") && s.Load.Rate == 0:
		return nil, errors.New("a --concurrency or --rate of 0 sends nothing; give a number above zero")
	}
	if err := load.CheckURL(s.Load.URL); err != nil && s.Command == "" {
		return nil, fmt.Errorf("--load-url is %w", err)
	}
	if err := load.CheckURL(s.Ready); err != nil {
		return nil, fmt.Errorf("--ready is %w", err)
	}
	if s.Requests = int(f.requests); given("warmup") {
		s.Warmup = &f.warmup
	}
	s.Load.Method, s.Load.Header = strings.ToUpper(s.Load.Method), http.Header{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t") || strings.ContainsAny(header, "\r\n") {
			return nil, errors.New("--header takes a name and a value; write it like 'Content-Type: application/json'")
		}
		s.Load.Header.Add(name, strings.TrimSpace(value))
	}
	s.Load.Body = []byte(f.body)
	if path, isFile := strings.CutPrefix(f.body, "@"); isFile {
		var err error
		if s.Load.Body, err = smallfile.Read(path, maxLoadBody); err != nil {
			return nil, fmt.Errorf("--body: %w; check the path after @, or use your own tool through --load", err)
		}
	}
	return &s, nil
}
