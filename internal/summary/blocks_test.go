package summary

import (
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
)

func TestABlockThatReplacesAnotherIsABurst(t *testing.T) {
	price := func(d time.Duration) func(*gc.Cycle) {
		return func(c *gc.Cycle) { c.AssistCPU, c.BackgroundCPU, c.IdleCPU = 0, d, 0 }
	}
	one, busy := fixture.Blocks{Size: 100}, func(c *gc.Cycle) { c.HeapEnd += 2 * units.MiB }
	for name, test := range map[string]struct {
		fixture.Blocks
		skip      int
		edit      func(*gc.Cycle)
		low, high float64 // MiB
	}{
		"alone":                   {Blocks: one, low: 100, high: 100},
		"in an excerpt":           {Blocks: one, skip: 18, low: 100, high: 100},
		"of varying size":         {Blocks: fixture.Blocks{Size: 100, Noise: 0.3}, low: 70, high: 100},
		"beside a little":         {Blocks: fixture.Blocks{Base: 2, Size: 100}, low: 100, high: 100},
		"beside a heap":           {Blocks: fixture.Blocks{Base: 50, Size: 100}, low: 90, high: 110},
		"just large enough":       {Blocks: fixture.Blocks{Size: 16}, low: 16, high: 16},
		"too small":               {Blocks: fixture.Blocks{Size: 15}},
		"cheap enough to mark":    {Blocks: one, edit: price(4900 * time.Microsecond), low: 100, high: 100},
		"too costly for a block":  {Blocks: one, edit: price(5100 * time.Microsecond)},
		"small ones that add up":  {Blocks: fixture.Blocks{Base: 120, Size: 8}, high: 64},
		"small ones, on time":     {Blocks: fixture.Blocks{Base: 120, Size: 0.25}, skip: 10, high: 1},
		"others allocate as well": {Blocks: one, edit: busy, high: 2},
	} {
		test.Cycles = 20
		rec := test.Recording()
		rec.Log.Cycles = rec.Log.Cycles[test.skip:]
		for i := 0; test.edit != nil && i < len(rec.Log.Cycles); i++ {
			test.edit(&rec.Log.Cycles[i])
		}
		if got := summarise(t, rec, Options{}).Get(Burst).Value / mib; got < test.low || got > test.high {
			t.Errorf("%s: got a burst of %v MiB, want %v to %v", name, got, test.low, test.high)
		}
	}
}
