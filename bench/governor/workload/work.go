//go:build linux

package main

import (
	"cmp"
	"context"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/bench/governor/trial"
	"github.com/gctriage/gctriage/governor"
)

const (
	workers = 2
	// A run is cut into steps, at each of which the live heap is resized.
	steps = 400

	// A record is a chain of nodes, each with a body, 4 KiB in all. The more
	// nodes, the dearer it is to mark.
	recordSize   = 4 << 10
	nodeSize     = 64
	scratchNodes = 16
	// Each request builds a record. One in keepEvery stores it in place of an
	// old one, and the rest drop it.
	keepEvery = 8
)

type node struct {
	next, peer *node
	body       []uint64
	fields     [3]uint64
}

func run(s trial.Scenario, gated bool) {
	var group sync.WaitGroup
	for id := range workers {
		w := worker{random: rand.New(rand.NewPCG(uint64(id), 1)), nodes: cmp.Or(s.Nodes, trial.UsualNodes)}
		group.Go(func() {
			for step := range steps {
				if gated {
					waitAtGate()
				}
				progress := float64(step) / (steps - 1)
				w.resize(int(s.LiveMiB(progress)*(1<<20)) / workers / recordSize)
				if id == 0 && s.NonGoMiB != nil {
					w.mapUpTo(int(s.NonGoMiB(progress)) << 20)
				}
				for request := range s.WorkMiB << 20 / recordSize / workers / steps {
					if request%keepEvery == 0 {
						w.records[w.random.IntN(len(w.records))] = w.build(w.nodes)
					} else {
						w.scratch = w.build(scratchNodes)
					}
				}
			}
		})
	}
	group.Wait()
}

// waitAtGate slows a worker down but does not stop it, since only more work
// shrinks this program's heap.
func waitAtGate() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = governor.Wait(ctx) // the step is due either way
}

type worker struct {
	random  *rand.Rand
	nodes   int // in a kept record
	scratch *node
	records []*node
	mapped  int
}

func (w *worker) build(nodes int) *node {
	var head *node
	for range nodes {
		n := &node{next: head, peer: head, body: make([]uint64, (recordSize/nodes-nodeSize)/8)}
		n.fields[0] = w.random.Uint64()
		for i := range n.body {
			n.body[i] = n.fields[0] * uint64(i)
		}
		head = n
	}
	return head
}

func (w *worker) resize(records int) {
	for len(w.records) < records {
		w.records = append(w.records, w.build(w.nodes))
	}
	clear(w.records[records:])
	w.records = w.records[:records]
}

// mapUpTo takes memory that the runtime knows nothing of, as a C library would.
func (w *worker) mapUpTo(size int) {
	if size <= w.mapped {
		return
	}
	memory, err := syscall.Mmap(-1, 0, size-w.mapped, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		log.Fatal(err)
	}
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	w.mapped = size
}
