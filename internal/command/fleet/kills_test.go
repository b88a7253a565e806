package fleet

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// row has a character for each minute: a digit for a value, or a blank for none.
func row(name, reason, values string) promapi.Series {
	s := promapi.Series{Name: name, Labels: map[string]string{"reason": reason}}
	for i, c := range values {
		value := float64(c - '0')
		if strings.HasSuffix(name, "timestamp") {
			value *= 60
		}
		if c != ' ' {
			s.Points = append(s.Points, promapi.Point{UnixMilli: int64(i+1) * 60_000, Value: value})
		}
	}
	return s
}

func TestKillsInsideTheWindow(t *testing.T) {
	restarts := func(values string) promapi.Series { return row(statusSeries+"restarts_total", "", values) }
	reason := func(reason, values string) promapi.Series {
		return row(statusSeries+"last_terminated_reason", reason, values)
	}
	ended := func(values string) promapi.Series { return row(statusSeries+"last_terminated_timestamp", "", values) }
	type rows = []promapi.Series
	for name, c := range map[string]struct {
		rows    rows
		minutes []int64
	}{
		"an old kill":        {rows{restarts("33333"), reason(oomKilled, "11111")}, nil},
		"an old kill, timed": {rows{restarts("33333"), reason(oomKilled, "11111"), ended("00000")}, nil},
		"a first kill":       {rows{restarts("00111"), reason(oomKilled, "  111")}, []int64{3}},
		"two in one step":    {rows{restarts("33555"), reason(oomKilled, "11111")}, []int64{3, 3}},
		"a crash after it":   {rows{restarts("33444"), reason(oomKilled, "111  "), reason("Error", "  111")}, nil},
		"a kill after a crash": {rows{restarts("33444"), reason("Error", "111  "), reason(oomKilled, "  111")},
			[]int64{3}},
		"version 1's zeros":     {rows{restarts("33444"), reason(oomKilled, "00000"), reason("Error", "11111")}, nil},
		"a restart that waits":  {rows{restarts("33334"), reason(oomKilled, "11111"), ended("00222")}, []int64{2}},
		"no restart":            {rows{restarts("00000"), reason(oomKilled, "   11")}, []int64{4}},
		"a pod born in a loop":  {rows{restarts("   11"), reason(oomKilled, "   11"), ended("   33")}, []int64{3}},
		"cAdvisor's old count":  {rows{row(oomEvents, "", "22222")}, nil},
		"cAdvisor's second run": {rows{row(oomEvents, "", "00   "), row(oomEvents, "", "  22 ")}, []int64{3}},
		"both witnesses": {rows{restarts("00111"), reason(oomKilled, "  111"), row(oomEvents, "", "011  ")},
			[]int64{3}},
	} {
		var got []int64
		for _, k := range killsIn(c.rows, time.Unix(60, 0)) {
			got = append(got, k.at.Unix()/60)
		}
		if !slices.Equal(got, c.minutes) {
			t.Errorf("%s: got kills at the minutes %v, want %v", name, got, c.minutes)
		}
	}
}

func TestTheNewestLimit(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{{"22   ", "  888", 8}, {"888  ", "  222", 2}, {"22222", "    8", 8}, {"22222", "88888", 2},
		{"22222", " 88  ", 2}} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			of := container{limits: []promapi.Points{row("", "", pair[0]).Points, row("", "", pair[1]).Points}}
			if got := int(of.limit()); got != c.want {
				t.Errorf("%q: got %d, want %d", pair, got, c.want)
			}
		}
	}
}

func TestWorkloads(t *testing.T) {
	for pod, want := range map[string]string{
		"db-0": "db", "api-7d9f8c6b5d-x2k4q": "api", "api-worker-x2k4q": "api-worker", "api-v2-5c9d-x2k4q": "api-v2",
		"lone": "lone",
	} {
		if got := (place{pod: pod}).workload().pod; got != want {
			t.Errorf("%s: got %q, want %q", pod, got, want)
		}
	}
}
