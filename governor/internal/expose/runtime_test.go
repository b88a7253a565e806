package expose

import (
	"math"
	"runtime/metrics"
	"strings"
	"testing"
)

func TestHistogram(t *testing.T) {
	// The runtime's own bounds, with 1 pause of 20 µs, 2 of 3 ms and 4 of a minute.
	samples := []metrics.Sample{{Name: "/sched/pauses/total/gc:seconds"}}
	metrics.Read(samples)
	h := &metrics.Float64Histogram{Buckets: samples[0].Value.Float64Histogram().Buckets}
	h.Counts = make([]uint64, len(h.Buckets)-1)
	for i := range h.Counts {
		for seconds, n := range map[float64]uint64{20e-6: 1, 3e-3: 2, 60: 4} {
			if h.Buckets[i] <= seconds && seconds < h.Buckets[i+1] {
				h.Counts[i] += n
			}
		}
	}
	var page Page
	page.histogram("p", "Pauses.", h)
	for _, want := range []string{
		`p_bucket{le="1.6384e-05"} 0`, `p_bucket{le="3.2768e-05"} 1`, `p_bucket{le="0.002097152"} 1`,
		`p_bucket{le="0.004194304"} 3`, `p_bucket{le="8.589934592"} 3`, `p_bucket{le="+Inf"} 7`, "p_count 7",
	} {
		if !strings.Contains(string(page.Bytes()), want+"\n") {
			t.Errorf("no line %q in:\n%s", want, page.Bytes())
		}
	}
}

func TestLabelsAndNumbers(t *testing.T) {
	var page Page
	page.Labelled("m", "l", "a\"b\\c\n", math.MaxUint64)
	if got, want := string(page.Bytes()), `m{l="a\"b\\c\n"} 1.8446744073709552e+19`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
