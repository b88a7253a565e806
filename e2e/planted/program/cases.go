//go:build linux

package main

import (
	"runtime"
	"sync"
	"time"
	"unsafe"
)

//nolint:unused // Only the collector and gctriage read them.
var (
	callback       func() int
	headers        [][]byte
	names          []string
	samples        []int64
	sessions       map[int64]leaf
	queue          chan *job
	pool           sync.Pool
	reader, writer *owner
	file           *job
	table          *slots
	dropped        *job
)

type job struct {
	next *job
	data []byte
}

//go:noinline
func newJob(size int) *job { return &job{data: newBuffer(size)} }

type owner struct{ job *job }

// slots is too large for the compiler to write out its pointer mask.
type slots [1 << 16]struct {
	address uintptr
	leaf    *leaf
	count   int
}

// plantCases gives each holder another size, which tells them apart where they have no names.
func plantCases() {
	plantCache(25_000)
	plantEvents(50_000)
	plant("global", "main.callback", "", func() {
		held := newJob(3 << 20)
		callback = func() int { return len(held.data) }
	})
	plant("shared", "", "", func() {
		both := newJob(7 << 20)
		reader, writer = &owner{both}, &owner{both}
	})
	// The collector scans this object as a root, but it is the variable that holds it.
	plant("global", "main.file", "", func() { file = newJob(2 << 20) })
	plant("runtime", "finalizers", "", func() {
		held := newJob(5 << 20)
		runtime.SetFinalizer(file, func(j *job) { j.next = held })
	})
	plant("global", "main.table", "", func() {
		table = new(slots)
		for i := range table {
			table[i].leaf = new(leaf)
		}
	})
	plantWaste()
	plantWaiting()
	plantInC()
	plantChain(1_000_000) // last, since it slows every collection
}

func plantWaste() {
	plant("global", "main.headers", "pinned-buffer", func() {
		for i := 0; i < 224; i++ {
			headers = append(headers, newBuffer(64 << 10)[1024:1056])
		}
	})
	plant("global", "main.names", "pinned-buffer", func() {
		for i := 0; i < 208; i++ {
			names = append(names, string(newBuffer(64 << 10))[:32])
		}
	})
	plant("global", "main.samples", "unused-capacity", func() { samples = make([]int64, 100, 2_400_000) })
	plant("global", "main.sessions", "sparse-map", func() {
		sessions = map[int64]leaf{}
		for i := int64(0); i < 300_000; i++ {
			sessions[i] = leaf{}
		}
		for i := int64(10); i < 300_000; i++ {
			delete(sessions, i)
		}
	})
	plant("global", "main.queue", "full-channel", func() {
		queue = make(chan *job, 1536)
		for len(queue) < cap(queue) {
			queue <- newJob(8 << 10)
		}
	})
}

func plantWaiting() {
	// Each holds enough that the runtime's record of a goroutine is well under 1% of it.
	plant("goroutine", "main.waitForReply", "parked-goroutines", func() {
		never := make(chan int)
		for i := 0; i < 108; i++ {
			started := make(chan struct{})
			go waitForReply(started, never)
			<-started
		}
	})
	plant("runtime", "timers", "timers", func() {
		for i := 0; i < 1280; i++ {
			held := newJob(16 << 10)
			time.AfterFunc(24*time.Hour, func() { queue <- held })
		}
	})
}

//go:noinline
func waitForReply(started chan struct{}, reply chan int) {
	request := newJob(160 << 10)
	close(started)
	request.data[<-reply]++
}

// plantPool must come last: a pool's items outlive only one collection.
func plantPool() {
	plant("global", "main.pool", "oversized-pool", func() {
		for i := 0; i < 480; i++ {
			pool.Put(newJob(64 << 10))
		}
	})
	// The collection set them all aside. A pool in use has newer items too.
	var taken [64]any
	for i := range taken {
		taken[i] = pool.Get()
	}
	for _, item := range taken {
		pool.Put(item)
	}
}

// plantGarbage leaves dead objects that point at each other, and numbers that look like pointers to them.
func plantGarbage() {
	for i := 0; i < 2000; i++ {
		dropped = &job{dropped, newBuffer(4 << 10)}
		if table != nil {
			table[i*32].address = uintptr(unsafe.Pointer(dropped))
		}
	}
	dropped = nil
	bytes, _ := allocated()
	truth.Garbage = bytes - truth.Live
}
