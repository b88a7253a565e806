// Package wait sleeps in a way that can be interrupted.
package wait

import (
	"context"
	"time"
)

// For reports whether the whole time passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
