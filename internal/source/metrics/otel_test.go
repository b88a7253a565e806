package metrics

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

// otelText is a real scrape of a program that keeps 40 MiB.
func otelText(t testing.TB, name string) string {
	for _, file := range txtar.Parse(fixture.Capture(t, "otel126.txtar")).Files {
		if file.Name == name {
			return string(file.Data)
		}
	}
	t.Fatalf("no scrape %q", name)
	return ""
}

func onlyScrape(t *testing.T, text string) recording.Scrape {
	t.Helper()
	scrapes := mustRead(t, text)
	if len(scrapes) != 1 {
		t.Fatalf("got %d scrapes, want 1", len(scrapes))
	}
	return scrapes[0]
}

func TestOtelDefaults(t *testing.T) {
	s := onlyScrape(t, otelText(t, "default"))
	if *s.Held != 87460120+393216 || *s.StackInUse != 393216 || *s.Allocated != 199241776 || *s.Goal != 85146730 || *s.GOGC != 100 ||
		*s.MemoryLimit != gc.NoLimit || *s.Procs != 2 || *s.Goroutines != 15 || s.GoVersion != "go1.26.8" || s.Instance != "" {
		t.Errorf("got %+v", s)
	}
	if s.Cycles != nil || s.HeapAlloc != nil || s.Sys != nil || s.HeapReleased != nil || s.GCCPU != nil {
		t.Errorf("what the text lacks must be unknown: got %+v", s)
	}
	if s = onlyScrape(t, "go_memory_gc_goal_bytes 9e6\n"); s.MemoryLimit != nil {
		t.Errorf("one line does not show that there is no limit: got %v", *s.MemoryLimit)
	}
}

func TestOtelSpellings(t *testing.T) {
	if s := onlyScrape(t, otelText(t, "no-suffixes")); *s.GOGC != gc.Off || *s.MemoryLimit != 200*units.MiB || *s.Cycles != 1 ||
		*s.Held != 200493368+327680 {
		t.Errorf("without suffixes: got %+v", s)
	}
	if s := onlyScrape(t, otelText(t, "dots")); *s.Cycles != 8 || *s.Held != 88172824+393216 || *s.GCCPU != 47995521 ||
		s.AllCPU.Truncate(time.Millisecond) != 5909*time.Millisecond || s.GoVersion != "go1.26.8" || s.PauseBuckets == nil {
		t.Errorf("with dots: got %+v", s)
	}
	for _, name := range []string{"default", "older"} {
		text := otelText(t, name)
		want := onlyScrape(t, text)
		for _, other := range []string{
			regexp.MustCompile(`(?m)^(go|process|runtime)_`).ReplaceAllString(text, "shop_$0"),
			strings.NewReplacer("process_runtime_go", "runtime_go", "pause_total_ns_total", "pause_ns_total").Replace(text),
		} {
			if got := onlyScrape(t, other); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v", name, got, want)
			}
		}
	}
}

func TestOtelInDetail(t *testing.T) {
	s := onlyScrape(t, otelText(t, "detailed"))
	if *s.HeapAlloc != 60033056 || *s.HeapInUse != 60973056 || *s.HeapFree != 16809984 || *s.Held != 83101976 || s.CPU.Assist != 3214940 {
		t.Errorf("got %+v", s)
	}
}

func TestOlderOtel(t *testing.T) {
	s := onlyScrape(t, otelText(t, "older"))
	if *s.Cycles != 9 || *s.PauseTotal != 1820986 || *s.HeapAlloc != 56867760 || *s.HeapReleased != 5177344 || *s.HeapObjects != 2370 ||
		*s.Uptime != 3027*time.Millisecond || *s.Goroutines != 6 || s.Goal != nil || s.MemoryLimit != nil {
		t.Errorf("got %+v", s)
	}
}

func TestOtelFromACollector(t *testing.T) {
	var text string
	for line := range strings.Lines(otelText(t, "default")) {
		if line[0] != '#' {
			text += strings.Replace(line, "{", `{instance="a",job="shop",`, 1) + strings.Replace(line, "{", `{instance="b",job="shop",`, 1)
		}
	}
	scrapes := mustRead(t, text)
	if len(scrapes) != 2 || scrapes[1].Instance != `instance="b",job="shop"` || *scrapes[1].Held != *scrapes[0].Held ||
		scrapes[1].GoVersion != "go1.26.8" {
		t.Errorf("got %+v", scrapes)
	}
}

func TestBothExportsCountOnce(t *testing.T) {
	client, otel := string(fixture.Capture(t, "prometheus242.metrics.txt")), otelText(t, "default")
	for _, otel := range []string{otel, strings.ReplaceAll(otel, "{", `{service_name="shop",`)} {
		if s := onlyScrape(t, client+otel); *s.Cycles != 4 || s.Refresh != 0 {
			t.Errorf("got %+v", s)
		}
	}
}
