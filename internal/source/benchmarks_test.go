package source

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

// benchmarksIn describes the benchmarks of each recording, as "package name×procs B/op allocs/op".
func benchmarksIn(t *testing.T, items ...evidence.Item) (lines []string, all []*recording.Recording) {
	t.Helper()
	all, err := Read(context.Background(), evidence.Set{Items: items})
	if err != nil {
		t.Fatal(err)
	}
	for _, rec := range all {
		for _, b := range rec.Benchmarks {
			lines = append(lines,
				fmt.Sprintf("%s %s×%d %v %v", b.Package, b.Name, b.Procs, b.BytesPerOp, b.AllocationsPerOp))
		}
	}
	return lines, all
}

// shop is what each output in benchmark/testdata holds.
var shop = []string{
	"example.com/shop/parse BenchmarkCopy×2 [1024] [1]",
	"example.com/shop/parse BenchmarkSplit/fields-16×2 [16] [1]",
	"example.com/shop/parse BenchmarkSplit/fields-64×2 [64] [1]",
	"example.com/shop/parse BenchmarkLoud×2 [128] [1]",
	"example.com/shop/store BenchmarkCopy×2 [256] [1]",
	"example.com/shop/store BenchmarkSum×2 [0] [0]",
}

func TestBenchmarksAsTheyArrive(t *testing.T) {
	output := func(name string) string { return string(fixture.Unpacked(t, "benchmark/testdata/"+name)) }
	plain := output("go1.26.txt")
	each := func(format string) (text string) {
		for i, line := range strings.Split(plain, "\n") {
			text += fmt.Sprintf(format, i+10, line)
		}
		return text
	}
	docker := each(`{"time":"2026-03-01T10:00:%dZ","stream":"stdout","log":%q}` + "\n")
	noise := strings.Repeat("level=info msg=working on BenchmarkLoud now\n", 1500)
	for name, content := range map[string]string{
		"plain": plain, "-v": output("go1.26-v.txt"), "-json": output("go1.26.json"),
		"-json of Go 1.19": output("go1.19.json"), "torn by GC lines": output("go1.26-gctrace.txt"),
		"PowerShell":        powerShell(plain),
		"tabs as spaces":    strings.ReplaceAll(plain, "\t", "    "),
		"spaces collapsed":  regexp.MustCompile(`[ \t]+`).ReplaceAllString(plain, " "),
		"in a fence":        "```\n$ go test -bench=BenchmarkCopy\n" + plain + "```\nBenchmarkCopy-2 is slow.\n",
		"quoted":            each("> %[2]s\n"),
		"indented":          each("    %[2]s\n"),
		"GitHub Actions":    each("bench\tRun go test\t2026-03-01T10:00:%d.1234567Z %s\n"),
		"Jenkins":           each("[2026-03-01T10:00:%d.123Z] %s\n"),
		"docker build":      each("#12 3.%d %s\n"),
		"docker's JSON":     strings.ReplaceAll(docker, `"}`, `\n"}`),
		"far into a log":    noise + plain + noise,
		"a loud benchmark":  strings.ReplaceAll(plain, "warming up 3 caches\n", "\n"+noise),
		"without its heads": strings.ReplaceAll(plain, "pkg: ", "in "),
	} {
		t.Run(name, func(t *testing.T) {
			got, all := benchmarksIn(t, text("out", content))
			if !slices.Equal(got, shop) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(shop, "\n"))
			}
			i := slices.IndexFunc(all, func(r *recording.Recording) bool { return r.Benchmarks != nil })
			if i >= 0 && len(all[i].Notes) > 0 {
				t.Errorf("got the notes %q, want none", all[i].Notes)
			}
		})
	}
}

func TestBenchmarksGoToTheChildThatRanThem(t *testing.T) {
	const lines = "pkg: shop\nBenchmarkA-2 10 5 ns/op 8 B/op 1 allocs/op\n"
	for name, c := range map[string]struct {
		items []evidence.Item
		want  []string
	}{
		"the second of two": {
			[]evidence.Item{
				text("a", cycles(1, 3)), usageOf(t, "a"), text("b", cycles(1, 5)), usageOf(t, "b"), text("b", lines),
			},
			[]string{"a 0", "b 1"},
		},
		"one without a log": {
			[]evidence.Item{usageOf(t, "a"), text("a", lines), usageOf(t, "b")},
			[]string{"a 1", "b 0"},
		},
		"a test that started other Go programs": {
			[]evidence.Item{text("a", cycles(1, 3)+cycles(1, 3)), usageOf(t, "a"), text("a", lines)},
			[]string{"a (run 1) 0", "a (run 2) 0", "a 1"},
		},
		"within a log": {[]evidence.Item{text("a", lines+cycles(1, 3))}, []string{"a (benchmarks) 1", "a 0"}},
		"two files":    {[]evidence.Item{text("a", lines), text("b", lines)}, []string{"a 1", "b 1"}},
	} {
		_, all := benchmarksIn(t, c.items...)
		var got []string
		for _, rec := range all {
			got = append(got, fmt.Sprint(rec.Name, " ", len(rec.Benchmarks)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOldBundlesOfBenchmarksGetACaution(t *testing.T) {
	for _, c := range []struct {
		name        string
		forced      int
		keeps, want bool
	}{{"a.test", 3, false, true}, {"a.test", 2, false, false}, {"a.test", 3, true, false}, {"server", 3, false, false}} {
		usage, err := json.Marshal(recording.Usage{
			Format: recording.UsageFormat, Wall: time.Second, KeepsBenchmarks: c.keeps,
		})
		if err != nil {
			t.Fatal(err)
		}
		log := strings.Replace(cycles(1, 9), " P\n", " P (forced)\n", c.forced)
		_, all := benchmarksIn(t, text(c.name, log), evidence.Bytes(c.name, usage))
		if got := strings.Contains(strings.Join(all[0].Notes, ""), "save the run again"); got != c.want {
			t.Errorf("%+v: got the notes %q", c, all[0].Notes)
		}
	}
}
