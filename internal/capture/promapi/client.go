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

	"github.com/tidwall/gjson"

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

// ErrTooBig means that a query passed a limit of the server's, on samples, series, length
// or time, or our own on the size of a reply. A narrower one may work.
var ErrTooBig = errors.New("the query is over one of the server's limits")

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
	return rowsOf(c.ask(ctx, "query", form))
}

// Range evaluates a query at each step from start to end.
func (c *Client) Range(ctx context.Context, query string, start, end time.Time, step time.Duration) ([]Series, error) {
	return rowsOf(c.ask(ctx, "query_range", url.Values{
		"query": {query}, "start": {Timestamp(start)}, "end": {Timestamp(end)},
		"step":    {strconv.FormatFloat(step.Seconds(), 'f', -1, 64)},
		"nocache": {"1"}, // or VictoriaMetrics moves the steps, and loses the last
	}))
}

// LabelValues lists a label's values in all series. It comes from the index, so limits on series do not apply.
func (c *Client) LabelValues(ctx context.Context, label string, start, end time.Time) (values []string, err error) {
	data, err := c.ask(ctx, "label/"+url.PathEscape(label)+"/values", url.Values{
		"start": {Timestamp(start)}, "end": {Timestamp(end)},
	})
	for _, value := range data.Array() {
		values = append(values, value.Str)
	}
	return values, err
}

// ask gives a reply's data. It asks again, with growing pauses, while the server's failure may pass.
func (c *Client) ask(ctx context.Context, path string, form url.Values) (none gjson.Result, _ error) {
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
		case tooBig(failed, request.Form != nil):
			return none, fmt.Errorf("%w (%s)", ErrTooBig, describe(failed))
		case !passing(failed):
			return none, explain(failed)
		case attempt == maxAttempts:
			return none, fmt.Errorf("%s, %d times in a row; try again later, or ask for less with --match or --window",
				describe(failed), attempt)
		}
		pause := max(firstPause<<(attempt-1), failed.RetryAfter)
		if waited += pause; waited > patience {
			return none, fmt.Errorf("%s; try again in %s", describe(failed), units.Seconds(pause.Seconds()))
		}
		if !c.wait(ctx, pause) {
			return none, ctx.Err()
		}
	}
}

// read decodes a successful exchange, which may still hold the API's own error.
func (c *Client) read(body []byte) (none gjson.Result, _ error) {
	if httpclient.IsHTML(body) {
		return none, errors.New("it answered with an HTML page; check the path prefix, and give credentials if " +
			"that is a login page")
	}
	reply, err := decode(body)
	if err != nil {
		return none, err
	}
	if reply.status != "success" {
		kind := ErrRejected
		if overLimit.MatchString(reply.failure) {
			kind = ErrTooBig
		}
		return none, fmt.Errorf("%w (%s)", kind, httpclient.Excerpt(c.http.Redact(reply.failure)))
	}
	for _, warning := range reply.warnings {
		warning = httpclient.Excerpt(c.http.Redact(warning))
		if len(c.Warnings) < maxWarnings && !slices.Contains(c.Warnings, warning) {
			c.Warnings = append(c.Warnings, warning)
		}
	}
	return reply.data, nil
}

// overLimit matches the wording of Prometheus, Thanos, Mimir and VictoriaMetrics.
var overLimit = regexp.MustCompile(`(?i)too many samples|(samples?|series|chunks?) limit|aggregated chunks size|` +
	`max(imum)?[-_ ]?(number of )?(unique ?)?(time)?(samples|series|chunks)|err-mimir-max-|` +
	`matching timeseries exceeds|too long query|not enough memory for processing|` +
	`query timed out|timeout exceeded|maxQueryDuration|context deadline exceeded`)

// tooBig also takes a gateway's word: that the query was too long or too slow, or may not be posted.
func tooBig(failed *httpclient.Error, posted bool) bool {
	switch failed.Status {
	case http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong, http.StatusGatewayTimeout:
		return true
	case http.StatusMethodNotAllowed:
		return posted
	}
	return failed.Kind == httpclient.TooLarge || overLimit.MatchString(failed.Body)
}

// passing reports whether the same request may work a little later.
func passing(failed *httpclient.Error) bool {
	switch failed.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return true
	}
	return failed.Kind == httpclient.Broken
}

// explain gives ErrRejected with the server's own words, or a message with the next step.
func explain(failed *httpclient.Error) error {
	switch {
	case failed.Kind == httpclient.NotFound:
		return fmt.Errorf("%w: there is no Prometheus API here; add its path prefix to the URL, such as /prometheus",
			failed)
	case failed.Kind == httpclient.Denied && strings.Contains(failed.Body, "no org id"):
		return errors.New("401 Unauthorized: the server wants a tenant; give --tenant")
	case failed.Status == http.StatusBadRequest, failed.Status == http.StatusUnprocessableEntity,
		failed.Status == http.StatusInternalServerError:
		return fmt.Errorf("%w (%s)", ErrRejected, describe(failed))
	}
	return errors.New(describe(failed))
}

// VictoriaMetrics puts the query, and each part of it that failed, before the reason.
var echoedQuery = regexp.MustCompile(`(?s)^error when executing query=.*["\])]: `)

// describe prefers the API's own message to the JSON around it.
func describe(failed *httpclient.Error) string {
	if reply, err := decode([]byte(failed.Body)); err == nil && reply.failure != "" {
		reason := echoedQuery.ReplaceAllString(reply.failure, "")
		return fmt.Sprintf("%d %s: %s", failed.Status, http.StatusText(failed.Status), httpclient.Excerpt(reason))
	}
	return failed.Error()
}
