package watch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/inspect"
	"github.com/gctriage/gctriage/internal/command/analyze"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/summary"
)

// A rig is a Watcher on a clock that the test moves.
type rig struct {
	*Watcher
	clock time.Time
	news  []string
	log   io.WriteCloser
}

func newRig() *rig {
	r := &rig{clock: time.Unix(1_700_000_000, 0)}
	r.Watcher = New(Config{Name: "app", Window: time.Hour, Announce: func(e Event) {
		r.news = append(r.news, strings.TrimPrefix(e.String(), e.Clock()+" "))
	}})
	r.now, r.log = func() time.Time { return r.clock }, r.Log()
	return r
}

// cycle is a line of a healthy log, but for its first pause.
func cycle(number int, seconds, pauseMilliseconds float64) string {
	return fmt.Sprintf("gc %d @%.3fs 0%%: %g+1.5+0.02 ms clock, 0.04+0.1/1.4/0+0.08 ms cpu, 98->99->50 MB, "+
		"100 MB goal, 0 MB stacks, 0 MB globals, 4 P\n",
		number, seconds, pauseMilliseconds)
}

// write logs healthy cycles, two seconds apart.
func (r *rig) write(prefix string, from, to int) {
	for n := from; n <= to; n++ {
		r.clock = r.clock.Add(2 * time.Second)
		fmt.Fprint(r.log, prefix+cycle(n, 2*float64(n), 0.01))
	}
}

// expect refreshes, and checks that each piece of news begins as given.
func (r *rig) expect(t *testing.T, state State, want ...string) {
	t.Helper()
	r.news = nil
	r.Refresh()
	if got := r.view(0).State; got != state || !slices.EqualFunc(r.news, want, strings.HasPrefix) {
		t.Fatalf("%s, with news %q; want %s, with %q", got, r.news, state, want)
	}
}

func (r *rig) cycles(t *testing.T) (counts []string) {
	t.Helper()
	final, err := r.Report()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range final.Processes {
		counts = append(counts, p.Name+": "+p.Summary.Text(summary.Cycles))
	}
	return counts
}

func TestNewsOfALog(t *testing.T) {
	r := newRig()
	r.expect(t, Waiting)
	if _, err := r.Report(); err == nil || !strings.Contains(err.Error(), "gctrace=1") {
		t.Errorf("with nothing read, the error is %v", err)
	}
	r.write("", 1, 20)
	r.expect(t, Live)
	fmt.Fprint(r.log, cycle(21, 42, 40))
	r.expect(t, Live, "long-pause (warning): The longest pause was 40 ms")
	fmt.Fprint(r.log, cycle(22, 44, 45))
	r.expect(t, Live)
	fmt.Fprint(r.log, cycle(23, 46, 300))
	r.expect(t, Live, "long-pause (critical)")

	r.clock = r.clock.Add(7 * time.Second)
	r.expect(t, Live)
	r.clock = r.clock.Add(2 * time.Second)
	r.expect(t, Stale, "The data is stale: no GC line for 9 s")
	r.expect(t, Stale)

	r.write("", 1, 5)
	r.expect(t, Live, "Data is coming again", "app (run 2): A new process")
	if got, want := r.cycles(t), []string{"app: 23", "app (run 2): 5"}; !slices.Equal(got, want) {
		t.Errorf("cycles %q, want %q", got, want)
	}
	if newest, chosen := r.view(0), r.view(1); newest.Shown.ID != 2 || newest.Pinned || chosen.Shown.ID != 1 ||
		!chosen.Pinned {
		t.Errorf("the page shows process %d, and %d when asked for the first", newest.Shown.ID, chosen.Shown.ID)
	}
}

