package gctrace

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"
)

const (
	us = time.Microsecond
	ms = time.Millisecond

	concurrent = HasStart | HasCPU | HasMarked
	current    = "gc 11 @0.756s 9%: 0.061+35+0.056 ms clock, 0.12+7.4/2.5/23+0.11 ms cpu, 47->60->14 MB, 62 MB goal, 37 MB stacks, 1 MB globals, 2 P"
)

func cycle(c Cycle) Record { return Record{Kind: KindCycle, Cycle: c} }

func scavenge(s Scavenge) Record { return Record{Kind: KindScavenge, Scavenge: s} }

var shapes = []struct {
	name, line string
	want       Record
}{
	{"Go 1.1", "gc13(4): 30+9+1 ms, 156 -> 107 MB 3000 -> 1600 (12800-11200) objects, 4(19) handoff, 3(48) steal, 45/28/5 yields",
		cycle(Cycle{Fields: HasMarked | HasObjects, Number: 13, Procs: 4, Phases: 3, MarkTermination: 40 * ms,
			HeapStart: 156, HeapEnd: 156, Marked: 107, Objects: 1600, Mallocs: 12800, Frees: 11200})},
	{"Go 1.4", "gc29(8): 1+2+7000+4 us, 30 -> 60 MB, 600 (3100-2500) objects, 8 goroutines, 508/44/0 sweeps, 2(10) handoff, 1(4) steal, 2/7/0 yields",
		cycle(Cycle{Fields: HasPreviousMarked | HasObjects, Number: 29, Procs: 8, Phases: 4, MarkTermination: 7007 * us,
			PreviousMarked: 30, HeapEnd: 60, Objects: 600, Mallocs: 3100, Frees: 2500})},
	{"before Go 1.5", "gc #2 @2.182s 1%: 1+2+3+4+5 ms clock, 6+7+0+8/9/10+11 ms cpu, 325->326->1 MB, 1 P (forced)",
		cycle(Cycle{Fields: concurrent, Number: 2, Start: 2182 * ms, Percent: 1, Phases: 5, SweepTermination: ms, Mark: 9 * ms, MarkTermination: 5 * ms,
			SweepTerminationCPU: 6 * ms, AssistCPU: 8 * ms, BackgroundCPU: 16 * ms, IdleCPU: 10 * ms, MarkTerminationCPU: 11 * ms,
			HeapStart: 325, HeapEnd: 326, Marked: 1, Procs: 1, Forced: true})},
	{"Go 1.5 with an absurd uptime", "gc 2 @18446744073.709s 0%: 0+0+0+0+0 ms clock, 0+0+0+0/0/0+0 ms cpu, 4->4->1 MB, 5 MB goal, 4 P",
		cycle(Cycle{Fields: HasCPU | HasMarked | HasGoal, Number: 2, Phases: 5, HeapStart: 4, HeapEnd: 4, Marked: 1, Goal: 5, Procs: 4})},
	{"Go 1.17 with GOGC=off", "gc 1 @0.380s 4%: 0.005+7.2+0 ms clock, 0.010+0/0.039/10+0 ms cpu, 16->16->8 MB, 17592186044415 MB goal, 2 P (forced)",
		cycle(Cycle{Fields: concurrent | HasGoal, Number: 1, Start: 380 * ms, Percent: 4, Phases: 3, SweepTermination: 5 * us, Mark: 7200 * us,
			SweepTerminationCPU: 10 * us, BackgroundCPU: 39 * us, IdleCPU: 10 * ms, HeapStart: 16, HeapEnd: 16, Marked: 8, Goal: 17592186044415, Procs: 2, Forced: true})},
	{"Go 1.18", current,
		cycle(Cycle{Fields: concurrent | HasGoal | HasRoots, Number: 11, Start: 756 * ms, Percent: 9, Phases: 3, SweepTermination: 61 * us, Mark: 35 * ms, MarkTermination: 56 * us,
			SweepTerminationCPU: 120 * us, AssistCPU: 7400 * us, BackgroundCPU: 2500 * us, IdleCPU: 23 * ms, MarkTerminationCPU: 110 * us,
			HeapStart: 47, HeapEnd: 60, Marked: 14, Goal: 62, Stacks: 37, Globals: 1, Procs: 2})},
	{"Go 1.27", "gc 5 @0.063s 13% (checking for goroutine leaks): 0+0+0 ms clock, 0+0/0/0+0 ms cpu, 3->3->1 MB, 4 MB goal, 0 MB stacks, 0 MB globals, 2 P",
		cycle(Cycle{Fields: concurrent | HasGoal | HasRoots, Number: 5, Start: 63 * ms, Percent: 13, LeakCheck: true, Phases: 3, HeapStart: 3, HeapEnd: 3, Marked: 1, Goal: 4, Procs: 2})},
	{"timer", "GC forced", Record{Kind: KindPeriodic}},

	{"assist ratio", "pacer: assist ratio=+8.500000e-001 (scan 1 MB in 3->4 MB) workers=6++2.500000e-001",
		Record{Kind: KindPacerStart, PacerStart: PacerStart{AssistRatio: 0.85, Scan: 1, Heap: 3, Goal: 4, DedicatedWorkers: 6, FractionalGoal: 0.25}}},
	{"assist ratio of Go 1.26", "pacer: assist ratio=+Inf (scan 0 MB in 3->4 MB) workers=0+0.25",
		Record{Kind: KindPacerStart, PacerStart: PacerStart{AssistRatio: math.Inf(1), Heap: 3, Goal: 4, FractionalGoal: 0.25}}},
	{"old pacer, with stray spaces", "pacer: H_m_prev=200 h_t=+5.000000e-001 H_T=300 h_a=+7.500000e-001 H_a=350 h_g=+1.000000e+000 H_g=400 u_a=+2.000000e-001 u_g=+3.000000e-001 W_a=77 Goal Δ =+5.000000e-001 actualΔ=-2.500000e-001 u_a/u_g=+6.666667e-001",
		Record{Kind: KindPacerEnd, PacerEnd: PacerEnd{Legacy: true, PreviousMarkedBytes: 200, TriggerGrowth: 0.5, TriggerBytes: 300, HeapGrowth: 0.75, HeapBytes: 350,
			GoalGrowth: 1, GoalBytes: 400, Utilization: 0.2, GoalUtilization: 0.3, WorkBytes: 77}}},
	{"new pacer", "pacer: 63% CPU (25 exp.) for 300+20+1 B work (150 B exp.) in 4000 B -> 4500 B (∆goal -100, cons/mark 0.5) [controller reset]",
		Record{Kind: KindPacerEnd, PacerEnd: PacerEnd{Utilization: 0.63, GoalUtilization: 0.25, WorkBytes: 321, StackWorkBytes: 20, GlobalsWorkBytes: 1,
			ExpectedWorkBytes: 150, TriggerBytes: 4000, HeapBytes: 4500, GoalBytes: 4600, ConsMark: 0.5, ControllerReset: true}}},
	{"sweep", "pacer: sweep done at heap size 3MB; allocated 1MB during sweep; swept 553 pages at 2.5e-05 pages/byte",
		Record{Kind: KindSweep, Sweep: Sweep{Heap: 3, Allocated: 1, Pages: 553, PagesPerByte: 2.5e-05}}},

	{"scvg release", "scvg3: 10 MB released", scavenge(Scavenge{Fields: HasWork | HasGeneration, Legacy: true, Generation: 3, WorkBytes: 10 << 20})},
	{"scvg state", "scvg-1: inuse: 8, idle: 11, sys: 19, released: 10, consumed: 9 (MB)",
		scavenge(Scavenge{Fields: HasSpans | HasReleased, Legacy: true, Forced: true, InUse: 8, Idle: 11, Sys: 19, ReleasedBytes: 10 << 20, Consumed: 9})},
	{"scvg of Go 1.13", "forced scvg: 1 MB released", scavenge(Scavenge{Fields: HasWork, Legacy: true, Forced: true, WorkBytes: 1 << 20})},
	{"scav of Go 1.14", "scav 1 KiB work, 2 KiB total, 96% util (forced)",
		scavenge(Scavenge{Fields: HasWork | HasReleased | HasUtilization, WorkBytes: 1 << 10, ReleasedBytes: 2 << 10, Percent: 96, Forced: true})},
	{"scav of Go 1.15", "scav 21 1 KiB work, 2 KiB total, 95% util [controller reset]",
		scavenge(Scavenge{Fields: HasWork | HasReleased | HasUtilization | HasGeneration, Generation: 21, WorkBytes: 1 << 10, ReleasedBytes: 2 << 10, Percent: 95, ControllerReset: true})},
	{"scav of Go 1.21", "scav 1 KiB work (bg), 2 KiB work (eager), 4 KiB now, 98% util",
		scavenge(Scavenge{Fields: HasWork | HasEager | HasReleased | HasUtilization, WorkBytes: 3 << 10, EagerBytes: 2 << 10, ReleasedBytes: 4 << 10, Percent: 98})},

	{"scan", "scan: class L 6 objs", Record{Kind: KindScan, Scan: Scan{Large: true, Objects: 6}}},
	{"scan of Green Tea", "scan: class 16B 278+44+1=323 objs, 11+1=12 spans",
		Record{Kind: KindScan, Scan: Scan{ClassBytes: 16, Objects: 323, GreenTea: true, SpanObjects: 45, Spans: 12}}},
	{"finalizers", "checkfinalizers: queue: 3 finalizers + 4 cleanups", Record{Kind: KindFinalizers, Finalizers: Finalizers{3, 4}}},
}

