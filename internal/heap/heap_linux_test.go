package heap

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// startHolder runs testdata/holder, and gives its live heap.
func startHolder(t *testing.T, flags ...string) (target *process.Process, live units.Bytes) {
	t.Helper()
	exe := filepath.Join(t.TempDir(), "holder")
	args := slices.Concat([]string{"build", "-o", exe}, flags, []string{"./testdata/holder"})
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), exe)
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed
	if _, err := fmt.Fscanln(bufio.NewReader(out), (*int64)(&live)); err != nil {
		t.Fatal(err)
	}
	target, err := process.Open(cmd.Process.Pid)
	if errors.Is(err, process.ErrPermission) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(target.Close)
	return target, live
}

// whileIdle stands in for a stop, which a program that only waits does not need.
func whileIdle(longest time.Duration, work func([]process.Thread, time.Time) error) (time.Duration, error) {
	return 0, work(nil, time.Now().Add(longest))
}

func read(t *testing.T, flags ...string) *snapshot.Snapshot {
	t.Helper()
	target, live := startHolder(t, flags...)
	s, err := fromProcess(t.Context(), target, whileIdle, Options{MaxStop: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	if !near(s.Totals.Live.Bytes, live, 0.001) || !near(s.Totals.Garbage, 6<<20, 0.01) {
		t.Errorf("got %d bytes live and %d of garbage, want %d and %d", s.Totals.Live.Bytes, s.Totals.Garbage, live,
			6<<20)
	}
	return s
}

func near(got, want units.Bytes, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

// find follows names, or types where they have none.
func find(holders []*snapshot.Holder, path string) (h *snapshot.Holder) {
	for name := range strings.SplitSeq(path, " > ") {
		i := slices.IndexFunc(holders, func(h *snapshot.Holder) bool { return h.Name == name || h.Type == name })
		if i < 0 {
			return &snapshot.Holder{}
		}
		h, holders = holders[i], holders[i].Children
	}
	return h
}

func TestHolders(t *testing.T) {
	s := read(t)
	for path, want := range map[string]units.Bytes{
		// A goroutine points to one of these too.
		"main.app > .cache > .entries > map values > .body":  1000 * 1024,
		"main.app > .cache > .entries > map values > .owner": 5 << 20,
		"main.app > .config > .body":                         2 << 20,
		"main.app > *strings.Reader > .s":                    1 << 20,
		"main.static > .entries > map values > .body":        3 << 20,
		"main.recent > *list.Element > .Value > .body":       1000 * 2048,
		"main.queue > .root > .next > .Value > .body":        999 * 256, // and one at the tail
		"main.root":           1023 * 128,
		"*main.entry > .body": 4 << 20,
		"main.concurrent > .m > .root > .children > elements > .value > .body": 1000 * 512,
		"main.full > channel buffer > .body":                                   1000 * 128,
		"main.serve > request > .body":                                         10 * 128 << 10,
		"finalizers > due":                                                     16 * 64 << 10,
		"finalizers > cycles":                                                  129 * 128,
		"main.static > .below > .entries > map values > .body":                 7 << 20,
		"main.jobs > old elements > .body":                                     990 * 64,
		"main.jobs > elements > .body":                                         10 * 64,
		"main.serve > map[int]*main.entry > map values > .body":                10 * 100 * 32,
	} {
		if got := find(s.Holders, path).Retained.Bytes; !near(got, want, 0.001) {
			t.Errorf("%s: got %d bytes, want %d", path, got, want)
		}
	}
	for path, want := range map[string][]string{
		"*main.entry":                 {"main.first", "main.second"},
		"main.recent > *list.Element": {".index", ".order"},
		"main.app > .cache > .entries > map values > .owner": nil,
	} {
		if got := slices.Sorted(slices.Values(find(s.Holders, path).Owners)); !slices.Equal(got, want) {
			t.Errorf("%s: got the owners %q, want %q", path, got, want)
		}
	}
	if root := find(s.Holders, "main.root"); !root.Chain || len(root.Children) > 0 || root.Retained.Scan != 1023*16 {
		t.Errorf("got the tree %+v, want one chain with two pointers in each link", root)
	}
	g := find(s.Holders, "main.serve").Goroutines
	if g == nil || g.Count != 10 || g.Parked != 10 || filepath.Base(g.At.File) != "main.go" {
		t.Errorf("got the goroutines %+v, want 10 that are parked in main.go", g)
	}
	for path, want := range map[string]string{"main.players": "main.player.conn is an interface", "main.words": ""} {
		if got := find(s.Holders, path).Flat; got == nil || got.Obstacle != want {
			t.Errorf("%s: got %+v for flat, want the obstacle %q", path, got, want)
		}
	}
	checkWaste(t, s.Holders)
}

func checkWaste(t *testing.T, holders []*snapshot.Holder) {
	t.Helper()
	for path, want := range map[string]snapshot.WasteKind{
		"main.words > elements": snapshot.PinnedBuffer,
		"main.quarter":          snapshot.UnusedCapacity, "main.half": "",
		"main.emptied": snapshot.SparseMap, "main.kept": "",
		"main.full": snapshot.FullChannel, "main.roomy": "",
	} {
		h, got := find(holders, path), snapshot.WasteKind("")
		for _, w := range h.Waste {
			got += w.Kind
		}
		if got != want || h.Retained.Bytes == 0 {
			t.Errorf("%s: got the waste %q in %v, want %q", path, got, h.Retained.Bytes, want)
		}
	}
}

func TestTypesOfAStrippedProgramAreInferred(t *testing.T) {
	s := read(t, "-ldflags=-s -w")
	for path, want := range map[string]units.Bytes{
		"*main.server > .cache > .entries > map values > .body": 1000 * 1024,
		"*main.lru > *list.Element > .Value > .body":            1000 * 2048,
		"*main.tree": 1023 * 128,
		"chan *main.entry > channel buffer > .body":             1000 * 128,
		"main.serve > map[int]*main.entry > map values > .body": 10 * 100 * 32,
	} {
		if got := find(s.Holders, path).Retained.Bytes; !near(got, want, 0.001) {
			t.Errorf("%s: got %d bytes, want %d", path, got, want)
		}
	}
	name := find(s.Holders, "*main.server").Name
	if s.Program.Names != snapshot.Stripped || !strings.Contains(name, "used by main.") {
		t.Errorf("got names %q and the variable %q, want it named by a function of main", s.Program.Names, name)
	}
}

func TestRefusesALongStopBeforehand(t *testing.T) {
	target, _ := startHolder(t)
	stop := func(time.Duration, func([]process.Thread, time.Time) error) (time.Duration, error) {
		t.Fatal("the process was stopped")
		return 0, nil
	}
	if _, err := fromProcess(t.Context(), target, stop, Options{MaxStop: time.Nanosecond}); err == nil ||
		!strings.Contains(err.Error(), "--max-stop") {
		t.Errorf("got %v, want a refusal that names --max-stop", err)
	}
}

var damageRounds = flag.Uint64("damage-rounds", 48, "how many kinds of damaged memory to try")

// damaged is memory in which some words are wrong: the same ones at every read.
type damaged struct {
	process.Memory
	seed, every uint64
}

func (d damaged) Read(ranges ...process.Range) error {
	err := d.Memory.Read(ranges...)
	for _, r := range ranges {
		for at := (r.Addr + 7) &^ 7; r.Holds(at, 8); at += 8 {
			if (at^d.seed)*0x9e3779b97f4a7c15>>32%d.every != 0 {
				continue
			}
			random, old := rand.New(rand.NewPCG(d.seed, at)), r.Word(at)
			wrong := []uint64{
				0, random.Uint64(), old ^ 1<<random.IntN(64), at, at - 8*random.Uint64N(4), r.Word(at - 160),
				math.MaxUint64,
			}
			binary.LittleEndian.PutUint64(r.Data[at-r.Addr:], wrong[random.IntN(len(wrong))])
		}
	}
	return err
}

func TestDamagedMemoryGivesAnErrorOrATreeThatAddsUp(t *testing.T) {
	target, _ := startHolder(t, "-ldflags=-s -w", "-buildmode=pie") // its types are in memory too
	rounds := *damageRounds
	answers := 0
	for seed := range rounds {
		s, err := readDamaged(t.Context(), target, damaged{target, seed << 3, 300 << (seed % 8)})
		if err != nil {
			continue
		}
		var sum snapshot.Size
		for _, h := range s.Holders {
			sum.Add(h.Retained)
		}
		if answers++; sum != s.Totals.Live {
			t.Errorf("seed %d: the holders have %+v, and the heap %+v", seed, sum, s.Totals.Live)
		}
	}
	if answers == 0 || answers == int(rounds) {
		t.Errorf("%d of %d readings gave an answer; want some of them, so that both ways are tried", answers, rounds)
	}
}

func readDamaged(ctx context.Context, target *process.Process, memory process.Memory) (*snapshot.Snapshot, error) {
	p, err := goprog.Open(memory, target.Exe, target.Entry)
	if err != nil {
		return nil, err
	}
	j, err := start(ctx, p, frozen.Source{Memory: memory, Size: 256 << 20}, Options{})
	if err != nil {
		return nil, err
	}
	h, err := j.reader.Copy(ctx, nil, j.budget.allowed)
	if err != nil {
		return nil, err
	}
	return j.analyze(ctx, h)
}

// halfAppended is memory in which a slice has one more element, which is not yet set.
type halfAppended struct {
	process.Memory
	header uint64
}

func (h halfAppended) Read(ranges ...process.Range) error {
	err := h.Memory.Read(ranges...)
	for _, r := range ranges {
		if length := h.header + 8; r.Holds(length, 8) {
			binary.LittleEndian.PutUint64(r.Data[length-r.Addr:], r.Word(length)+1)
		}
	}
	return err
}

func TestAStopWhileTheRuntimeAddsASpan(t *testing.T) {
	target, live := startHolder(t)
	p, err := goprog.Open(target, target.Exe, target.Entry)
	if err != nil {
		t.Fatal(err)
	}
	mheap, err := p.Global("runtime.mheap_")
	if err != nil {
		t.Fatal(err)
	}
	s, err := readDamaged(t.Context(), target, halfAppended{target, mheap + p.Field("mheap.allspans").Offset})
	if err != nil {
		t.Fatal(err)
	}
	if !near(s.Totals.Live.Bytes, live, 0.001) {
		t.Errorf("got %d bytes live, want %d", s.Totals.Live.Bytes, live)
	}
}
