package tune

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

func TestMappedFilesServeAsTheMargin(t *testing.T) {
	limitWith := func(files float64) (units.Bytes, bool) {
		p, opts := typical(), usualOptions
		p.outside, p.files, opts.Memory = 30, files, 100*units.MiB
		r := p.tune(t, 1, opts)
		wantOutcome(t, r, Confirmed, "of its CPU, measured")
		return r.Recommendation.Setting.Limit / units.MiB, strings.Contains(strings.Join(r.Notes, " "), "mapped files")
	}
	if limit, noted := limitWith(30); limit != 70 || !noted {
		t.Errorf("beside files: %d MiB, noted %v; want all 70 that they leave, and a note", limit, noted)
	}
	if limit, noted := limitWith(0); limit > 63 || noted {
		t.Errorf("beside other memory: %d MiB, noted %v; want a tenth of the 70 kept spare, and no note", limit, noted)
	}
}

func TestARunMustLeaveSomeOfTheBudget(t *testing.T) {
	for _, test := range []struct {
		budget, baseline, candidate, files float64 // MiB
		rejected                           bool
	}{
		{200, 100, 189, 0, false},
		{200, 100, 191, 0, true},
		{200, 100, 199, 10, false},
		{200, 195, 194, 0, false},
		{20, 10, 17.9, 0, false},
		{20, 10, 18.1, 0, true},
	} {
		p, budget := typical(), units.Bytes(test.budget*mib)
		p.files = test.files
		e := &experiment{Options: Options{Memory: budget}}
		e.baseline = &arm{samples: []sample{{values: map[Metric]float64{PeakRSS: test.baseline * mib}}}}
		o := observation{summary: p.summary(t, unchanged, unchanged, budget)}
		o.values = map[Metric]float64{PeakRSS: test.candidate * mib}
		if e.check(new(arm), &o); strings.Contains(o.reason, "too near") != test.rejected {
			t.Errorf("%+v: got the reason %q", test, o.reason)
		}
	}
}

func TestAFitGetsALimitThatGuardsTheBudget(t *testing.T) {
	p, opts := typical(), usualOptions
	p.live, p.outside, opts.Memory = 60, 140, 256*units.MiB
	r := p.tune(t, 1, opts)
	wantOutcome(t, r, Fits, "Stays within")
	// The limit must hold even where GOGC does not, as when the live heap grows.
	alone := gc.Setting{GOGC: gc.Off, Limit: r.Recommendation.Setting.Limit}
	if _, rss, _ := p.truth(alone); rss > float64(opts.Memory) {
		t.Errorf("%v lets the program take %v", r.Recommendation.Setting, units.Bytes(rss))
	}
}
