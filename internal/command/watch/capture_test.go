package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func newCapturingRig(t *testing.T, budget units.Bytes) *rig {
	r := newRig()
	r.Captures, r.Cooldown, r.Options.Memory = newFolder(t, 64*units.MiB), testCooldown, budget
	return r
}

// saves takes what is due, and checks what the folder then holds.
func (r *rig) saves(t *testing.T, want ...string) {
	t.Helper()
	r.Refresh()
	r.takeDue(t.Context())
	r.Refresh()
	if got := labels(r.Captures); !slices.Equal(got, want) {
		t.Fatalf("the folder has %q, want %q; the news is %q", got, want, r.news)
	}
}

func (r *rig) said(text string) (times int) { return strings.Count(strings.Join(r.news, "\n"), text) }

// story is the report on a folder's captures, with no flags.
func story(t *testing.T, f *Folder) ([]*recording.Recording, []report.Process) {
	t.Helper()
	recordings, err := source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.File(f.Path)}})
	if err != nil {
		t.Fatal(err)
	}
	final, err := report.Analyze(recordings, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return recordings, final.Processes
}

func TestCapturesOfALogAreOneStory(t *testing.T) {
	r := newCapturingRig(t, units.GiB)
	r.Window = 20 * time.Second
	r.write("", 1, 20)
	r.saves(t)
	fmt.Fprint(r.log, cycle(21, 42, 40))
	r.saves(t, "long-pause-first")
	r.clock = r.clock.Add(2 * time.Second)
	fmt.Fprint(r.log, cycle(22, 44, 300))
	r.saves(t, "long-pause-first", "long-pause")
	r.write("", 23, 60)
	r.saves(t, "long-pause-first", "long-pause")
	r.write("", 1, 5)
	r.saves(t, "long-pause-first", "long-pause", "ended-last")
	r.clock = r.clock.Add(mostPatience)
	r.saves(t, "long-pause-first", "long-pause", "ended-last")
	r.clock = r.clock.Add(time.Second)
	r.saves(t, "long-pause-first", "long-pause", "ended-last", "silent-last")
	r.clock = r.clock.Add(time.Hour)
	r.Finish()
	r.saves(t, "long-pause-first", "long-pause", "ended-last", "silent-last")

	var page strings.Builder
	if err := r.view(0).Write(&page); err != nil || r.said("Saved ") != 4 ||
		!strings.Contains(page.String(), "4 captures in") {
		t.Errorf("got %v, and the news %q; want each capture told once, and on the page", err, r.news)
	}
	recordings, processes := story(t, r.Captures)
	if len(processes) != 2 || len(recordings[0].Log.Cycles) != 12+11 || processes[1].Name != "app (run 2)" {
		t.Fatalf("got %d processes, the first with %d cycles", len(processes), len(recordings[0].Log.Cycles))
	}
	if p := processes[0]; p.Verdict != report.Critical || p.Summary.Text(summary.MemoryBudget) != "1 GiB" ||
		len(p.Captures) != 3 ||
		p.Captures[1].Reasons[0].Severity != "critical" ||
		!strings.Contains(strings.Join(p.Notes.Remarks(), " "), "a log has none") {
		t.Errorf("got %s, a budget of %s, the captures %+v and the notes %q",
			p.Verdict, p.Summary.Text(summary.MemoryBudget), p.Captures, p.Notes.Remarks())
	}
}

func TestOnlyThePodThatRestartedHasEnded(t *testing.T) {
	r := newCapturingRig(t, 0)
	r.write("[pod/web-1/app] ", 1, 5)
	r.write("[pod/web-2/app] ", 1, 5)
	r.saves(t)
	r.write("[pod/web-2/app] ", 1, 2)
	r.saves(t, "ended-last")
	if _, processes := story(t, r.Captures); !strings.Contains(processes[0].Name, "web-2") ||
		r.said("pass --memory") != 1 {
		t.Errorf("captured %s, with the news %q", processes[0].Name, r.news)
	}
}

