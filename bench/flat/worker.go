//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/flat"
)

// A worker is a process that holds one store, and measures what it is asked to.
// Its heap and its collector are that store's alone.
type worker struct {
	contender
	store   store
	records int
	seed    uint64
}

// figures are a step's results, by name.
type figures map[string]float64

func serve(c contender, records int) error {
	s, err := c.open(records)
	if err != nil {
		return err
	}
	w := &worker{contender: c, store: s, records: records}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var step string
		if err := in.Decode(&step); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		result, err := w.do(step)
		if err != nil {
			return err
		}
		if err := out.Encode(result); err != nil {
			return err
		}
	}
}

func (w *worker) do(step string) (figures, error) {
	const sample = 300_000
	switch step {
	case "load":
		return w.load(), nil
	case "memory":
		return w.memory()
	case "get":
		return w.run(1, sample, w.getText), nil
	case "numbers":
		return w.run(1, sample, w.getNumbers), nil
	case "get2":
		return w.run(2, sample, w.getText), nil
	case "rewrite":
		// The maps have nothing to compact, so more writes would show nothing.
		if w.shares {
			return nil, nil
		}
		return w.run(1, w.records, w.put), nil
	case "put":
		return w.run(1, 2*sample, w.put), nil
	case "put2":
		return w.run(2, sample, w.put), nil
	case "slowest":
		return w.slowest(), nil
	case "end":
		return w.end()
	}
	return nil, fmt.Errorf("unknown step %q", step)
}

const letters = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// payloadBytes is the mean size of a key and its player's fields.
const payloadBytes = 8 + 3*8 + 17 + 10

// makePlayer returns a player with a name of 14 to 20 bytes and a guild of 10.
func makePlayer(id int64, random uint32) player {
	return player{id, int64(random), 1, letters[random&31:][:14+random>>10%7], letters[random>>5&31:][:10]}
}

func (w *worker) load() figures {
	var slowest time.Duration
	buf := new(buffers)
	for id := range int64(w.records) {
		p := makePlayer(id, uint32(id)*2654435761)
		if w.shares {
			p.Name, p.Guild = strings.Clone(p.Name), strings.Clone(p.Guild)
		}
		start := time.Now()
		w.store.put(p, buf)
		slowest = max(slowest, time.Since(start))
	}
	debug.FreeOSMemory()
	return figures{"slowest ms": slowest.Seconds() * 1e3}
}

// An operation works on one record. It returns something that it read, so that
// the reading cannot be left out.
type operation func(id int64, random uint32, buf *buffers) int

func (w *worker) getText(id int64, _ uint32, buf *buffers) int {
	if p, ok := w.store.get(id, buf); ok {
		return int(p.Gold) + int(p.Name[0]) + int(p.Guild[0])
	}
	return 0
}

func (w *worker) getNumbers(id int64, _ uint32, buf *buffers) int {
	p, _ := w.store.get(id, buf)
	return int(p.Gold)
}

// put replaces both strings with ready-made ones, so the maps allocate nothing.
func (w *worker) put(id int64, random uint32, buf *buffers) int {
	w.store.put(makePlayer(id, random), buf)
	return 0
}

var sink atomic.Int64

// run does op on count random records in each goroutine.
func (w *worker) run(goroutines, count int, op operation) figures {
	var before, after runtime.MemStats
	var wg sync.WaitGroup
	runtime.ReadMemStats(&before)
	start, cpu := time.Now(), processCPU()
	for range goroutines {
		w.seed++
		r := rand.NewPCG(w.seed, 0)
		wg.Go(func() {
			buf, sum := &buffers{value: make([]byte, 0, 128)}, 0
			for range count {
				n := r.Uint64()
				sum += op(int64(n>>32*uint64(w.records)>>32), uint32(n), buf)
			}
			sink.Add(int64(sum))
		})
	}
	wg.Wait()
	wall, cpu, ops := time.Since(start), processCPU()-cpu, float64(goroutines*count)
	runtime.ReadMemStats(&after)
	return figures{"cpu ns": float64(cpu) / ops, "wall ns": float64(wall) / ops, "allocs": float64(after.Mallocs-before.Mallocs) / ops}
}

func (w *worker) slowest() figures {
	var slowest time.Duration
	w.run(1, 500_000, func(id int64, random uint32, buf *buffers) int {
		start := time.Now()
		w.put(id, random, buf)
		slowest = max(slowest, time.Since(start))
		return 0
	})
	return figures{"slowest ms": slowest.Seconds() * 1e3}
}

// memory measures one forced collection, and what is left after it.
func (w *worker) memory() (figures, error) {
	cpu := processCPU()
	runtime.GC()
	cpu = processCPU() - cpu
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	rss, err := residentMiB()
	return figures{"gc ms": cpu.Seconds() * 1e3, "objects": float64(stats.HeapObjects), "rss MiB": rss}, err
}

// end measures what the rewrites have left.
func (w *worker) end() (figures, error) {
	const sample = 200_000
	lost := 0
	w.run(1, sample, func(id int64, _ uint32, buf *buffers) int {
		if p, ok := w.store.get(id, buf); !ok || p.ID != id {
			lost++
		}
		return 0
	})
	f := figures{"lost %": 100 * float64(lost) / sample}
	if w.shares {
		return f, nil
	}
	debug.FreeOSMemory()
	rss, err := residentMiB()
	f["rss MiB"], f["rss / payload"] = rss, rss*(1<<20)/float64(w.records*payloadBytes)
	if table, ok := w.store.(interface{ Stats() flat.Stats }); ok {
		stats := table.Stats()
		f["total / live"] = float64(stats.TotalBytes) / float64(stats.LiveBytes)
	}
	return f, err
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	// It fails only for invalid arguments.
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func residentMiB() (float64, error) {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var size, pages int
	_, err = fmt.Sscan(string(statm), &size, &pages)
	return float64(pages*os.Getpagesize()) / (1 << 20), err
}
