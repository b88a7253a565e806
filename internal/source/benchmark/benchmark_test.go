package benchmark

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

func parse(text string) (*recording.Recording, error) {
	p := Kind.New()
	for line := range strings.SplitSeq(text, "\n") {
		Kind.Begin([]byte(line))
		p.Take(paste.Line{Text: []byte(line)})
	}
	return p.End()
}

func TestResults(t *testing.T) {
	const figures = "\t10\t2000 ns/op\t8 B/op\t1 allocs/op\n"
	const once = " [2e-06] [8] [1]"
	for name, c := range map[string]struct {
		text string
		want []string
		note string
	}{
		"-count": {
			text: "BenchmarkA-8" + figures + "BenchmarkA-8" + figures,
			want: []string{"BenchmarkA×8 [2e-06 2e-06] [8 8] [1 1]"},
		},
		"-cpu": {
			text: "BenchmarkA" + figures + "BenchmarkA-4" + figures,
			want: []string{"BenchmarkA×1" + once, "BenchmarkA×4" + once},
		},
		"-cpu, with a number in the name": {
			text: "BenchmarkA/n-16" + figures + "BenchmarkA/n-16-4" + figures,
			want: []string{"BenchmarkA/n-16×1" + once, "BenchmarkA/n-16×4" + once},
		},
		"one processor, with a number in the name": {
			text: "BenchmarkA" + figures + "BenchmarkB/n-16" + figures,
			want: []string{"BenchmarkA×1" + once, "BenchmarkB/n-16×1" + once},
		},
		"a date in the name": {text: "BenchmarkA/2026-03" + figures, want: []string{"BenchmarkA/2026-03×1" + once}},
		"no -benchmem":       {text: "BenchmarkA-8 10 2000 ns/op", want: []string{"BenchmarkA×8 [2e-06] [] []"}},
		"no time, and odd metrics": {
			text: "BenchmarkA-8 10 NaN hits/op -1.5e+06 drift +Inf % 8 B/op 1 allocs/op",
			want: []string{"BenchmarkA×8 [] [8] [1]"},
		},
		"cut within a line": {
			text: "BenchmarkA-8 10 2000 ns/op 8 B/op 1 allo",
			want: []string{"BenchmarkA×8 [2e-06] [8] []"},
		},
		"with a remark": {
			text: "old: BenchmarkA-8 10 2000 ns/op 8 B/op 1 allocs/op <- see",
			want: []string{"BenchmarkA×8" + once},
		},
		"prints its name": {
			text: "BenchmarkA-8 \tBenchmarkA\nBenchmarkA\n" + figures,
			want: []string{"BenchmarkA×8" + once},
		},
		"within a GC line": {
			text: "gc 1 @0.1s 0%: 0.01BenchmarkA-8 \t+0.3 ms clock\ngc 2 @0.2s 0%: " + figures,
			want: []string{"BenchmarkA×8" + once},
		},
		"a failure": {
			text: "BenchmarkA-8 \t--- FAIL: BenchmarkA-8\nBenchmarkB-8" + figures,
			want: []string{"BenchmarkA×8 [] [] []", "BenchmarkB×8" + once}, note: "with no result: BenchmarkA-8",
		},
		"a panic": {
			text: "pkg: shop\nBenchmarkA-8 \tpanic: oh\nshop.BenchmarkA(0xc0)\nexit status 2\nFAIL\tshop\t0.1s",
			want: []string{"BenchmarkA×8 [] [] []"}, note: "go test failed in shop",
		},
		"cut short": {text: "pkg: shop\nBenchmarkA-8 \t", want: []string{"BenchmarkA×8 [] [] []"}, note: "cut short"},
		"a skip": {
			text: "pkg: shop\nBenchmarkA\n--- SKIP: BenchmarkA\nBenchmarkB-8" + figures,
			want: []string{"BenchmarkB×8" + once},
		},

		"a result without its name": {text: figures},
		"a program's own words": {
			text: "Benchmarking 10 5 ns/op\nBenchmark took 10 5 ns/op\nBenchmarkJob\nserved 3 5 req/op",
		},
	} {
		rec, err := parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		notes := ""
		if rec != nil {
			for _, b := range rec.Benchmarks {
				got = append(got,
					fmt.Sprintf("%s×%d %.4g %v %v", b.Name, b.Procs, b.SecondsPerOp, b.BytesPerOp, b.AllocationsPerOp))
			}
			notes = strings.Join(rec.Notes, " ")
		}
		if !slices.Equal(got, c.want) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got %q with the notes %q, want %q with %q", name, got, notes, c.want, c.note)
		}
	}
}

func TestFramesBeginNoPassage(t *testing.T) {
	for _, line := range []string{
		"#\t0x4f6b1c\tshop.BenchmarkA+0x1c\t/src/a_test.go:9", "shop.BenchmarkA(0xc000102008)",
		"  512kB 50% 50%  512kB 50%  shop.BenchmarkA", "#\t0x4f6b1c\tshop.readBenchmark+0x1c\t/src/a.go:9",
	} {
		if at := Kind.Begin([]byte(line)); at >= 0 {
			t.Errorf("%q: a passage begins at %d, want none", line, at)
		}
	}
}

func TestLimit(t *testing.T) {
	for extra, refused := range []bool{false, true} {
		p := &parser{found: make([]recording.Benchmark, MaxResults-1+extra)}
		p.Take(paste.Line{Text: []byte("BenchmarkA 1 1 ns/op")})
		if _, err := p.End(); (err != nil) != refused {
			t.Errorf("%d results past the limit: got the error %v", extra, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"go1.26.txt", "go1.26-v.txt", "go1.26-gctrace.txt"} {
		f.Add(string(fixture.Unpacked(f, "testdata/"+name)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		rec, _ := parse(text)
		if rec == nil {
			return
		}
		for _, b := range rec.Benchmarks {
			impossible := func(v float64) bool { return v < 0 || math.IsNaN(v) || math.IsInf(v, 0) }
			if !strings.Contains(text, b.Printed()) || b.Procs < 1 ||
				slices.ContainsFunc(slices.Concat(b.SecondsPerOp, b.BytesPerOp, b.AllocationsPerOp), impossible) {
				t.Errorf("%q gave %+v", text, b)
			}
		}
	})
}
