package heap

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

func wantOneScreen(t *testing.T, r *Result) {
	t.Helper()
	d := r.Screen()
	for line := range strings.SplitSeq(d.String(), "\n") {
		if document.Clip(line, 80) != line || d.Height() > document.ScreenLines {
			t.Fatalf("too wide or too long:\n%s", d)
		}
	}
}

// crowded has many deep holders, each with a finding, and many notes. Every name is word, so many times.
func crowded(word string, times int, b units.Bytes) *snapshot.Snapshot {
	name := strings.Repeat(word, times)
	var holders tops
	for i := range 12 {
		size := b / units.Bytes(i+1)
		h := wasting(snapshot.PinnedBuffer, size, size)
		h.Name, h.Type, h.Owners = name, name, []string{name, name + "2", name + "3"}
		h.AllocatedAt = &snapshot.Place{Function: name, File: name}
		for range 20 {
			h = holder(fmt.Sprint(".f", i, name), name, size, h)
			h.Owners = []string{name, name + "2"}
		}
		h.Goroutines = &snapshot.Goroutines{Count: int(size / mib), At: snapshot.Place{File: name}}
		holders = append(holders, h)
	}
	s := heapOf(holders...)
	s.Program.Name, s.Program.Names, s.Totals.RSS = name, snapshot.Stripped, &b
	s.Notes = slices.Repeat([]string{strings.Repeat(name+" ", 5)}, 20)
	return s
}

func TestTheLargestInputsFitTheScreen(t *testing.T) {
	for _, word := range []string{"long", "決", "a b ", "\x1b"} {
		for _, times := range []int{1, 10, 200} {
			small, large, core := crowded(word, times, 300*mib), crowded(word, times, 900*mib), crowded(word, times, mib)
			core.Stopped, core.Totals.RSS = nil, nil
			piled := crowded(word, times, 900*mib)
			piled.Totals.Goroutines = 1e6
			for _, r := range []*Result{
				New(large), New(core), compared(t, small, large), compared(t, small, piled), compared(t, large, small),
			} {
				wantOneScreen(t, r)
				wantIn(t, r.Screen().String(), "Next", "Note", "more notes.", "Add --details")
			}
		}
	}
}

func TestTheScreenSaysWhatAFixSaves(t *testing.T) {
	r := New(heapOf(wasting(snapshot.PinnedBuffer, 50*mib, 40*mib), server(150*mib)))
	wantIn(t, r.Screen().String(), "Warning main.x uses 10 MiB", "Saves up to 40 MiB, 20% of the live heap.")
}

// The pool is the larger finding, and only the other is a warning.
func TestTheScreenExplainsItsStatus(t *testing.T) {
	pool := holder("main.p", "sync.Pool", 60*mib, holder(snapshot.PoolItems, "*bytes.Buffer", 60*mib))
	r := New(heapOf(pool, wasting(snapshot.SparseMap, 20*mib, 20*mib)))
	wantIn(t, r.Screen().String(), "ATTENTION", "Warning main.x takes 20 MiB", "Also oversized-pool, 60 MiB: main.p")
}

func TestTheScreenGivesAPathOnce(t *testing.T) {
	for _, r := range []*Result{New(heapOf(server(60 * mib))), compared(t, heapOf(server(mib)), later(server(60*mib)))} {
		if text := r.Screen().String(); strings.Count(text, "*Entry.body") != 1 {
			t.Errorf("got\n%s", text)
		}
	}
}

func TestALongIntervalIsNotAskedForAgain(t *testing.T) {
	for interval, want := range map[time.Duration]bool{time.Hour - time.Second: true, time.Hour: false} {
		s := heapOf(server(20 * mib))
		s.Taken, s.Totals.RSS = s.Taken.Add(interval), new(40*mib)
		text := compared(t, heapOf(server(20*mib)), s).Screen().String()
		if strings.Contains(text, "gctriage heap --duration 1h 7") != want {
			t.Errorf("after %v: got\n%s", interval, text)
		}
	}
}

func TestAProcessThatEndedIsNotToBeReadAgain(t *testing.T) {
	first := heapOf(server(20 * mib))
	first.Totals.RSS = new(40 * mib)
	r, _ := Process{Ended: func() bool { return true }}.Follow(t.Context(), first, time.Hour)
	if text := r.Screen().String(); strings.Contains(text, "--duration") {
		t.Errorf("got\n%s", text)
	}
}

func TestGoroutinesThatPiledUpAreCounted(t *testing.T) {
	before, after := heapOf(waiting(5, 5, 0, mib)), later(waiting(2005, 2005, 2*mib, 5*mib))
	before.Totals.Goroutines, after.Totals.Goroutines = 5, 2005
	h := after.Holders[0]
	h.Goroutines.At = snapshot.Place{File: "/src/wait.go", Line: 9}
	h.Children = tops{holder("goroutine", "*runtime.g", mib), holder("", "*runtime.sudog", mib)}
	text := compared(t, before, after).Screen().String()
	wantIn(t, text, "main.wait went from 5 to 2,005 in 60 s.",
		"They use 6 MiB more memory, stacks included: 6 MiB a minute.", "wait.go:9")
	if strings.Count(text, "main.wait") != 1 || strings.Contains(text, "runtime.") {
		t.Errorf("the leak is told again:\n%s", text)
	}
}

func TestOtherGrowthTakesOneLine(t *testing.T) {
	r := compared(t, heapOf(), later(holder("main.x", "X", 9*mib), holder("main.y", "Y", 3*mib), server(20*mib)))
	wantIn(t, r.Screen().String(), "Also Other holders grew by at least 12 MiB.", "+3 MiB main.y")
}

func TestAHeapWithoutALargeHolderSaysSo(t *testing.T) {
	for count, want := range map[int]bool{4: false, 5: true} {
		r := New(heapOf(slices.Repeat(tops{holder("main.x", "X", mib)}, count)...))
		if strings.Contains(r.Headline, "spread over many holders") != want {
			t.Errorf("%d equal holders: got %q", count, r.Headline)
		}
	}
}
