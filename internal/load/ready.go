package load

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"time"
)

const (
	readyInterval = 10 * time.Millisecond
	probeTimeout  = 2 * time.Second
)

// WaitReady asks for a URL until it answers with a status below 400. If ctx is
// done first, the error is that of the last try.
func WaitReady(ctx context.Context, url string) error {
	d, err := New(Spec{URL: url, Timeout: probeTimeout})
	if err != nil {
		return err
	}
	defer d.Close()
	var last error
	for {
		err := d.request(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return cmp.Or(last, err)
		}
		last = err
		select {
		case <-ctx.Done():
			return last
		case <-time.After(readyInterval):
		}
	}
}

// Listening reports whether anything accepts connections at a URL's address.
func Listening(ctx context.Context, raw string) bool {
	u, err := url.Parse(raw)
	if err != nil {
		return false
	}
	dialer := net.Dialer{Timeout: probeTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return false
	}
	conn.Close()
	return true
}
