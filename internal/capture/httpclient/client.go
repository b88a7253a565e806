// Package httpclient asks users' servers for data. It sends their credentials
// to the host that they named and nowhere else, bounds each reply in size and
// time, and keeps secrets out of its errors.
package httpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	maxRedirects = 5
	maxErrorBody = 64 * units.KiB
)

// A Client is safe for concurrent use.
type Client struct {
	http    *http.Client
	header  http.Header
	secrets *strings.Replacer
}

// New makes a client for the given URLs, whose secrets it will redact.
func New(config Config, urls ...*url.URL) (*Client, error) {
	header, err := config.header()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := config.tls()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		TLSClientConfig:    tlsConfig,
		ForceAttemptHTTP2:  true,
		DisableCompression: !config.Compress,
	}
	return &Client{
		http:    &http.Client{Transport: transport, CheckRedirect: stayOnHost},
		header:  header,
		secrets: secretsOf(header, urls),
	}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A Request is a GET, or the POST of Form where that is set.
type Request struct {
	URL  *url.URL
	Form url.Values
	// Limit caps the reply, after any decompression.
	Limit units.Bytes
	// Timeout covers the whole exchange.
	Timeout time.Duration
}

// Do returns the body of a successful reply. Its error is an *Error. Where the
// body broke off or passed the limit, what came is returned with the error.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	request, err := c.request(ctx, r)
	if err != nil {
		return nil, c.transportError(ctx, r, err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.transportError(ctx, r, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		// The status is the news, whether or not the body arrives.
		body, _ := io.ReadAll(io.LimitReader(response.Body, int64(maxErrorBody)))
		return nil, c.statusError(response, body)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, int64(r.Limit)))
	if err != nil {
		return body, c.transportError(ctx, r, err)
	}
	return body, nil
}

// request copies the Host header to where net/http looks for it.
func (c *Client) request(ctx context.Context, r Request) (*http.Request, error) {
	method, body := http.MethodGet, io.Reader(nil)
	if r.Form != nil {
		method, body = http.MethodPost, strings.NewReader(r.Form.Encode())
	}
	request, err := http.NewRequestWithContext(ctx, method, r.URL.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	request.Host = c.header.Get("Host")
	if r.Form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request, nil
}

// stayOnHost counts another port as another host, because it is another
// server. The one exception is the usual step from http to https.
func stayOnHost(next *http.Request, via []*http.Request) error {
	from, to := via[len(via)-1].URL, next.URL
	same := from.Scheme == to.Scheme && port(from) == port(to)
	upgrade := from.Scheme == "http" && to.Scheme == "https" && port(from) == "80" && port(to) == "443"
	switch {
	case !strings.EqualFold(from.Hostname(), to.Hostname()) || !same && !upgrade:
		return &Error{Kind: Redirected, cause: fmt.Sprintf(
			"it redirects to another host, %s://%s, which is not followed; give that address if you trust it, or credentials if it is a login", to.Scheme, to.Host)}
	case len(via) > maxRedirects:
		return &Error{Kind: Redirected, cause: "it redirects in a loop; give the final address"}
	}
	if to.User == nil {
		to.User = from.User
	}
	next.Header.Del("Referer") // it would carry the query
	return nil
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// KindOf returns the kind of a failed exchange; 0 for any other error.
func KindOf(err error) Kind {
	if failed := (*Error)(nil); errors.As(err, &failed) {
		return failed.Kind
	}
	return 0
}
