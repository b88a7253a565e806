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

// run allocates at most rateMiB a second or, if that is 0, as fast as it can.
func run(s trial.Scenario, rateMiB int, gated bool) {
	var group sync.WaitGroup
	for id := range workers {
		w := worker{random: rand.New(rand.NewPCG(uint64(id), 1)), nodes: cmp.Or(s.Nodes, trial.UsualNodes)}
		if rateMiB != 0 {
			w.perRecord = time.Second * recordSize * workers / time.Duration(rateMiB<<20)
		}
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
				if id == 0 && s.BufferMiB != 0 && step >= w.bufferDue {
					w.useBuffer(s)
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

	buffer    []byte
	bufferDue int // the step

	perRecord time.Duration // 0 for as fast as it can
	due       time.Time     // of the next record
}

// pace holds the worker to its rate. One that has fallen behind does not catch up.
func (w *worker) pace() {
	const slack = 2 * time.Millisecond // a shorter sleep costs more than the work
	if w.perRecord == 0 {
		return
	}
	w.due = w.due.Add(w.perRecord)
	if ahead := time.Until(w.due); ahead > slack {
		time.Sleep(ahead)
	} else if ahead < -slack {
		w.due = time.Now()
	}
}

// useBuffer makes one large object, which is garbage as soon as it has been written.
func (w *worker) useBuffer(s trial.Scenario) {
	if w.bufferDue > 0 {
		w.buffer = make([]byte, s.BufferMiB<<20)
		touch(w.buffer)
		w.buffer = nil
	}
	gap := float64(s.BufferEveryMiB) * (0.75 + w.random.Float64()/2)
	w.bufferDue += int(gap * steps / float64(s.WorkMiB))
}

func (w *worker) build(nodes int) *node {
	w.pace()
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
	touch(memory)
	w.mapped = size
}

func touch(memory []byte) {
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
}
