package metrics

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

func mustRead(t *testing.T, text string) []recording.Scrape {
	t.Helper()
	scrapes, notes, err := readParts(strings.NewReader(text))
	if err != nil || len(notes) > 0 || !Sniff([]byte(text)) {
		t.Fatalf("got notes %q, error %v, Sniff %v", notes, err, Sniff([]byte(text)))
	}
	return scrapes
}

func TestTwoScrapesInOneFile(t *testing.T) {
	text := string(fixture.Capture(t, "caddy126.metrics0.txt")) + "Fri Dec 25 05:40:20 UTC 2026\n" + string(fixture.Capture(t, "caddy126.metrics1.txt"))
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		scrapes := mustRead(t, text)
		if len(scrapes) != 2 {
			t.Fatalf("got %d scrapes, want 2", len(scrapes))
		}
		a, b := scrapes[0], scrapes[1]
		if *b.Cycles-*a.Cycles != 50 || *b.Allocated != 383602864 || *b.PauseTotal != 323226280 || *b.RecentPauseMax != 19265047 ||
			*b.GOGC != 100 || *b.MemoryLimit != 22746182860 || *b.Procs != 2 || b.GoVersion != "go1.26.0" || b.MainModule != "caddy" ||
			b.LastGC.UnixMilli() != 1798177220574 || *b.ProcessCPU != 4060*time.Millisecond {
			t.Errorf("got %+v", b)
		}
		if !b.Taken.IsZero() || b.Marked != nil || b.ForcedCycles != nil || b.CPU != nil || b.GCCPUFraction != nil {
			t.Errorf("what the text lacks must be unknown: got %+v", b)
		}
	}
}

func TestVictoriaMetricsClientThroughFederation(t *testing.T) {
	scrapes := mustRead(t, `go_gc_duration_seconds_count{job="api",version="2.1"} 9
go_gc_cpu_seconds_total{job="api",version="2.1"} 4
go_gc_mark_assist_cpu_seconds_total{job="api",version="2.1"} 1
go_info{job="api",version="2.1",exported_version="go1.24.1"} 1
`)
	if s := scrapes[0]; len(scrapes) != 1 || s.GoVersion != "go1.24.1" || *s.GCCPU != 4*time.Second || *s.AssistCPU != time.Second {
		t.Errorf("got %+v", scrapes)
	}
}

func TestOldClientHasNoSettings(t *testing.T) {
	s := mustRead(t, string(fixture.Capture(t, "prometheus242.metrics.txt")))[0]
	if *s.Cycles != 4 || s.GoVersion != "go1.19.8" || s.GOGC != nil || s.MemoryLimit != nil || s.Procs != nil {
		t.Errorf("got %+v", s)
	}
}

func TestSpecialValues(t *testing.T) {
	s := mustRead(t, `go_gc_duration_seconds_count 0
go_gc_duration_seconds{quantile="1"} 0
go_gc_gogc_percent 1.8446744073709552e+19
go_gc_gomemlimit_bytes 9.223372036854776e+18
go_memstats_next_gc_bytes 8.946646e+18
go_memstats_last_gc_time_seconds 0
go_memstats_gc_cpu_fraction 0
go_memstats_heap_objects NaN
go_memstats_sys_bytes +Inf
process_resident_memory_bytes -5
`)[0]
	if *s.GOGC != gc.Off || *s.MemoryLimit != gc.NoLimit || *s.Goal != gc.NoGoal {
		t.Errorf("got GOGC %v, limit %v, goal %v", *s.GOGC, *s.MemoryLimit, *s.Goal)
	}
	if !s.LastGC.IsZero() || s.RecentPauseMax != nil || s.GCCPUFraction != nil || s.HeapObjects != nil || s.Sys != nil || s.RSS != nil {
		t.Errorf("got %+v, want those unknown", s)
	}
}

func TestRuntimeSeriesAlone(t *testing.T) {
	s := mustRead(t, `gctriage_governor_active 1
gctriage_governor_budget_bytes 1048576
go_gc_cycles_total_gc_cycles_total 9
go_gc_cycles_forced_gc_cycles_total 2
go_gc_heap_live_bytes 4096
go_memory_classes_heap_free_bytes 100
go_memory_classes_heap_released_bytes 20
go_cpu_classes_gc_mark_assist_cpu_seconds_total 1
go_cpu_classes_gc_mark_dedicated_cpu_seconds_total 2
go_cpu_classes_gc_mark_idle_cpu_seconds_total 3
go_cpu_classes_gc_pause_cpu_seconds_total 0.5
go_sched_pauses_total_gc_seconds_bucket{le="0.001"} 17
go_sched_pauses_total_gc_seconds_bucket{le="+Inf"} 18
`)[0]
	buckets := []recording.PauseBucket{{UpTo: time.Millisecond, Count: 17}, {UpTo: math.MaxInt64, Count: 18}}
	classes := recording.CPUClasses{Assist: time.Second, Background: 2 * time.Second, IdleMark: 3 * time.Second, Pause: time.Second / 2}
	if !s.Governed || *s.Budget != units.MiB || *s.Cycles != 9 || *s.ForcedCycles != 2 || *s.Marked != 4*units.KiB || *s.HeapIdle != 120 ||
		*s.CPU != classes || !slices.Equal(s.PauseBuckets, buckets) {
		t.Errorf("got %+v", s)
	}
}

