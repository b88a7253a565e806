//go:build unix

package main

import (
	"math"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/gctriage/gctriage/gctrace"
)

// The peer is given every advantage: it is anchored, minds letter case, and
// knows one shape.
var cycleLine = regexp.MustCompile(`^gc (\d+) @([\d.]+)s (\d+)%: ([\d.]+)\+([\d.]+)\+([\d.]+) ms clock, ` +
	`([\d.]+)\+([\d.]+)/([\d.]+)/([\d.]+)\+([\d.]+) ms cpu, (\d+)->(\d+)->(\d+) MB, (\d+) MB goal, (\d+) MB stacks, (\d+) MB globals, (\d+) P( \(forced\))?`)

func parseWithRegexp(line []byte) (gctrace.Cycle, bool) {
	m := cycleLine.FindSubmatch(line)
	if m == nil {
		return gctrace.Cycle{}, false
	}
	whole := func(i int) int64 {
		n, _ := strconv.ParseInt(string(m[i]), 10, 64)
		return n
	}
	size := func(i int) gctrace.MiB { return gctrace.MiB(whole(i)) }
	millis := func(i int) time.Duration {
		f, _ := strconv.ParseFloat(string(m[i]), 64)
		return time.Duration(math.Round(f * 1e6))
	}
	return gctrace.Cycle{
		Fields: gctrace.HasStart | gctrace.HasCPU | gctrace.HasMarked | gctrace.HasGoal | gctrace.HasRoots,
		Number: whole(1), Start: 1000 * millis(2), Percent: int(whole(3)), Phases: 3,
		SweepTermination: millis(4), Mark: millis(5), MarkTermination: millis(6),
		SweepTerminationCPU: millis(7), AssistCPU: millis(8), BackgroundCPU: millis(9), IdleCPU: millis(10), MarkTerminationCPU: millis(11),
		HeapStart: size(12), HeapEnd: size(13), Marked: size(14), Goal: size(15), Stacks: size(16), Globals: size(17),
		Procs: int(whole(18)), Forced: m[19] != nil,
	}, true
}

func gcLines() [][]byte {
	p, lines := newProgram(), make([][]byte, 1024)
	for i := range lines {
		lines[i] = []byte(p.gcLine())
	}
	return lines
}

func TestParsersAgree(t *testing.T) {
	for _, line := range gcLines() {
		var r gctrace.Record
		want, ok := parseWithRegexp(line)
		if err := r.Parse(line); err != nil || !ok || r.Cycle != want {
			t.Fatalf("%s: got %+v, %v, want %+v", line, r.Cycle, err, want)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	lines := gcLines()
	var r gctrace.Record
	for _, parser := range []struct {
		name  string
		parse func(line []byte) bool
	}{
		{"gctrace", func(line []byte) bool { return r.Parse(line) == nil }},
		{"regexp", func(line []byte) (ok bool) { r.Cycle, ok = parseWithRegexp(line); return ok }},
	} {
		b.Run(parser.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if !parser.parse(lines[i%len(lines)]) {
					b.Fatal("no record")
				}
			}
		})
	}
}
