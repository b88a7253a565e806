package gclog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// ownOutput lists kinds of line that a program prints. Those that are not
// repairable can pass for the runtime's, and may cost a record.
var ownOutput = []struct {
	name       string
	repairable bool
	line       func(r *rand.Rand) string
}{
	{"JSON", true, func(*rand.Rand) string { return ownJSON() }},
	{"log package", true, func(r *rand.Rand) string { return fmt.Sprintf("2026/01/02 10:00:%02d served", r.IntN(60)) }},
	{"ISO time", true, func(r *rand.Rand) string { return fmt.Sprintf("2026-01-02T10:00:%02dZ\tINFO\tserved", r.IntN(60)) }},
	{"time of day", true, func(r *rand.Rand) string { return fmt.Sprintf("%02d:30:00.123 served", r.IntN(24)) }},
	{"words like the runtime's", true, func(r *rand.Rand) string {
		return []string{"starting", "panic recovered", "POST /", "MB free", "ms", "running gc", "s3 upload", "[GIN] 200", "goal met"}[r.IntN(9)]
	}},
	{"false heads", false, func(r *rand.Rand) string { return []string{"gc tuned", "served"}[r.IntN(2)] }},
	{"stack trace", false, func(r *rand.Rand) string {
		return []string{"\t/src/main.go:12 +0x1d", "  at x", "--- FAIL", "", "+ set -x", "/usr/bin"}[r.IntN(6)]
	}},
	{"counts", false, func(r *rand.Rand) string { return fmt.Sprintf("%d requests served", r.IntN(300)) }},
	{"progress", false, func(r *rand.Rand) string { return fmt.Sprintf("%d/%d done", r.IntN(30), r.IntN(300)) }},
	{"access log", false, func(r *rand.Rand) string { return fmt.Sprintf("10.0.0.%d - - GET /", r.IntN(256)) }},
	{"bare numbers", false, func(r *rand.Rand) string { return fmt.Sprint(r.IntN(300)) }},
	{"durations", false, func(r *rand.Rand) string { return fmt.Sprintf("%dms elapsed", r.IntN(300)) }},
	{"processes", false, func(r *rand.Rand) string { return fmt.Sprintf("%d %crocesses", r.IntN(9), "pP"[r.IntN(2)]) }},
	{"sizes", false, func(r *rand.Rand) string { return fmt.Sprintf("%d MB written", r.IntN(300)) }},
	{"Unix time", true, func(r *rand.Rand) string { return fmt.Sprintf("1767225600.%d\tinfo", r.IntN(300)) }},
	{"kitchen clock", false, func(r *rand.Rand) string { return fmt.Sprintf("%d:04PM INF served", 1+r.IntN(12)) }},
}

func TestRepairNeverInventsANumber(t *testing.T) {
	for _, own := range ownOutput {
		for _, chance := range []float64{0.03, 0.2} {
			for _, order := range []string{"oldest first", "newest first"} {
				t.Run(fmt.Sprint(own.name, "/", chance, "/", order), func(t *testing.T) {
					random := rand.New(rand.NewPCG(5, 6))
					lines := simulate(7, 60)
					// A few whole records show the order.
					rows := slices.Concat(lines[:3], tearUp(random, lines[3:57], chance, func() string { return own.line(random) }), lines[57:])
					if order == "newest first" {
						rows = reversed(rows)
					}
					got := collect(t, join(rows))
					if own.repairable {
						expect(t, got, lines)
					}
					want := cyclesOf(t, lines)
					for _, p := range got {
						for _, c := range p.Log.Cycles {
							if int(c.Number) > len(want) || c != want[c.Number-1] {
								t.Fatalf("invented %+v", c)
							}
						}
					}
					if len(got) != 1 || len(got[0].Log.Cycles) < len(lines) && !hasNote(got[0], "damaged") {
						t.Errorf("got %s, want one process with its losses noted", outline(got))
					}
				})
			}
		}
	}
}

func TestTornAtAnyByte(t *testing.T) {
	lines := simulate(1, 8)
	for _, inserted := range []string{"\n", ownJSON() + "\n", "hello\nworld\n", "2026/01/02 10:00:00 served\n"} {
		for at := len("gc "); at <= len(lines[6]); at++ {
			if inserted != "\n" && at > len(lines[6])-len(forcedSuffix) && at < len(lines[6]) {
				continue // only a terminal breaks up the suffix
			}
			rows := slices.Clone(lines)
			rows[6] = rows[6][:at] + inserted + rows[6][at:]
			t.Run(fmt.Sprintf("%.5q/%d", inserted, at), func(t *testing.T) { expect(t, collect(t, join(rows)), lines) })
		}
	}
}

