package top_test

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"golang.org/x/tools/txtar"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/source/paste"
	"github.com/gctriage/gctriage/internal/source/top"
	"github.com/gctriage/gctriage/internal/summary"
)

const mib = 1 << 20

func listings(t testing.TB) map[string]string {
	all := map[string]string{}
	for _, f := range txtar.Parse(fixture.Capture(t, "shop126.top.txtar")).Files {
		all[f.Name] = string(f.Data)
	}
	return all
}

func read(t *testing.T, text string) ([]*recording.Recording, error) {
	return source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.Bytes("top.txt", []byte(text))}})
}

func analyze(t *testing.T, text string) *report.Process {
	t.Helper()
	recordings, err := read(t, text)
	if err != nil {
		t.Fatal(err)
	}
	r, err := report.Analyze(recordings, report.Options{})
	if err != nil || len(r.Processes) != 1 {
		t.Fatalf("got %d processes and %v", len(r.Processes), err)
	}
	return &r.Processes[0]
}

// from cuts off what stands before the line that has start.
func from(start, text string) string {
	return text[strings.LastIndexByte(text[:strings.Index(text, start)], '\n')+1:]
}

func eachLine(text string, edit func(string) string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(edit(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return b.String()
}

func asJSON[T string | *report.Process](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestFormsOfOneHeap(t *testing.T) {
	l := listings(t)
	last, rows := l["last"], from("Showing", l["last"])
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(last, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"whole": last, "lines": l["lines"], "gigabytes": l["gigabytes"], "bytes": l["bytes"], "go1.19": l["go1.19"],
		"a piped session": l["session"],
		"a prompt":        "(pprof) alloc_space\n(pprof) sample_index = inuse_space\n(pprof) top\n" + rows,
		"a command":       "$ go tool pprof -top -inuse_space shop heap.out\n" + rows,
		"a URL":           "me@box:~/shop$ go tool pprof -top localhost:6060/debug/pprof/heap\n" + rows,
		"an index":        "% pprof -sample_index=3 -top heap.out\n" + rows,
		"before Go 1.9":   "(pprof) inuse_space\n243.35MB of 243.85MB total (99.79%)\n" + from("Dropped", last),
		"only rows":       "Type: inuse_space\n" + from("main.keep", last),
		"cut short":       last[:strings.Index(last, "fmt.Sprint")-9],
		"two fences":      "Look:\n```text\n" + last + "```\nAnd again:\n```\n" + rows + "```\n",
		"UTF-16":          string(wide),
		"one space":       regexp.MustCompile(` +`).ReplaceAllString(last, " "),
		"quoted":          eachLine(last, func(s string) string { return "> " + s }),
		"logged":          eachLine(last, func(s string) string { return "2025-03-01T10:00:00.123Z stdout F " + s }),
		"in envelopes":    eachLine(last, func(s string) string { return `{"log":` + asJSON(s+"\n") + `,"stream":"stdout"}` }),
		"late in a log":   strings.Repeat("GET /cart 200, 12% of quota\n", 30_000) + last,
	} {
		t.Run(name, func(t *testing.T) {
			p := analyze(t, text)
			live := p.Summary.Get(summary.LiveHeap)
			if math.Abs(live.Or(0)/mib-243.85) > 2 || len(p.Findings) == 0 || p.Findings[0].Rule != "large-heap" {
				t.Fatalf("got a live heap of %+v and %+v, want 243.85 MiB and large-heap", live, p.Findings)
			}
			if site := p.Largest[0]; site.Function != "main.keep" || math.Abs(site.Share-0.6) > 0.002 {
				t.Errorf("got %+v, want main.keep with 60%%", site)
			}
		})
	}
}

func TestWhatListingsShow(t *testing.T) {
	l := listings(t)
	const noHeap = `"live_heap_bytes":null`
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"no counts":      {l["last"], []string{`"objects":null`, `"heap_objects":null`, "no stacks"}},
		"files":          {l["files"], []string{"allocated by main.go (146 MiB, 60%)"}},
		"addresses":      {l["addresses"], []string{"main.keep (132 MiB, 54%; see main.go:31)"}},
		"cum":            {l["cum"], []string{"is 136 MiB", "look is main.load (81 MiB, 60%)"}},
		"a filter":       {l["focus"], []string{"is 244 MiB", "main.load (81 MiB, 33%)"}},
		"allocated":      {l["alloc_space"], []string{noHeap, `"sites":[{"function":"fmt.Sprintf"`, `"share":0.467`}},
		"a flag":         {"$ go tool pprof -alloc_space host/debug/pprof/heap\n" + from("Showing", l["last"]), []string{noHeap}},
		"live objects":   {l["inuse_objects"], []string{noHeap, `"objects":1536828`, `"bytes":null`}},
		"objects made":   {l["alloc_objects"], []string{noHeap, "14,956,252 objects allocated"}},
		"no type":        {from("Showing", l["last"]), []string{noHeap, "244 MiB, led by main.keep (60%)", "Nothing says"}},
		"no header":      {from("main.keep", l["last"]), []string{noHeap, "244 MiB, led by main.keep (60%)"}},
		"a saved name":   {"(pprof) \nSaved profile in pprof.alloc_space.inuse_space.001.pb.gz\n" + from("flat%", l["last"]), []string{noHeap}},
		"a lost header":  {l["first"] + from("Showing", l["alloc_space"]), []string{"is 136 MiB", "Nothing says"}},
		"growth":         {l["last"] + l["first"], []string{"rose by 108 MiB in 35 s", "main.keep (99.1 MiB, 92%)"}},
		"a rise":         {l["diff_base"], []string{noHeap, "rose by 108 MiB", "main.keep (99.1 MiB, 92%)"}},
		"a rise by flag": {"$ go tool pprof -base a b\n" + l["last"], []string{noHeap, "rose by 243 MiB"}},
		"a fall":         {l["shrunk"], []string{noHeap, "a fall of 108 MiB", `"findings":[]`}},
		"no marking":     {l["cpu-2"][:strings.Index(l["cpu-2"], "     190ms")], []string{`"cost":null`, `"profile_mark_share":null`}},
	} {
		t.Run(name, func(t *testing.T) {
			got := asJSON(analyze(t, c.text))
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("no %s in %s", want, got)
				}
			}
		})
	}
}

