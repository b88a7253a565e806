//go:build linux

package main

import (
	"math/rand"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
)

var signals, longestGap, rounds atomic.Int64

type status struct {
	Signals, Grown int64
	LongestGap     time.Duration
}

func newStatus(grown int64) status {
	return status{signals.Load(), grown, time.Duration(longestGap.Swap(0))}
}

// countSignals counts the real-time signals that neither Go nor the C library uses.
func countSignals() {
	received := make(chan os.Signal, 64)
	for number := 40; number < 56; number++ {
		signal.Notify(received, syscall.Signal(number))
	}
	go func() {
		for range received {
			signals.Add(1)
		}
	}()
}

// startLoad changes which objects are live, but not their total size.
func startLoad() {
	start := make(chan struct{})
	plant("goroutine", "main.compute", "", func() {
		started := make(chan struct{})
		go compute(started, start)
		<-started
	})
	go tick()
	for i := 0; i < 4; i++ {
		go handle(rand.New(rand.NewSource(int64(i))), start)
	}
	collect()
	// Low, so that many readings fall within a collection.
	debug.SetGCPercent(10)
	close(start)
}

// compute never calls or waits, so it is found running or preempted, with its pointer perhaps only in a register.
//
//go:noinline
func compute(started, start chan struct{}) {
	data := newBuffer(2560 << 10)
	close(started)
	<-start
	for rounds.Add(1) > 0 { // the compiler drops the stores of a loop that cannot end
		for i := range data {
			data[i]++
		}
	}
}

// handle points into the planted holders from its stack, as a request would.
func handle(random *rand.Rand, start chan struct{}) {
	<-start
	entries := 0
	if server != nil {
		server.mu.Lock()
		entries = len(server.cache)
		server.mu.Unlock()
	}
	for link, member := chain, ring; ; time.Sleep(time.Millisecond) {
		for i := 0; i < 100; i++ {
			newBuffer(512)
			if entries > 0 {
				server.put(random.Intn(entries))
			}
			if link != nil {
				link = link.next
			}
			if member != nil {
				member = member.next
			}
		}
	}
}

// tick measures a stop as the program's own threads see it.
func tick() {
	runtime.LockOSThread()
	pause := syscall.NsecToTimespec(int64(time.Millisecond))
	for last := time.Now(); ; {
		_ = syscall.Nanosleep(&pause, nil) // a shorter sleep does no harm
		now := time.Now()
		if gap := int64(now.Sub(last)); gap > longestGap.Load() {
			longestGap.Store(gap)
		}
		last = now
	}
}
