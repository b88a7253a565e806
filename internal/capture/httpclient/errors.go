package httpclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
)

// Kind is how a request failed.
type Kind int

// The kinds of failure.
const (
	Unreachable Kind = iota + 1 // no connection, or no TLS session
	Broken                      // the connection ended early
	TimedOut
	Interrupted // the caller's context ended
	Redirected
	TooLarge
	Denied   // 401 or 403
	NotFound // 404
	Refused  // any other status but 200
)

// An Error gives the cause and the next step in one line. It leaves naming the
// URL to the caller, and holds no secret.
type Error struct {
	Kind Kind
	// Status, Body and RetryAfter are set where the server answered.
	Status     int
	Body       string
	RetryAfter time.Duration

	cause string
}

func (e *Error) Error() string { return e.cause }

// statusError explains a reply that is not 200. The body is redacted first, since
// servers echo requests.
func (c *Client) statusError(response *http.Response, body []byte) *Error {
	e := &Error{
		Kind:       Refused,
		Status:     response.StatusCode,
		Body:       c.Redact(string(body)),
		RetryAfter: retryAfter(response.Header.Get("Retry-After")),
		cause:      strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))),
	}
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		e.Kind = Denied
		if response.Request.Header.Get("Authorization") != "" {
			e.cause += ": the server rejected the credentials; check them"
		} else {
			e.cause += ": the server wants credentials; give --bearer-token-file, --basic-auth or --header"
		}
	case http.StatusNotFound:
		e.Kind = NotFound
	default:
		if strings.Contains(e.Body, "HTTP request to an HTTPS server") {
			e.Kind, e.cause = Unreachable, "the server speaks TLS; begin the URL with https://"
		} else if line := Excerpt(e.Body); line != "" && !IsHTML(body) {
			e.cause += ": " + line
		}
	}
	return e
}

// retryAfter reads either form of the header: seconds, or a date.
func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

// transportError explains a request that got no whole reply. Some causes have no type
// of their own in net/http, and go by their text.
func (c *Client) transportError(ctx context.Context, r Request, err error) *Error {
	if wrapped := (*url.Error)(nil); errors.As(err, &wrapped) {
		err = wrapped.Err // the wrapper quotes the URL
	}
	var (
		own       *Error
		dns       *net.DNSError
		authority x509.UnknownAuthorityError
		verify    *tls.CertificateVerificationError
		operation *net.OpError
		cause     string
	)
	kind := Unreachable
	switch text := err.Error(); {
	case errors.As(err, &own):
		kind, cause = own.Kind, own.cause
	case errors.As(err, new(*http.MaxBytesError)):
		kind, cause = TooLarge, fmt.Sprintf("the reply is larger than the cap of %v", r.Limit)
	case errors.Is(ctx.Err(), context.Canceled):
		kind, cause = Interrupted, "interrupted"
	case ctx.Err() != nil:
		kind, cause = TimedOut, fmt.Sprintf("timed out after %s; allow more with --http-timeout", units.Seconds(r.Timeout.Seconds()))
	case errors.As(err, &dns):
		cause = "the host name does not resolve; check its spelling"
	case errors.As(err, &authority):
		cause = "its TLS certificate is signed by an unknown authority; give that authority's with --ca-file"
	case errors.As(err, &verify):
		cause = fmt.Sprintf("its TLS certificate is not valid (%v); check the host name and --ca-file", verify.Err)
	case errors.Is(err, http.ErrSchemeMismatch):
		cause = "the server does not speak TLS; begin the URL with http://"
	case strings.Contains(text, "remote error: tls:"):
		cause = fmt.Sprintf("the server ended the TLS handshake (%s); give a client certificate that it accepts with --cert-file and --key-file", text[strings.LastIndex(text, "tls:"):])
	case errors.As(err, &operation) && operation.Op == "dial" && strings.Contains(text, "refused"):
		cause = "connection refused; check that the service is running, and listens on that port"
	case errors.As(err, &operation) && operation.Op == "dial":
		cause = fmt.Sprintf("cannot connect (%v); check the address", operation.Err)
	case strings.Contains(text, "malformed HTTP"):
		cause = "the server does not speak HTTP; check the port"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &operation):
		kind, cause = Broken, "the server closed the connection before its reply was complete"
	default:
		kind, cause = Broken, Excerpt(c.Redact(text))
	}
	return &Error{Kind: kind, cause: cause}
}

// Excerpt is the start of a server's text, on one line.
func Excerpt(text string) string { return safetext.Clip(strings.Join(strings.Fields(text), " "), 200) }

// IsHTML reports whether a reply is a web page, as a login form or a server's
// catch-all route would be.
func IsHTML(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("<"))
}