func TestRequestCounters(t *testing.T) {
	text := `caddy_admin_http_requests_total{path="/metrics"} 9
caddy_http_requests_total{handler="subroute",server="a"} 70
caddy_http_requests_total{handler="subroute",server="b"} 30
caddy_http_requests_total{handler="templates",server="a"} 70
go_gc_duration_seconds_count 1
http_requests_total{code="200"} 5
http_requests_total{code="500"} 1
`
	want := []recording.RequestCounter{{Series: "http_requests_total", Count: 6}, {Series: caddyRequests, Count: 100}}
	if got := mustRead(t, text)[0].Requests; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := mustRead(t, text+text)[1].Requests; got != nil {
		t.Errorf("two scrapes in one text: got %v, want none", got)
	}
}

func TestGrouping(t *testing.T) {
	type scrape struct {
		instance          string
		seconds           int64
		cycles, allocated int64
	}
	for name, test := range map[string]struct {
		text string
		want []scrape
	}{
		"timestamps, a little apart": {`go_gc_duration_seconds_count 1 1700000000000
go_memstats_alloc_bytes_total 10 1700000000002
go_gc_duration_seconds_count 2 1700000015000
go_memstats_alloc_bytes_total 20 1700000015003
`, []scrape{{"", 1700000000, 1, 10}, {"", 1700000015, 2, 20}}},
		"OpenMetrics, series by series": {`# TYPE go_gc_duration_seconds summary
go_gc_duration_seconds_count 1 1700000000.5
go_gc_duration_seconds_count 2 1700000015.5
go_gc_duration_seconds_created 1600000000
go_memstats_alloc_bytes_total 10 1700000000.5 # {trace_id="a"} 1
go_memstats_alloc_bytes_total 20 1700000015.5
# EOF`, []scrape{{"", 1700000000, 1, 10}, {"", 1700000015, 2, 20}}},
		"federation": {`go_gc_duration_seconds_count{job="a b",instance="x\"}"} 1 1700000000000
go_gc_duration_seconds_count{"k8s.pod"="y",} 5 1700000000000
go_memstats_alloc_bytes_total{ instance = "x\"}" , job = "a b" } 10 1700000000000
go_memstats_alloc_bytes_total{"k8s.pod"="y"} 50 1700000000000
process_cpu_seconds_total{job="python"} 3 1700000000000
`, []scrape{{`instance="x\"}",job="a b"`, 1700000000, 1, 10}, {`k8s.pod="y"`, 1700000000, 5, 50}}},
	} {
		var got []scrape
		for _, s := range mustRead(t, test.text) {
			got = append(got, scrape{s.Instance, s.Taken.Unix(), *s.Cycles, int64(*s.Allocated)})
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestDamageIsNoted(t *testing.T) {
	text := "app_info{a=\"" + strings.Repeat("x", 3*maxLineSize) + "\"} 1\n" +
		"go_gc_duration_seconds_count 7\ngo_memstats_heap_objects{ 3\ngo_memstats_alloc_bytes_total 3.83"
	scrapes, notes, err := readParts(strings.NewReader(text))
	if err != nil || len(notes) != 2 || *scrapes[0].Cycles != 7 || scrapes[0].Allocated != nil {
		t.Errorf("got %+v, notes %q, error %v", scrapes, notes, err)
	}
	if _, _, err := readParts(strings.NewReader("# TYPE up gauge\nup 1\nprocess_cpu_seconds_total 2\n")); !errors.Is(err, ErrNoGoSeries) {
		t.Errorf("without Go's series: got error %v", err)
	}
}

func TestSniffLeavesLogs(t *testing.T) {
	for _, text := range []string{"", "gc 1 @0.01s 0%: 0.1+1+0.1 ms clock\n", "# command-line-arguments\nlistening 8080\n", "{\n\"a\": 1\n}\n"} {
		if Sniff([]byte(text)) {
			t.Errorf("%q was taken for metrics", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture.Capture(f, "prometheus242.metrics.txt"))
	f.Add([]byte("go_gc_duration_seconds_count{a=\"\\n\"} 1 17e11\n# EOF\ngo_gc_pauses_seconds_bucket{le=\"+Inf\"} 1\n"))
	f.Add([]byte(otelText(f, "dots")))
	f.Add([]byte(otelText(f, "older")))
	f.Fuzz(func(t *testing.T, data []byte) {
		Sniff(data)
		if at := Kind.Begin(data); at >= 0 {
			Kind.New().Take(paste.Line{Text: data[at:]})
		}
		scrapes, _, err := readParts(bytes.NewReader(data))
		if (err == nil) == (len(scrapes) == 0) {
			t.Fatalf("got %d scrapes and error %v", len(scrapes), err)
		}
		for _, s := range scrapes {
			if s.Cycles != nil && *s.Cycles < 0 || s.Allocated != nil && *s.Allocated < 0 || s.Procs != nil && *s.Procs < 1 {
				t.Errorf("got %+v", s)
			}
		}
	})
}

func readParts(r io.Reader) ([]recording.Scrape, []string, error) {
	rec, err := Read(r)
	if err != nil {
		return nil, nil, err
	}
	return rec.Scrapes, rec.Notes, nil
}

func TestJoinedFilesEachWithAByteOrderMark(t *testing.T) {
	const rest = "go_memstats_heap_alloc_bytes 5\r\ngo_goroutines 3\r\n"
	scrapes := mustRead(t, "go_memstats_alloc_bytes_total 100\r\n"+rest+"\ufeffgo_memstats_alloc_bytes_total 300\r\n"+rest)
	if len(scrapes) != 2 || scrapes[1].Allocated == nil || *scrapes[1].Allocated != 300 {
		t.Errorf("got %+v, want a second scrape that keeps its first line", scrapes)
	}
}
