package latency

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestThawsInStepShowAQuota(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		thaws []time.Duration
		want  float64
	}{
		{[]time.Duration{97, 299, 401, 503, 906}, 0.125},
		{[]time.Duration{97, 299, 401, 503}, 0},
		{[]time.Duration{97, 299, 401, 503, 908}, 0},
		{[]time.Duration{97, 299, 401, 503, 906, 1030, 1250}, 0.125},
		{[]time.Duration{97, 299, 401, 503, 906, 1030, 1250, 1370}, 0},
		{nil, 0},
	} {
		for i := range c.thaws {
			c.thaws[i] *= ms
		}
		if got := throttledShare(c.thaws, 4*time.Second).Or(0); got != c.want {
			t.Errorf("thaws at %v: got a share of %v, want %v", c.thaws, got, c.want)
		}
	}
}

func TestABusyHostIsSeldomTakenForAQuota(t *testing.T) {
	const traces = 10_000
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range traces {
		thaws := make([]time.Duration, random.IntN(30))
		for i := range thaws {
			thaws[i] = time.Duration(random.Int64N(int64(5 * time.Second)))
		}
		if throttledShare(thaws, 5*time.Second) != nil {
			taken++
		}
	}
	if taken > traces/1000 {
		t.Errorf("%d of %d traces with thaws at random show a quota, want one in a thousand at most", taken, traces)
	}
}
