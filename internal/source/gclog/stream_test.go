package gclog

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
)

// stream writes text in pieces of size, and returns the lines of each process.
func stream(t testing.TB, text string, size int) (names []string, lines map[string][]string) {
	t.Helper()
	lines = map[string][]string{}
	s := NewStream(func(e Event) {
		if lines[e.Process] == nil {
			names = append(names, e.Process)
		}
		lines[e.Process] = append(lines[e.Process], e.Text)
	})
	for piece := range slices.Chunk([]byte(text), size) {
		if _, err := s.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	return names, lines
}

func TestStreamTakesEveryWrappingInAnyPieces(t *testing.T) {
	a := simulate(1, 6)
	torn := tearUp(rand.New(rand.NewPCG(3, 4)), a, 0.05, ownJSON)
	for _, w := range wrappings {
		for _, size := range []int{1, 61, 1 << 20} {
			names, lines := stream(t, w.file(w.rows(torn)), size)
			if len(names) != 1 || !slices.Equal(cyclesOf(t, lines[names[0]]), cyclesOf(t, a)) {
				t.Errorf("%s in pieces of %d: got %q", w.name, size, lines)
			}
		}
	}
}

func TestStreamNamesLifetimes(t *testing.T) {
	a, b := simulate(1, 30), simulate(2, 5)
	names, lines := stream(t, join(slices.Concat(a[:9], a[7:9], a[20:], b)), 100)
	if !slices.Equal(names, []string{"", "run 2"}) || !slices.Equal(lines[""], slices.Concat(a[:9], a[20:])) {
		t.Errorf("a repeat, a gap and a restart: got %q", lines)
	}
	names, _ = stream(t, join(prefixed("", "", "POD | ").rows(slices.Concat(b, b), a)), 100)
	if want := []string{"web-1", "web-2", "web-1, run 2"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestStreamReportsAtOnce(t *testing.T) {
	a := simulate(1, 3)
	var events []Event
	s := NewStream(func(e Event) { events = append(events, e) })
	fmt.Fprint(s, "GC forced\n", a[0], "\n")
	if len(events) != 1 || events[0].Cycle.Trigger != gc.Periodic || events[0].Text != "GC forced\n"+a[0] || events[0].Releases.Oldest != 18 {
		t.Fatalf("got %+v, want the periodic cycle", events)
	}
	fmt.Fprint(s, a[1][:30], "\n", a[2], "hello\n (forced)\n")
	if len(events) != 2 || events[1].Text != a[2]+" (forced)" {
		t.Errorf("got %+v, want the forced cycle", events)
	}
}

func TestStreamMemoryIsFlat(t *testing.T) {
	lines := simulate(1, 100)
	lifetime := []byte(join(lines) + lines[5][:40] + "\n" + strings.Repeat("served\n", 100))
	s := NewStream(func(Event) {})
	heapAfter := func(lifetimes int) uint64 {
		for range lifetimes {
			if _, err := s.Write(lifetime); err != nil {
				t.Fatal(err)
			}
		}
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m.HeapAlloc
	}
	early, late := heapAfter(50), heapAfter(500)
	if runtime.KeepAlive(s); late > early+1<<20 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
}
