// Package promapi queries the HTTP API that Prometheus, Thanos, Mimir and
// VictoriaMetrics share, and quotes what goes into the queries.
package promapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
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
	wait    func(context.Context, time.Duration) bool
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
	return &Client{Name: httpclient.Public(base), http: client, base: base, timeout: timeout, wait: wait.For}, nil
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

// query asks again, with growing pauses, while the server's failure may pass.
func (c *Client) query(ctx context.Context, path string, form url.Values) ([]Series, error) {
	request := httpclient.Request{URL: c.base.JoinPath("api", "v1", path), Limit: maxReply, Timeout: c.timeout}
	if encoded := form.Encode(); len(encoded) > maxGet {
		request.Form = form
	} else {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+encoded, "&")
	}
	for attempt, waited := 1, time.Duration(0); ; attempt++ {
		body, err := c.http.Do(ctx, request)
		var failed *httpclient.Error
		switch {
		case !errors.As(err, &failed):
			return c.read(body)
		case !passing(failed):
			return nil, explain(failed)
		case attempt == maxAttempts:
			return nil, fmt.Errorf("%s, %d times in a row; try again later, or ask for less with --match or --window", describe(failed), attempt)
		}
		pause := max(firstPause<<(attempt-1), failed.RetryAfter)
		if waited += pause; waited > patience {
			return nil, fmt.Errorf("%s; try again in %s", describe(failed), units.Seconds(pause.Seconds()))
		}
		if !c.wait(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

// read decodes a successful exchange, which may still hold the API's own error.
func (c *Client) read(body []byte) ([]Series, error) {
	if httpclient.IsHTML(body) {
		return nil, errors.New("it answered with an HTML page; check the path prefix, and give credentials if that is a login")
	}
	reply, err := decode(body)
	if err != nil {
		return nil, err
	}
	if reply.Status != "success" {
		return nil, refusal(c.http.Redact(reply.Error))
	}
	if reply.IsPartial {
		reply.Warnings = append(reply.Warnings, "partial response")
	}
	for _, warning := range reply.Warnings {
		warning = httpclient.Excerpt(c.http.Redact(warning))
		if len(c.Warnings) < maxWarnings && !slices.Contains(c.Warnings, warning) {
			c.Warnings = append(c.Warnings, warning)
		}
	}
	return reply.rows()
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

// explain sorts a failure into ErrTooBig, ErrRejected or a message with the next step.
func explain(failed *httpclient.Error) error {
	switch {
	case failed.Kind == httpclient.TooLarge:
		return fmt.Errorf("%w (%w)", ErrTooBig, failed)
	case failed.Kind == httpclient.NotFound:
		return fmt.Errorf("%w: there is no Prometheus API here; add its path prefix to the URL, such as /prometheus", failed)
	case failed.Kind == httpclient.Denied && strings.Contains(failed.Body, "no org id"):
		return errors.New("401 Unauthorized: the server wants a tenant; give --tenant")
	case failed.Status == http.StatusBadRequest, failed.Status == http.StatusUnprocessableEntity, sampleLimit.MatchString(failed.Body):
		if reply, err := decode([]byte(failed.Body)); err == nil {
			return refusal(reply.Error)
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
	if reply, err := decode([]byte(failed.Body)); err == nil && reply.Error != "" {
		return fmt.Sprintf("%d %s: %s", failed.Status, http.StatusText(failed.Status), httpclient.Excerpt(reply.Error))
	}
	return failed.Error()
}