func TestAFolderThatFailsIsToldOnce(t *testing.T) {
	r := newCapturingRig(t, 0)
	if err := errors.Join(os.Remove(r.Captures.Path), os.WriteFile(r.Captures.Path, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	r.write("", 1, 20)
	fmt.Fprint(r.log, cycle(21, 42, 40))
	r.saves(t)
	fmt.Fprint(r.log, cycle(22, 44, 300))
	r.saves(t)
	if err := os.Remove(r.Captures.Path); err != nil || r.said("could not be saved") != 1 {
		t.Errorf("got %v, and the news %q", err, r.news)
	}
	r.write("", 1, 2)
	r.saves(t, "ended-last")
}

// A polled service has the RSS that the test gives it. Its traces end only when the test lets them.
type polled struct {
	*rig
	rss, started atomic.Int64
	tracing      chan struct{}
	traced       chan struct{}
	asked        sync.Map // by path
	service      *Service
}

func newPolled(t *testing.T) *polled {
	p := &polled{rig: newCapturingRig(t, 1000*units.MiB), tracing: make(chan struct{}, 9), traced: make(chan struct{})}
	p.now = time.Now
	p.started.Store(start.Unix())
	trace := fixture.Capture(t, "lab126.trace.gz")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := filepath.Base(r.URL.Path)
		switch p.asked.Store(name, true); name {
		case "metrics":
			fmt.Fprintf(w, "go_gc_duration_seconds_count 9\ngo_memstats_alloc_bytes_total 1e9\ngo_goroutines 1\n"+
				"process_start_time_seconds %d\nprocess_resident_memory_bytes %d\n", p.started.Load(), p.rss.Load()<<20)
		case "heap", "goroutine":
			_ = pprof.Lookup(name).WriteTo(w, 0)
		case "trace":
			p.tracing <- struct{}{}
			select {
			case <-p.traced:
				_, _ = w.Write(trace)
			case <-r.Context().Done():
			}
		default:
			_, _ = io.WriteString(w, "other")
		}
	}))
	t.Cleanup(server.Close)
	var err error
	if p.service, err = Dial(t.Context(), endpoint.Options{URL: server.URL}); err != nil {
		t.Fatal(err)
	}
	p.Watcher.service, p.feed.patience = p.service, time.Hour
	p.reads(t, 100)
	p.Refresh()
	return p
}

func (p *polled) reads(t *testing.T, mib int64) {
	t.Helper()
	p.rss.Store(mib)
	if err := p.read(t.Context(), p.service, nil); err != nil {
		t.Fatal(err)
	}
}

func (p *polled) wasAsked(name string) bool {
	_, asked := p.asked.Load(name)
	return asked
}

func TestACaptureIsOnDiskBeforeItsTrace(t *testing.T) {
	p := newPolled(t)
	ctx, stop := context.WithCancel(t.Context())
	var capturing sync.WaitGroup
	capturing.Go(func() { p.Capture(ctx) })
	defer capturing.Wait()
	defer stop()

	p.reads(t, 800)
	<-p.tracing
	recordings, _ := story(t, p.Captures)
	if rec := recordings[0]; len(rec.Scrapes) != 2 || len(rec.Heaps) != 1 || len(rec.Goroutines) != 1 ||
		!slices.Contains(rec.Notes, unfinished) {
		t.Errorf("got %d readings, %d and %d profiles, and the notes %q", len(rec.Scrapes), len(rec.Heaps),
			len(rec.Goroutines), rec.Notes)
	}
	p.reads(t, 900) // which ends that trace, and begins the next capture
	<-p.tracing
	close(p.traced)
	p.takeDue(ctx)

	recordings, processes := story(t, p.Captures)
	if rec := recordings[0]; len(recordings) != 1 || len(rec.Captures) != 2 || len(rec.Scrapes) != 3 ||
		len(rec.Heaps) != 2 ||
		rec.Trace == nil || strings.Contains(strings.Join(rec.Notes, " "), unfinished) || p.wasAsked("profile") {
		t.Errorf("got %d captures, %d readings, %d heap profiles and the notes %q", len(rec.Captures),
			len(rec.Scrapes), len(rec.Heaps), rec.Notes)
	}
	if f := processes[0].Findings; len(f) == 0 || f[0].Rule != "oom-risk" {
		t.Errorf("got %+v, want the budget to apply", f)
	}
}

