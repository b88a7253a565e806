package recording

import (
	"reflect"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

func TestLifetimes(t *testing.T) {
	at := func(seconds int64) time.Time {
		if seconds == 0 {
			return time.Time{}
		}
		return time.Unix(seconds, 0)
	}
	scrape := func(from Exporter, instance string, started, lastGC, cycles int64) Scrape {
		return Scrape{From: from, Instance: instance, Started: at(started), LastGC: at(lastGC), Cycles: &cycles, Allocated: new(units.Bytes(cycles))}
	}
	metrics := func(started, lastGC, cycles int64) Scrape { return scrape(Prometheus, "", started, lastGC, cycles) }
	vars := func(lastGC, cycles int64) Scrape { return scrape(Expvar, "", 0, lastGC, cycles) }
	remembering := vars(300, 3)
	remembering.RecentPauses = []CyclePause{{End: at(280)}, {End: at(290)}, {End: at(300)}}

	taken := func(s Scrape, seconds int64, allocated units.Bytes) Scrape {
		s.Taken, s.Allocated = at(seconds), &allocated
		return s
	}

	for name, test := range map[string]struct {
		scrapes []Scrape
		want    [][]int64
	}{
		"given in reverse":              {[]Scrape{metrics(100, 200, 9), metrics(101, 150, 4)}, [][]int64{{4, 9}}},
		"exporter after exporter":       {[]Scrape{metrics(100, 150, 4), metrics(100, 200, 9), vars(150, 4), vars(200, 9)}, [][]int64{{4, 4, 9, 9}}},
		"a falling counter":             {[]Scrape{vars(150, 40), vars(200, 3), vars(210, 5)}, [][]int64{{40}, {3, 5}}},
		"a falling counter, no clock":   {[]Scrape{vars(0, 40), vars(0, 3)}, [][]int64{{40}, {3}}},
		"a restart that caught up":      {[]Scrape{metrics(100, 150, 4), metrics(160, 200, 9)}, [][]int64{{4}, {9}}},
		"a cycle before the start":      {[]Scrape{vars(150, 4), metrics(160, 200, 9)}, [][]int64{{4}, {9}}},
		"a ring that remembers another": {[]Scrape{vars(150, 2), remembering}, [][]int64{{2}, {3}}},
		"constant labels":               {[]Scrape{scrape(Prometheus, "a", 100, 150, 4), vars(150, 4), scrape(Prometheus, "a", 100, 200, 9)}, [][]int64{{4, 4, 9}}},
		"labels, after vars":            {[]Scrape{vars(150, 4), scrape(Prometheus, "a", 100, 150, 4), vars(200, 9), scrape(Prometheus, "a", 100, 200, 9)}, [][]int64{{4, 4, 9, 9}}},
		"replies that crossed": {
			[]Scrape{taken(metrics(100, 200, 9), 201, 95), taken(vars(200, 9), 202, 94), taken(vars(199, 8), 203, 89)},
			[][]int64{{8, 9, 9}},
		},
		"a restart before any cycle":             {[]Scrape{taken(vars(200, 9), 201, 95), taken(vars(0, 0), 202, 1)}, [][]int64{{9}, {0}}},
		"replies that crossed, before any cycle": {[]Scrape{taken(metrics(100, 0, 0), 201, 95), taken(vars(0, 0), 202, 94)}, [][]int64{{0, 0}}},
		"a fall that no clock explains":          {[]Scrape{metrics(100, 150, 40), metrics(100, 150, 3)}, [][]int64{{40}, {3}}},
		"two instances": {
			[]Scrape{scrape(Prometheus, "a", 0, 0, 1), scrape(Prometheus, "b", 0, 0, 2), scrape(Prometheus, "a", 0, 0, 3)},
			[][]int64{{1, 3}, {2}},
		},
	} {
		var got [][]int64
		for _, lifetime := range Lifetimes(test.scrapes) {
			var cycles []int64
			for _, s := range lifetime {
				cycles = append(cycles, *s.Cycles)
			}
			got = append(got, cycles)
		}
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestBetween(t *testing.T) {
	scrape := func(from Exporter, cycles int64) *Scrape {
		return &Scrape{From: from, Cycles: &cycles, LastGC: time.Unix(cycles, 0)}
	}
	// The other two would pass for an earlier and a later reading.
	for cycles, want := range map[int64]bool{3: false, 900: true, 902: true, 2000: false} {
		if got := Between(scrape(Process, 900), scrape(Expvar, cycles), scrape(Process, 902)); got != want {
			t.Errorf("%d cycles: got %v, want %v", cycles, got, want)
		}
	}
}