func TestEveryShape(t *testing.T) {
	for _, shape := range shapes {
		for _, text := range []string{shape.line, strings.ToUpper(shape.line), strings.ToLower(shape.line), strings.ReplaceAll(shape.line, ", ", " ,  ")} {
			for _, prefix := range []string{"", "Jan  2 10:00:00 gc-node app[7]: "} {
				want := shape.want
				want.Offset, want.End = len(prefix), len(prefix)+len(text)
				var got Record
				if err := got.Parse([]byte(prefix + text + "\r\n")); err != nil || got != want {
					t.Errorf("%s: %q\ngot  %+v, %v\nwant %+v", shape.name, prefix+text, got, err, want)
				}
			}
		}
	}
}

func TestNoPartOfACyclePassesForTheWhole(t *testing.T) {
	for end := range len(current) {
		want := ErrDamaged
		if end <= len("gc 11 @") {
			want = ErrNoRecord
		}
		r := Record{Kind: KindScan}
		if err := r.Parse([]byte(current[:end])); !errors.Is(err, want) || r != (Record{}) {
			t.Errorf("%q: got %+v, %v, want %v", current[:end], r, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]error{
		"GC forced by an operator":                           ErrNoRecord,
		"gc 5 things @home":                                  ErrNoRecord,
		"pacer: assist ratio=":                               ErrNoRecord,
		"scan: port 80":                                      ErrNoRecord,
		strings.Replace(current, "9%", "0/9%", 1):            ErrDamaged,
		strings.Replace(current, "35", "3 5", 1):             ErrDamaged,
		strings.Replace(current, "35", "99999999999999", 1):  ErrDamaged,
		strings.Replace(current, "60", "999999999999999", 1): ErrDamaged,
		strings.Replace(current, "2 P", "2 processes", 1):    ErrDamaged,
	} {
		if err := new(Record).Parse([]byte(line)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", line, err, want)
		}
	}
}

func TestParseDoesNotAllocate(t *testing.T) {
	var r Record
	for _, shape := range shapes {
		whole := []byte(shape.line)
		if n := testing.AllocsPerRun(10, func() { _, _ = r.Parse(whole), r.Parse(whole[:len(whole)/2]) }); n != 0 {
			t.Errorf("%s: %v allocations", shape.name, n)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, shape := range shapes {
		f.Add([]byte(shape.line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var r, again Record
		if r.Parse(line) != nil {
			return
		}
		if c := r.Cycle; c.Start < 0 || c.Pause() < 0 || c.Mark < 0 || c.BackgroundCPU < 0 {
			t.Errorf("overflow in %+v", c)
		}
		if err := again.Parse(line[r.Offset:r.End]); err != nil || again.Cycle != r.Cycle || again.Kind != r.Kind {
			t.Errorf("the record's own text %q gives %+v, %v, want %+v", line[r.Offset:r.End], again, err, r)
		}
	})
}
