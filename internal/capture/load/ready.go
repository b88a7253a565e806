package load

import (
	"cmp"
	"context"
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

// IsReady asks for a URL once.
func IsReady(ctx context.Context, url string) bool {
	d, err := New(Spec{URL: url, Timeout: probeTimeout})
	if err != nil {
		return false
	}
	defer d.Close()
	return d.request(ctx) == nil
}
