package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// sideBySide merges the lines of processes that began together, as time would.
func sideBySide(t *testing.T, logs ...[]string) []string {
	lines := slices.Concat(logs...)
	end := map[string]int64{}
	for i, c := range cyclesOf(t, lines) {
		end[lines[i]] = int64(c.End())
	}
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(end[a], end[b]) })
	return lines
}

func TestProcesses(t *testing.T) {
	a, b := simulate(1, 200), simulate(2, 200)
	cat := func(parts ...[]string) []string { return slices.Concat(parts...) }
	var doubled, ties []string
	for _, line := range a {
		doubled = append(doubled, line, line)
	}
	for block := range slices.Chunk(a, 5) {
		ties = cat(block, ties)
	}
	tests := []struct {
		name  string
		files [][]string
		want  [][]string
	}{
		{"first and last line", [][]string{{a[2], "...", a[199]}}, [][]string{{a[2], a[199]}}},
		{"elided stretches", [][]string{cat(a[:5], a[50:60], a[190:])}, [][]string{cat(a[:5], a[50:60], a[190:])}},
		{"elided, newest first", [][]string{{a[199], a[100], a[2]}}, [][]string{{a[2], a[100], a[199]}}},
		{"two elided runs", [][]string{{a[2], a[199], b[2], b[150]}}, [][]string{{a[2], a[199]}, {b[2], b[150]}}},
		{"an excerpt, then a restart", [][]string{cat(a[150:], b[:20])}, [][]string{a[150:], b[:20]}},
		{"a restart that reads the same", [][]string{cat(a[:30], a[:30])}, [][]string{a[:30], a[:30]}},
		{"a crash loop", [][]string{cat(a[:2], b[:2], simulate(3, 1))}, [][]string{a[:2], b[:2], simulate(3, 1)}},
		{"a gap where the last run ended", [][]string{cat(a[:12], b[:12], b[13:20])}, [][]string{a[:12], cat(b[:12], b[13:20])}},
		{"a gap up to where the last run ended", [][]string{cat(a[:12], b[:5], b[12:20])}, [][]string{a[:12], cat(b[:5], b[12:20])}},
		{"a restart after a short run, its start lost", [][]string{cat(b[:3], a[:100], b[50:60])}, [][]string{b[:3], a[:100], b[50:60]}},
		{"every line twice", [][]string{doubled}, [][]string{a}},
		{"a shipper's retry", [][]string{cat(a[:50], a[40:])}, [][]string{a}},
		{"a long retry", [][]string{cat(a[:150], a[10:])}, [][]string{a}},
		{"newest first, but not within a second", [][]string{ties}, [][]string{a}},
		{"rotated files run together", [][]string{cat(a[100:], a[50:100], a[:50])}, [][]string{a}},
		{"the same file twice", [][]string{a, a}, [][]string{a}},
		{"a rotated file is missing", [][]string{a[100:], a[:50]}, [][]string{cat(a[:50], a[100:])}},
		{"rotated with a restart", [][]string{b[30:], a[:50], cat(a[50:80], b[:30])}, [][]string{b, a[:80]}},
		{"a file each", [][]string{a, b}, [][]string{a, b}},
		{"rotated files of two", [][]string{a[:50], b[:70], a[50:], b[70:]}, [][]string{a, b}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var texts []string
			for _, lines := range test.files {
				texts = append(texts, join(lines))
			}
			expect(t, collect(t, texts...), test.want...)
		})
	}
}

func TestProcessesOnOneStream(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			logs := [][]string{simulate(seed, 60), simulate(seed+100, 60)}
			if x, y := cyclesOf(t, logs[0])[0].Goal, cyclesOf(t, logs[1])[0].Goal; max(x, y) < min(x, y)*5/4 {
				logs[1] = simulate(seed+200, 60) // nothing tells twins apart
			}
			lines := sideBySide(t, logs...)
			if lines[0] != logs[0][0] {
				slices.Reverse(logs)
			}
			got := collect(t, join(lines))
			expect(t, got, logs...)
			if !hasNote(got[0], "Several processes") {
				t.Errorf("notes %q do not own up to the guess", got[0].Notes)
			}
		})
	}
	a, b := simulate(1, 200), simulate(1, 30)
	expect(t, collect(t, join(wrappings[0].rows(b[10:], a[150:170]))), b[10:], a[150:170])
}

func TestNames(t *testing.T) {
	a, b := simulate(1, 5), simulate(2, 5)
	named := func(name string) wrapping {
		return wrappings[slices.IndexFunc(wrappings, func(w wrapping) bool { return w.name == name })]
	}
	pid := func(pid string, lines []string) string {
		return "Jan  2 10:00:00 node app[" + pid + "]: " + strings.Join(lines, "\nJan  2 10:00:00 node app["+pid+"]: ") + "\n"
	}
	tests := []struct{ text, want string }{
		{join(named("kubectl").rows(a)), "0.log"},
		{join(a) + join(b), "0.log (run 1), 0.log (run 2)"},
		{join(named("kubectl").rows(a, b)), "0.log (web-1/app), 0.log (web-2/app)"},
		{join(named("compose").rows(slices.Concat(a, b), b)), "0.log (web-1, run 1), 0.log (web-2), 0.log (web-1, run 2)"},
		{join(named("Loki").rows(a, b)), "0.log (web-1), 0.log (web-2)"},
		{join(named("stern").rows(a, b)), "0.log (web-1 app), 0.log (web-2 app)"},
		{pid("7", a) + pid("9", b), "0.log (node app[7]), 0.log (node app[9])"},
	}
	for _, test := range tests {
		var names []string
		for _, p := range collect(t, test.text) {
			names = append(names, p.Name)
		}
		if got := strings.Join(names, ", "); got != test.want {
			t.Errorf("%.60q: got %s, want %s", test.text, got, test.want)
		}
	}
}

