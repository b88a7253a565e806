//go:build linux

package main

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gctriage/gctriage/bench/safety/spec"
)

// phaseRamp is how many blocks the live heap gains in a step as a phase begins: 4 MiB.
const phaseRamp = 4 * blocksPerMiB

// work is a spec in progress.
type work struct {
	spec.Spec
	random *rand.Rand
	step   int // counts on across rounds

	live     []block
	grownMiB int

	bursts bursts

	// latest has each worker's newest object, which makes garbage escape to the heap.
	latest [][]byte
}

// start sets up what lasts for the whole run.
func start(s spec.Spec) *work {
	w := &work{Spec: s, random: rand.New(rand.NewPCG(1, 2)), latest: make([][]byte, s.Workers)}
	w.bursts = bursts{Burst: s.Burst, random: rand.New(rand.NewPCG(3, 4))}
	mapOutside(s.Outside.MappedMiB)
	touchStatic(s.Outside)
	park(s.Stacks)
	w.resizeLive(s.LiveMiB * blocksPerMiB)
	return w
}

// round does the spec's steps once.
func (w *work) round() {
	began, pace := time.Now(), time.Duration(w.Millis)*time.Millisecond/time.Duration(w.Steps)
	for i := range w.Steps {
		w.step++
		w.growOutside()
		w.changeLive()
		w.bursts.step(i, w.Steps)
		w.makeGarbage()
		time.Sleep(time.Until(began.Add(time.Duration(i) * pace)))
	}
}

func (w *work) growOutside() {
	due := min(w.Outside.GrownMiB, w.Outside.GrownMiB*w.step*3/(2*w.Steps))
	mapOutside(due - w.grownMiB)
	w.grownMiB = due
}

func (w *work) changeLive() {
	blocks := w.LiveMiB * blocksPerMiB
	if period := w.Phase.PeriodSteps; period > 0 && w.step%period >= period/2 {
		blocks += w.Phase.MiB * blocksPerMiB
	}
	w.resizeLive(min(blocks, len(w.live)+phaseRamp))
	if w.Turnover && len(w.live) > 0 {
		w.live[w.random.IntN(len(w.live))] = w.newBlock()
	}
}

func (w *work) resizeLive(blocks int) {
	for len(w.live) < blocks {
		w.live = append(w.live, w.newBlock())
	}
	clear(w.live[blocks:])
	w.live = w.live[:blocks]
}

func (w *work) newBlock() block {
	switch {
	case w.random.IntN(100) >= w.PointerPercent:
		return buffers(blockBytes, max(1, blockBytes/w.ObjectBytes))
	case w.SmallNodes:
		return tree[struct{}](blockBytes / 16)
	}
	return tree[[48]byte](blockBytes / 64)
}

// makeGarbage allocates 1 MiB, in objects of three sizes around the mean.
func (w *work) makeGarbage() {
	var workers sync.WaitGroup
	for worker := range w.Workers {
		workers.Go(func() {
			for i, left := w.step, mib/w.Workers; left > 0; i++ {
				size := min(left, w.ObjectBytes*(1+i%3)/2)
				w.latest[worker] = touched(make([]byte, size))
				left -= size
			}
		})
	}
	workers.Wait()
}
