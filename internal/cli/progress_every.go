package cli

import (
	"context"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/wait"
)

// everySecond calls show each second, first after one, so that quick work shows no
// progress. stop waits for the last call.
func everySecond(show func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		for wait.For(ctx, time.Second) {
			show()
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}