func TestPodsInOneStream(t *testing.T) {
	r := newRig()
	for n := 1; n <= 6; n++ {
		r.write("[pod/web-1/app] ", n, n)
		r.write("[pod/web-2/app] ", 100+n, 100+n)
	}
	if got := r.cycles(t); len(got) != 2 || !strings.Contains(got[0], "web-1") || !strings.HasSuffix(got[0], ": 6") ||
		!strings.HasSuffix(got[1], ": 6") {
		t.Errorf("cycles %q, want 6 for each pod", got)
	}
}

func TestCrashLoopIsBounded(t *testing.T) {
	r := newRig()
	for range 3 * maxProcesses {
		r.write("", 1, 3)
		r.Refresh()
	}
	final, _ := r.Report()
	if len(final.Processes) != maxProcesses || len(r.events) != maxEvents ||
		!strings.Contains(strings.Join(final.Processes[0].Notes.Remarks(), ""), "128 other processes") {
		t.Errorf("%d processes and %d events, with notes %q", len(final.Processes), len(r.events),
			final.Processes[0].Notes.Remarks())
	}
}

func TestWindowMovesOn(t *testing.T) {
	r := newRig()
	r.Window = time.Minute
	fmt.Fprint(r.log, cycle(1, 2, 300))
	r.write("", 2, 100)
	final, _ := r.Report()
	if p := final.Processes[0]; p.Verdict != report.Healthy ||
		!slices.Contains(p.Notes.Remarks(), "This covers the last 31 cycles, because watch keeps nothing older.") {
		t.Errorf("%s, with notes %q; want the early pause forgotten, and a note that says so", p.Verdict,
			p.Notes.Remarks())
	}
}

// metrics is a reading of a process that began at start.
func metrics(start, now time.Time, rss units.Bytes) evidence.Item {
	seconds := now.Sub(start).Seconds()
	item := evidence.Bytes("http://app/metrics", fmt.Appendf(nil, `# TYPE go_gc_duration_seconds summary
go_gc_duration_seconds_sum %g
go_gc_duration_seconds_count %g
go_memstats_alloc_bytes_total %g
go_memstats_heap_alloc_bytes 7e+07
go_memstats_next_gc_bytes 1e+08
process_resident_memory_bytes %d
process_start_time_seconds %d
`, seconds*1e-4, seconds, seconds*5e7, rss, start.Unix()))
	item.Taken = now
	return item
}

func (r *rig) scrape(t *testing.T, start time.Time, rss units.Bytes) reading {
	t.Helper()
	r.clock = r.clock.Add(time.Second)
	reading, err := decodeReading(t.Context(), metrics(start, r.clock, rss))
	if err != nil {
		t.Fatal(err)
	}
	r.addReading(reading)
	return reading
}

func TestBundleGivesTheSameReport(t *testing.T) {
	logged, scraped := newRig(), newRig()
	logged.Window = time.Minute
	logged.write(`2026-01-02T03:04:05.000000000Z stderr F `, 1, 100)
	for start := scraped.clock; scraped.clock.Sub(start) < 30*time.Second; {
		scraped.scrape(t, start, 120*units.MiB)
	}
	for _, r := range []*rig{logged, scraped} {
		var zip, live, saved bytes.Buffer
		if err := bundle.Write(&zip, r.Evidence()); err != nil {
			t.Fatal(err)
		}
		recordings, err := source.Read(t.Context(),
			evidence.Set{Items: []evidence.Item{evidence.Bytes("saved.zip", zip.Bytes())}})
		if err != nil {
			t.Fatal(err)
		}
		before, _ := r.Report()
		after, _ := report.Analyze(recordings, r.Options)
		if analyze.Document(before).Text(&live, false) != nil || analyze.Document(after).Text(&saved, false) != nil ||
			live.String() != saved.String() {
			t.Errorf("live:\n%s\nfrom the bundle:\n%s", &live, &saved)
		}
	}
}

func heapInUse() units.Bytes {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return units.Bytes(stats.HeapAlloc)
}

