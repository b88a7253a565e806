//go:build linux

package main

import (
	"math/rand/v2"
	"runtime/metrics"

	"github.com/gctriage/gctriage/bench/safety/spec"
)

// fullShare of its goal makes a heap nearly full. A cycle often ends before the goal itself.
const fullShare = 0.88

// bursts allocates and drops a spec's bursts. Their number is the same under
// every setting, and so is the step of each but the last.
type bursts struct {
	spec.Burst
	random *rand.Rand

	held      [][]byte
	holdSteps int // left
	due       int // a step of this round

	cycles     uint64
	sinceCycle uint64 // bytes of garbage
}

// step is called before step i of a round of n.
func (b *bursts) step(i, n int) {
	if b.MiB == 0 {
		return
	}
	if i == 0 {
		b.due = b.gap()
	}
	full := b.heapIsFull()
	last := b.due+b.EverySteps+b.WaitSteps > n
	if i >= b.due && (!last || full || i == n-1) {
		b.held, b.holdSteps = buffers(b.MiB*mib, b.Pieces), b.HoldSteps
		b.due += b.gap()
		if last {
			b.due = n
		}
	}
	if b.holdSteps--; b.holdSteps < 0 {
		b.held = nil
	}
}

func (b *bursts) gap() int { return b.EverySteps*7/8 + b.random.IntN(b.EverySteps/4+1) }

// heapIsFull must be called once a step. It counts the garbage itself, because
// the runtime's figure includes what is dead and not yet swept.
func (b *bursts) heapIsFull() bool {
	samples := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	metrics.Read(samples)
	cycles, live, goal := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
	b.sinceCycle += mib
	if cycles != b.cycles {
		b.cycles, b.sinceCycle = cycles, 0
	}
	return float64(live+b.sinceCycle) >= fullShare*float64(goal)
}
