package summary_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/memstats"
	"github.com/gctriage/gctriage/internal/source/metrics"
	"github.com/gctriage/gctriage/internal/source/paste"
	"github.com/gctriage/gctriage/internal/summary"
)

// FuzzScrapes drops lines from real scrapes, and adds one: whatever subset of
// the counters a process exports, its summary must be sound.
func FuzzScrapes(f *testing.F) {
	var texts [2][][]byte
	var vars []recording.Scrape
	for i, n := range []string{"0", "1"} {
		for line := range bytes.Lines(fixture.Capture(f, "caddy126.metrics"+n+".txt")) {
			if bytes.HasPrefix(line, []byte("go_")) || bytes.HasPrefix(line, []byte("process_")) {
				texts[i] = append(texts[i], line)
			}
		}
		reading, err := memstats.Kind.ReadJSON(paste.Line{Text: fixture.Capture(f, "caddy126.vars"+n+".json")})
		if err != nil {
			f.Fatal(err)
		}
		vars = append(vars, reading.Scrapes...)
	}
	for bit := range 48 {
		f.Add(uint64(1)<<bit, uint64(0), uint8(bit), "")
		f.Add(uint64(0), uint64(1)<<bit, uint8(bit), "go_memstats_gc_cpu_fraction 0.5")
	}
	f.Fuzz(func(t *testing.T, dropFirst, dropLast uint64, withVars uint8, extra string) {
		var scrapes []recording.Scrape
		for i, drop := range []uint64{dropFirst, dropLast} {
			var text []byte
			for n, line := range texts[i] {
				if drop>>n&1 == 0 {
					text = append(text, line...)
				}
			}
			var read []recording.Scrape // a refusal gives none
			if rec, err := metrics.Read(bytes.NewReader(slices.Concat(text, []byte(extra+"\n")))); err == nil {
				read = rec.Scrapes
			}
			if scrapes = append(scrapes, read...); withVars>>i&1 == 1 {
				scrapes = append(scrapes, vars[i])
			}
		}
		for _, lifetime := range recording.Lifetimes(scrapes) {
			s, err := summary.Build(&recording.Recording{Scrapes: lifetime}, summary.Options{})
			if err != nil {
				t.Fatal(err)
			}
			wantSound(t, s.Memory)
			for _, info := range summary.Keys() {
				q := s.Get(info.Key)
				signed := info.Key == summary.GOGC || info.Key == summary.MemoryLimit || info.Key == summary.LiveGrowth
				if q != nil && (q.Low > q.Value || q.Value > q.High || q.Low < 0 && !signed || info.Unit == quantity.Share && q.High > 1 || q.From == "") {
					t.Errorf("%s: got %+v", info.Key, q)
				}
			}
		}
	})
}