// day runs each hour of a day, and compares the memory held late with that held early.
func day(t *testing.T, r *rig, hour func(int)) {
	if testing.Short() {
		t.Skip("a day is slow under the race detector")
	}
	base := heapInUse()
	var held []units.Bytes
	for h := range 24 {
		if hour(h); h%3 == 2 {
			r.Refresh()
			held = append(held, heapInUse()-base)
		}
	}
	t.Logf("held every three hours: %v", held)
	// Slices grow in steps, so the level swings by a third or so.
	if early, late := slices.Max(held[:4]), slices.Max(held[4:]); late > early*4/3+units.MiB || late > 48*units.MiB {
		t.Errorf("held %v, want a level under 48 MiB", held)
	}
	runtime.KeepAlive(r)
}

func TestMemoryStaysFlatOverADayOfLog(t *testing.T) {
	r := newRig()
	r.Window = 48 * time.Hour // so that the cap alone bounds it
	const perHour, hoursPerLife = 6 * 3600, 5
	day(t, r, func(hour int) {
		var text strings.Builder
		for n := hour%hoursPerLife*perHour + 1; text.Len() == 0 || n%perHour != 1; n++ {
			text.WriteString(cycle(n, float64(n)/6, 0.01))
		}
		fmt.Fprint(r.log, text.String())
	})
	if got := r.cycles(t); len(got) != 5 || got[4] != "app (run 5): 10,000" {
		t.Errorf("cycles %q, want five runs that share the cap", got)
	}
}

func TestMemoryStaysFlatOverADayOfReadings(t *testing.T) {
	r := newRig()
	r.Window = 48 * time.Hour
	start := r.clock
	r.scrape(t, start, 120*units.MiB)
	last := r.scrape(t, start, 900*units.MiB)
	day(t, r, func(int) {
		for range 3600 / 5 {
			r.clock = r.clock.Add(5 * time.Second)
			next := *last.scrape
			next.Taken, next.Cycles, next.RSS = r.clock, new(*next.Cycles+5), new(120*units.MiB)
			last.scrape, last.item = &next, evidence.Bytes("", make([]byte, 2048))
			r.addReading(last)
		}
	})
	final, _ := r.Report()
	if s := final.Processes[0].Summary; s.Get(summary.Cycles).Value != 86401 ||
		s.Get(summary.PeakRSS).Value != 900<<20 || len(s.Readings.Scrapes) != maxReadings {
		t.Errorf("%s cycles and a peak of %s in %d readings; thinning must lose neither", s.Text(summary.Cycles),
			s.Text(summary.PeakRSS), len(s.Readings.Scrapes))
	}
}

func TestHeapProfilesSpanTheWindow(t *testing.T) {
	r := newRig()
	r.scrape(t, r.clock, units.GiB)
	old := r.newest()
	for range 1000 {
		r.clock = r.clock.Add(profileInterval)
		r.addProfiles(profiles{of: old, Profiles: inspect.Profiles{Taken: r.clock}})
	}
	span := old.profiles[len(old.profiles)-1].Taken.Sub(old.profiles[0].Taken)
	if len(old.profiles) > keptProfiles+2 || span < r.Window/2 || span > r.Window {
		t.Errorf("%d profiles span %v of a window of %v", len(old.profiles), span, r.Window)
	}
	r.scrape(t, r.clock, units.GiB)
	if r.addProfiles(profiles{of: old}); r.newest() == old || len(r.newest().profiles) != 0 {
		t.Error("a profile that was asked for before a restart was given to the new process")
	}
}

func TestEndOfInputLeavesThePageUp(t *testing.T) {
	r := newRig()
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.Read(ctx, evidence.Bytes("stdin", []byte(cycle(1, 1, 0.01)+strings.TrimSpace(cycle(2, 2, 0.01)))).Open)
	}()
	eventually(t, "the end of the input", func() bool { r.Refresh(); return r.view(0).State == Ended })
	stop()
	<-done
	if got := r.cycles(t); got[0] != "app: 2" {
		t.Errorf("cycles %q, want both, the one without a newline too", got)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