func TestFolds(t *testing.T) {
	lines := simulate(1, 15)
	for _, quote := range []string{"", "> ", "    "} {
		for width := 20; width < 150; width++ {
			var rows []string
			for _, line := range lines {
				for len(line) > width {
					at := strings.LastIndexByte(line[:width+1], ' ')
					if at < 0 {
						at = strings.IndexByte(line, ' ')
					}
					rows, line = append(rows, quote+line[:at]), line[at+1:]
				}
				rows = append(rows, quote+line)
			}
			t.Run(fmt.Sprintf("%q/%d", quote, width), func(t *testing.T) { expect(t, collect(t, join(rows)), lines) })
		}
	}
}

func TestOldShapesAreRepaired(t *testing.T) {
	for _, line := range []string{
		"gc7(2): 12+3+1 ms, 40 -> 21 MB 900 -> 400 (1500-1100) objects, 0(0) handoff, 0(0) steal, 0/0/0 yields",
		"gc7(2): 5+10+900+2 us, 21 -> 42 MB, 400 (1500-1100) objects, 9 goroutines, 7/3/0 sweeps",
		"gc #7 @1.000s 2%: 0.10+1.0+0.002+12+0.50 ms clock, 0.20+1.0+0+0/12/3.0+1.0 ms cpu, 8->9->4 MB, 2 P",
		"gc 7 @1.000s 2%: 0.10+12+0.50 ms clock, 0.20+0/12/3.0+1.0 ms cpu, 8->9->4 MB, 9 MB goal, 2 P",
	} {
		for at := len("gc "); at < len(line); at++ {
			t.Run(fmt.Sprint(at), func(t *testing.T) {
				expect(t, collect(t, line[:at]+ownJSON()+"\n"+line[at:]), []string{line})
			})
		}
	}
}

func TestDamage(t *testing.T) {
	a, b := simulate(1, 9), simulate(2, 40)
	cut := func(line, at string) (string, string) {
		i := strings.Index(line, at)
		return line[:i], line[i:]
	}
	head4, tail4 := cut(a[3], " ms cpu")
	head8, tail8 := cut(a[7], " ms cpu")
	otherHead, otherTail := cut(b[39], " ms cpu")
	without := func(numbers ...int) []string {
		return slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(numbers, 1+slices.Index(a, line)) })
	}
	tests := []struct {
		name, text string
		want       []string
		note       string
	}{
		{"a lost tail", join(a[:3]) + head4 + "\n" + join(a[4:]), without(4), "1 damaged GC line that could not be repaired, the first at line 4"},
		{"a lost newline too", join(a[:3]) + head4 + join(a[4:]), without(4), "1 damaged"},
		{"a cut at the end", join(a[:7]) + head8, a[:7], "1 damaged"},
		{"a later record's tail", join(a[:3]) + head4 + "\n" + join(a[4:7]) + tail8 + "\n" + a[8], without(4, 8), "1 damaged"},
		{"an elision", join(a[:3]) + head4 + "\n...\n" + tail8 + "\n" + a[8], without(4, 5, 6, 7, 8), "1 damaged"},
		{"two heads for one tail", join(a[:3]) + head4 + otherHead + "\n" + otherTail + "\n" + tail4 + "\n" + join(a[4:]), without(4), "2 damaged"},
		{"output without a newline", join(a[:3]) + head4 + "working..." + tail4 + "\n" + join(a[4:]), a, "Repaired 1 GC line"},
		{"a long wait", join(a[:3]) + head4 + strings.Repeat("served\n", 20_000) + tail4 + "\n" + join(a[4:]), a, "Repaired 1 GC line"},
		{"a scavenger's suffix", join(a[:3]) + "scav 0 KiB work, 8 KiB total, 9% utilhello\n (forced)\n" + join(a[3:]), a, ""},
		{"the program's own word", join(a[:3]) + "shutdown (forced)\n" + join(a[3:]), a, ""},
		{"PowerShell's error record", "app.exe : " + strings.Replace(a[0], "MB stacks", "\nMB stacks", 1) + "\nAt line:1 char:1\n    + CategoryInfo : NotSpecified: (" + a[0][:20] + "... globals, 4 P:String)\n" + join(a[1:]), a, "Repaired 1"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := collect(t, test.text)
			expect(t, got, test.want)
			if notes := got[0].Notes; test.note == "" && len(notes) > 0 || test.note != "" && (len(notes) != 1 || !strings.Contains(notes[0], test.note)) {
				t.Errorf("notes %q, want %q", notes, test.note)
			}
		})
	}
	t.Run("another process's record in mid-line", func(t *testing.T) {
		expect(t, collect(t, join(b[30:35])+join(a[:3])+head4+b[35]+"\n"+tail4+"\n"+join(a[4:])), b[30:36], a)
	})
}

func TestTornSuffixInAnyCase(t *testing.T) {
	const line = "gc 3 @1.000s 2%: 0.05+3+14 ms clock, 0.10+1/12/3+28 ms cpu, 8->8->4 MB, 9 MB goal, 2 P"
	for _, suffix := range []string{" (forced)", " (FORCED)", " (Forced)"} {
		torn := join([]string{line + "served a request (200)", suffix})
		expect(t, collect(t, torn), []string{line + " (forced)"})
	}
}