func TestGo14LendsMarkedHeapToTheCycleBefore(t *testing.T) {
	lines := []string{
		"gc8(2): 5+10+900+2 us, 20 -> 40 MB, 400 (1500-1100) objects, 9 goroutines",
		"gc9(2): 5+10+900+2 us, 21 -> 42 MB, 450 (1600-1150) objects, 9 goroutines",
		"scvg0: inuse: 40, idle: 30, sys: 70, released: 5, consumed: 65 (MB)",
		"gc10(2): 5+10+900+2 us, 22 -> 44 MB, 500 (1700-1200) objects, 9 goroutines",
	}
	for _, rows := range [][]string{lines, reversed(lines)} {
		log := collect(t, join(rows))[0].Log
		if c := log.Cycles[0]; !c.Gives(gc.HasHeap) || c.HeapEnd != 40*units.MiB || c.Marked != 21*units.MiB {
			t.Errorf("first cycle %+v, want 40 MiB of which 21 marked", c)
		}
		if log.Cycles[2].Gives(gc.HasHeap) || log.LastMarked != 22*units.MiB || *log.Objects != 500 {
			t.Errorf("got %+v, want the last cycle's marked heap unknown, 22 MiB last printed, and 500 objects", log)
		}
		if want := (recording.Retained{InUse: 40 * units.MiB, Idle: 25 * units.MiB}); log.Retained == nil || *log.Retained != want {
			t.Errorf("retained %+v, want %+v", log.Retained, want)
		}
	}
}

func TestConvert(t *testing.T) {
	cycles := cyclesOf(t, []string{
		"gc 3 @1.000s 2%: 0.05+0+14 ms clock, 0.10+1/12/3+28 ms cpu, 8->8->4 MB, 9 MB goal, 2 P (forced)",
		"gc 4 @1.000s 2%: 0.05+3+14 ms clock, 0.10+1/12/3+28 ms cpu, 8->8->4 MB, 17592186044415 MB goal, 2 P (forced)",
	})
	if c := cycles[0]; c.MarkCPU() != 0 {
		t.Errorf("a forced cycle of Go 1.8 kept the mark time of the one before: %+v", c)
	}
	if c := cycles[1]; c.MarkCPU() == 0 || c.Goal != gc.NoGoal {
		t.Errorf("got %+v, want mark time and no goal", c)
	}
}

func TestReleases(t *testing.T) {
	const old = "gc 3 @1.000s 2%: 0.05+3+14 ms clock, 0.10+1/12/3+28 ms cpu, 8->8->4 MB, 9 MB goal, 2 P\n"
	current := join(simulate(1, 1))
	for text, want := range map[string]gc.Releases{
		old:                            {Oldest: 6, Newest: 17},
		old + "scvg3: 1 MB released\n": {Oldest: 6, Newest: 12},
		current:                        {Oldest: 18},
		current + "scav 2 0 KiB work, 8 KiB total, 9% util\n":                      {Oldest: 18, Newest: 18},
		current + "scav 0 KiB work (bg), 0 KiB work (eager), 8 KiB now, 9% util\n": {Oldest: 21},
		current + "scan: total 7 objs\n":                                           {Oldest: 25},
		current + "scvg3: 1 MB released\n":                                         {Oldest: 18},
	} {
		if got := collect(t, text)[0].Log.Releases; got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

// endless repeats what next gives.
type endless struct {
	next  func(i int) string
	count int
	rest  string
}

func (e *endless) Read(p []byte) (int, error) {
	if e.rest == "" {
		e.rest, e.count = e.next(e.count), e.count+1
	}
	n := copy(p, e.rest)
	e.rest = e.rest[n:]
	return n, nil
}

func TestLimits(t *testing.T) {
	line := simulate(1, 1)[0] + "\n"
	pods := &endless{next: func(i int) string { return fmt.Sprintf("[pod/web-%d/app] %s", i, line) }}
	if _, err := new(Collector).Read("pods", pods); !errors.Is(err, errTooManyProcesses) {
		t.Errorf("endless pods: got %v", err)
	}

	restarts := &endless{next: func(i int) string { return strings.Replace(line, "@", fmt.Sprint("@", 1+i), 1) }}
	var c Collector
	_, err := c.Read("restarts", io.LimitReader(restarts, int64(len(line))*2*MaxProcesses))
	if err == nil {
		_, err = c.Processes()
	}
	if !errors.Is(err, errTooManyProcesses) {
		t.Errorf("endless restarts: got %v", err)
	}

	c = Collector{cycles: MaxCycles}
	if _, err := c.Read("full", strings.NewReader(line)); !errors.Is(err, errTooManyCycles) {
		t.Errorf("one cycle too many: got %v", err)
	}
}
