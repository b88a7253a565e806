// Package promapi queries the HTTP API that Prometheus, Thanos, Mimir and
// VictoriaMetrics share, and quotes what goes into the queries.
package promapi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

const (
	maxReply = 256 * units.MiB
	// maxGet is under the 8 KiB request line that common proxies allow. Longer
	// queries are posted, which read-only gateways may refuse.
	maxGet      = 7000
	maxAttempts = 5
	firstPause  = 500 * time.Millisecond
	// patience bounds all the waiting for one query.
	patience    = 30 * time.Second
	maxWarnings = 10
)

// ErrTooBig means that a query passed the server's limit on samples or series,
// or our own on the size of a reply. A narrower one may work.
var ErrTooBig = errors.New("the query passes the server's sample limit")

// ErrRejected means that the server could not parse or evaluate a query.
var ErrRejected = errors.New("the server rejected a query")

// A Client asks one server, one query at a time.
type Client struct {
	// Name is the server's URL without secrets.
	Name string
	// Warnings are the server's own, as for a partial response; each once.
	Warnings []string

	http    *httpclient.Client
	base    *url.URL
	timeout time.Duration
	wait    func(context.Context, time.Duration) error
}

// New takes the server's base URL, with any path prefix.
func New(address string, config httpclient.Config, timeout time.Duration) (*Client, error) {
	base, err := httpclient.ParseURL(address)
	if err != nil {
		return nil, err
	}
	config.Compress = true
	client, err := httpclient.New(config, base)
	if err != nil {
		return nil, err
	}
	base.Path, base.RawPath = pastedEnding.ReplaceAllString(base.Path, ""), ""
	return &Client{Name: httpclient.Public(base), http: client, base: base, timeout: timeout, wait: wait}, nil
}

var pastedEnding = regexp.MustCompile(`(/api/v1(/query|/query_range)?|/graph)?/*$`)

// Close drops idle connections.
func (c *Client) Close() { c.http.Close() }

// Instant evaluates a query at one time; the zero time is the server's now.
func (c *Client) Instant(ctx context.Context, query string, at time.Time) ([]Series, error) {
	form := url.Values{"query": {query}}
	if !at.IsZero() {
		form.Set("time", Timestamp(at))
	}
	return c.query(ctx, "query", form)
}

// Range evaluates a query at each step from start to end.
func (c *Client) Range(ctx context.Context, query string, start, end time.Time, step time.Duration) ([]Series, error) {
	return c.query(ctx, "query_range", url.Values{
		"query": {query}, "start": {Timestamp(start)}, "end": {Timestamp(end)},
		"step": {strconv.FormatFloat(step.Seconds(), 'f', -1, 64)},
	})
}

func (c *Client) query(ctx context.Context, path string, form url.Values) ([]Series, error) {
	request := httpclient.Request{URL: c.base.JoinPath("api", "v1", path), Limit: maxReply, Timeout: c.timeout}
	if encoded := form.Encode(); len(encoded) > maxGet {
		request.Form = form
	} else {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+encoded, "&")
	}
	for attempt, waited := 1, time.Duration(0); ; attempt++ {
		var rows []Series
		err := c.http.Stream(ctx, request, func(body io.Reader) (err error) {
			rows, err = c.read(bufio.NewReader(body))
			return err
		})
		var failed *httpclient.Error
		switch {
		case !errors.As(err, &failed):
			return rows, err
		case !passing(failed):
			return nil, explain(failed)
		case attempt == maxAttempts:
			return nil, fmt.Errorf("%s, %d times in a row; try again later, or ask for less with --match or --window", describe(failed), attempt)
		}
		pause := max(firstPause<<(attempt-1), failed.RetryAfter)
		if waited += pause; waited > patience {
			return nil, fmt.Errorf("%s; try again in %s", describe(failed), units.Seconds(pause.Seconds()))
		}
		if err := c.wait(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *Client) read(body *bufio.Reader) ([]Series, error) {
	// A reply shorter than this is for decode to judge.
	if head, _ := body.Peek(64); httpclient.IsHTML(head) {
		return nil, errors.New("it answered with an HTML page; check the path prefix, and give credentials if that is a login")
	}
	reply, err := decode(body)
	if err != nil {
		return nil, err
	}
	// Reading to the end lets the connection be used again.
	if _, err := body.WriteTo(io.Discard); err != nil {
		return nil, err
	}
	if reply.status != "success" {
		return nil, refusal(c.http.Redact(reply.failure))
	}
	if reply.partial {
		reply.warnings = append(reply.warnings, "partial response")
	}
	for _, warning := range reply.warnings {
		warning = httpclient.Excerpt(c.http.Redact(warning))
		if len(c.Warnings) < maxWarnings && !slices.Contains(c.Warnings, warning) {
			c.Warnings = append(c.Warnings, warning)
		}
	}
	return reply.rows, nil
}

// sampleLimit matches the wording of Prometheus, Thanos, Mimir and VictoriaMetrics.
var sampleLimit = regexp.MustCompile(`(?i)too many samples|(samples?|series|chunks?) limit|max(imum)?[-_ ]?(number of )?(unique ?)?(time)?(samples|series|chunks)|aggregated chunks size`)

// passing reports whether the same request may work a little later.
func passing(failed *httpclient.Error) bool {
	switch failed.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return !sampleLimit.MatchString(failed.Body)
	}
	return failed.Kind == httpclient.Broken
}

func explain(failed *httpclient.Error) error {
	switch {
	case failed.Kind == httpclient.TooLarge:
		return fmt.Errorf("%w (%w)", ErrTooBig, failed)
	case failed.Kind == httpclient.NotFound:
		return fmt.Errorf("%w: there is no Prometheus API here; add its path prefix to the URL, such as /prometheus", failed)
	case failed.Kind == httpclient.Denied && strings.Contains(failed.Body, "no org id"):
		return errors.New("401 Unauthorized: the server wants a tenant; give --tenant")
	case failed.Status == http.StatusBadRequest, failed.Status == http.StatusUnprocessableEntity, sampleLimit.MatchString(failed.Body):
		if reply, err := decode(strings.NewReader(failed.Body)); err == nil {
			return refusal(reply.failure)
		}
		return refusal(failed.Body)
	}
	return errors.New(describe(failed))
}

func refusal(message string) error {
	kind := ErrRejected
	if sampleLimit.MatchString(message) {
		kind = ErrTooBig
	}
	return fmt.Errorf("%w (%s)", kind, httpclient.Excerpt(message))
}

// describe prefers the API's own message to the JSON around it.
func describe(failed *httpclient.Error) string {
	if reply, err := decode(strings.NewReader(failed.Body)); err == nil && reply.failure != "" {
		return fmt.Sprintf("%d %s: %s", failed.Status, http.StatusText(failed.Status), httpclient.Excerpt(reply.failure))
	}
	return failed.Error()
}

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