// The profile itself has 270 ms of marking, 10 ms of it in an assist.
func TestBoundsOnMarking(t *testing.T) {
	l := listings(t)
	for name, c := range map[string]struct {
		text        string
		least, most time.Duration
	}{
		"whole":   {l["cpu"], 270, 270},
		"cum":     {l["cpu-cum"], 260, 490},
		"samples": {l["cpu-samples"], 260, 490},
		"flat":    {l["cpu-2"], 230, 1280},
		"both":    {"```\n" + l["cpu-2"] + "```\n" + l["cpu-cum"], 260, 490},
		"no type": {from("flat%", l["cpu-cum"]), 260, 490},
	} {
		recordings, err := read(t, c.text)
		if err != nil {
			t.Fatal(name, err)
		}
		got := recordings[0].CPU.Listing.Marking
		if got.Least.Round(time.Millisecond) != c.least*time.Millisecond || got.Most.Round(time.Millisecond) != c.most*time.Millisecond {
			t.Errorf("%s: got %+v, want %d to %d ms", name, got, c.least, c.most)
		}
	}
}

func TestACostNeedsBoundsOnOneSide(t *testing.T) {
	for _, c := range []struct {
		marking, unlisted float64
		known             bool
	}{{5.1, 50, true}, {4.9, 50, false}, {2, 2.9, true}, {2, 3.1, false}} {
		own := 100 - c.marking - c.unlisted
		row := func(flat, sum float64, name string) string {
			return fmt.Sprintf("%.2fs %.2f%% %.2f%% %.2fs %.2f%% %s\n", flat, flat, sum, flat, flat, name)
		}
		p := analyze(t, "Type: cpu\n"+row(own, own, "main.work")+row(c.marking, own+c.marking, "runtime.scanobject"))
		if (p.Cost != nil) != c.known {
			t.Errorf("%+v: got a cost of %v", c, p.Cost)
		}
	}
}

func TestWhatIsNoListing(t *testing.T) {
	l := listings(t)
	for name, text := range map[string]string{
		"blocking":       strings.Replace(l["cpu"], "Type: cpu", "Type: delay", 1),
		"goroutines":     strings.Replace(l["inuse_objects"], "inuse_objects", "goroutine", 1),
		"unnamed counts": from("flat%", l["inuse_objects"]),
		"a log":          "disk 10GB 20% 35% 5GB 1% /data\ndisk 12GB 24% 37% 5GB 1% /logs\nrun go tool pprof for more\n",
	} {
		if _, err := read(t, text); err == nil {
			t.Errorf("%s was read", name)
		}
	}
	if _, err := read(t, strings.Repeat("flat  flat%   sum%  cum   cum%\n1MB 50% 50% 1MB 50% f\n", 1001)); err == nil ||
		!strings.Contains(err.Error(), "limit") {
		t.Errorf("1,001 listings: got %v", err)
	}
}

func FuzzListing(f *testing.F) {
	for _, text := range listings(f) {
		f.Add(text[:min(len(text), 1000)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		parser := top.Kind.New()
		for line := range strings.Lines(text) {
			top.Kind.Begin([]byte(line))
			parser.Take(paste.Line{Text: []byte(strings.TrimSpace(line))})
		}
		rec, _ := parser.End()
		if rec == nil {
			return
		}
		r, _ := report.Analyze([]*recording.Recording{rec}, report.Options{})
		if _, err := json.Marshal(r); err != nil {
			t.Error(err)
		}
	})
}
