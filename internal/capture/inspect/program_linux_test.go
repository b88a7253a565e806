//go:build amd64 || arm64

package inspect

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/gctriage/gctriage/internal/base/units"
)

// openSelf reads the test's own runtime. e2e/pid checks every figure, in other processes.
func openSelf(t *testing.T) *program {
	t.Helper()
	target, err := Open(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(target.Close)
	if target.program == nil {
		t.Skip(target.fixed.Notes) // as in a container that may not read even its own memory
	}
	return target.program
}

func TestCountersFollowTheProgram(t *testing.T) {
	p := openSelf(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(3 << 30))
	runtime.GC()
	var want runtime.MemStats
	runtime.ReadMemStats(&want)
	c, err := p.counters()
	if err != nil {
		t.Fatal(err)
	}
	if c.GOGC != -1 || c.MemoryLimit != 3*units.GiB || c.Cycles != int64(want.NumGC) ||
		max(c.Goal-units.Bytes(want.NextGC), units.Bytes(want.NextGC)-c.Goal) > 16*units.MiB {
		t.Errorf("got %+v, want GOGC=off, 3 GiB, %d cycles and a goal of %d", c, want.NumGC, want.NextGC)
	}
}

// planted stands in for the runtime's memory. A global never moves.
var planted [2048]uint64

func addrOf(index int) uint64 { return uint64(uintptr(unsafe.Pointer(&planted[index]))) }

func TestTornCountersAreRefused(t *testing.T) {
	p := openSelf(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	add := func(stats record, offset, n uint64) {
		binary.LittleEndian.PutUint64(stats.data[offset:], binary.LittleEndian.Uint64(stats.data[offset:])+n)
	}
	sound := p.record("mstats")
	if err := p.Read(sound.at(p.memstats)); err != nil {
		t.Fatal(err)
	}
	p.memstats = addrOf(0)
	inHeap := sound.field("heapStats.stats").Offset + p.Field("heapStatsDelta.inHeap").Offset
	for name, test := range map[string]struct {
		offset, more uint64
		want         error
	}{
		"sound":                {0, 0, nil},
		"a cycle is ending":    {sound.field("last_gc_unix").Offset, 1000, errUnsteady},
		"counted twice":        {inHeap, 1 << 32, errUnsteady},
		"more forced than run": {sound.field("numforcedgc").Offset, 1 << 20, errUnsteady},
		"a pause of years":     {sound.field("pause_ns").Offset, 1 << 60, errUnsteady},
	} {
		stats := record{p.Layout, "mstats", unsafe.Slice((*byte)(unsafe.Pointer(&planted)), len(sound.data))}
		copy(stats.data, sound.data)
		add(stats, test.offset, test.more)
		if got, err := p.readCounters(); !errors.Is(err, test.want) {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, test.want)
		}
	}
}

func TestDamagedListsEnd(t *testing.T) {
	p := openSelf(t)
	p.buckets = addrOf(0)
	for name, test := range map[string]struct {
		next, frames uint64
		want         string
	}{
		"sound":           {0, 0, ""},
		"a loop":          {addrOf(1), 0, "makes no sense"},
		"a wild pointer":  {8, 0, "memory that is missing"},
		"an absurd stack": {0, 1 << 40, "makes no sense"},
	} {
		planted, p.known = [len(planted)]uint64{addrOf(1)}, nil
		for field, value := range map[string]uint64{"allnext": test.next, "nstk": test.frames, "typ": 1, "size": 16} {
			planted[1+p.Field("bucket."+field).Offset/8] = value
		}
		err := p.findBuckets()
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}

	p.allgs, planted = addrOf(0), [len(planted)]uint64{addrOf(2), 1 << 40}
	if _, _, err := p.goroutineProfile(time.Now()); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("an absurd count of goroutines: got %v", err)
	}
	planted = [len(planted)]uint64{addrOf(2), 2, 8, 0}
	if data, _, err := p.goroutineProfile(time.Now()); err != nil || data == nil {
		t.Errorf("goroutines that cannot be read must be passed over: got %v", err)
	}
}