func TestAFullServiceIsAskedForLess(t *testing.T) {
	for mib, want := range map[int64][]string{
		991: {"heap", "goroutine", "trace"}, 992: {"heap", "goroutine"}, 995: {"heap", "goroutine"}, 996: {"heap"},
		997: nil,
	} {
		p := newPolled(t)
		close(p.traced)
		p.reads(t, mib)
		p.takeDue(t.Context())
		got := slices.DeleteFunc([]string{"heap", "goroutine", "trace", "profile"},
			func(name string) bool { return !p.wasAsked(name) })
		recordings, _ := story(t, p.Captures)
		if notes := strings.Join(recordings[0].Notes, " "); !slices.Equal(got, want) ||
			strings.Contains(notes, tooFull) != (mib > 991) {
			t.Errorf("at %d MiB it was asked for %q, want %q; the notes are %q", mib, got, want, notes)
		}
	}
}

func TestACaptureHoldsNothingOfTheNextProcess(t *testing.T) {
	p := newPolled(t)
	p.reads(t, 800)
	p.started.Add(60)
	p.takeDue(t.Context())
	p.reads(t, 10)
	p.saves(t, "memory-first", "ended-last")
	if recordings, _ := story(t, p.Captures); len(recordings) != 1 || len(recordings[0].Heaps) > 0 ||
		p.wasAsked("trace") {
		t.Errorf("got %d processes, the first with %d heap profiles", len(recordings), len(recordings[0].Heaps))
	}
}

func TestADeathJustBeforeTheWatchEnds(t *testing.T) {
	p := newPolled(t)
	p.fail(errors.New("connection refused"))
	p.saves(t)
	p.Finish()
	p.saves(t, "silent-last")
	if _, processes := story(t, p.Captures); processes[0].Verdict != report.Unknown ||
		!strings.Contains(processes[0].Headline, "stopped answering") {
		t.Errorf("got %s: %s", processes[0].Verdict, processes[0].Headline)
	}
}

func TestTheLastCaptureHoldsTheKill(t *testing.T) {
	r := newCapturingRig(t, 0)
	for _, end := range []string{"", `, "end": {"signal": 9, "for_memory": true}`} {
		item := evidence.Bytes("pid 7/reading.json", []byte(`{"gctriage_reading": 1, "taken": "2026-01-02T10:00:00Z",
			"system": {"pid": 7, "rss_bytes": 99000000, "peak_rss_bytes": 99000000,
			"memory_budget_bytes": 100000000`+end+`}}`))
		reading, err := decodeReading(t.Context(), item)
		if err != nil {
			t.Fatal(err)
		}
		r.addReading(reading)
		r.Refresh()
		r.takeDue(t.Context())
	}
	if _, processes := story(t, r.Captures); len(processes) != 1 || processes[0].Findings[0].Rule != "out-of-memory" {
		t.Errorf("got %+v", processes[0].Findings)
	}
}

func TestAStallThatNothingExplainsIsNotHealthy(t *testing.T) {
	r := newCapturingRig(t, 0)
	r.write("", 1, 20)
	r.saves(t)
	r.processes[0].triggers.See(r.clock, trigger.Stall, 1, recording.Reason{Trigger: recording.OnLocks})
	r.saves(t, "locks-first")
	if _, all := story(t, r.Captures); all[0].Verdict != report.Unknown ||
		!strings.Contains(all[0].Headline, "stalled") {
		t.Errorf("got %s: %s", all[0].Verdict, all[0].Headline)
	}
}

func TestTheCaptureOfASilenceIsTheLast(t *testing.T) {
	r := newCapturingRig(t, 0)
	r.write("", 1, 20)
	r.saves(t)
	r.processes[0].triggers.OwnUntil = r.clock.Add(time.Hour) // which holds findings back
	fmt.Fprint(r.log, cycle(21, 42, 40))
	r.saves(t)
	r.clock = r.clock.Add(mostPatience + time.Second)
	r.saves(t, "silent-last")
	r.clock = r.clock.Add(time.Hour)
	r.saves(t, "silent-last")
}
