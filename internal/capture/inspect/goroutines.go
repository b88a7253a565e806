package inspect

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

const (
	// So many goroutines have 8 GiB of stacks at the least, and take some seconds to read.
	mostGoroutines = 4 << 20
	mostProcs      = 1 << 16
	// A profile keeps this many frames of a stack, as runtime/pprof does. They seldom take more bytes.
	mostFrames, mostStackBytes = 128, 32 << 10
	// goroutineBatch is small, so that few have moved on by the time that their stacks are read.
	goroutineBatch = 256
)

// countGoroutines is runtime.NumGoroutine: all that were ever made, less the free ones and the runtime's.
func (p *program) countGoroutines() *int64 {
	if p.sched == 0 || p.allgs == 0 || p.allp == 0 {
		return nil
	}
	sched := p.record("schedt")
	made, err := p.Value(p.allgs+8, word)
	procs, procsErr := p.pointers(p.allp, mostProcs)
	if errors.Join(err, procsErr, p.Read(sched.at(p.sched))) != nil {
		return nil
	}
	// Go 1.25 moved the lengths into the lists. A field that a release lacks reads as 0.
	count := int64(made)
	for _, name := range []string{"ngsys", "gFree.n", "gFree.stack.size", "gFree.noStack.size"} {
		count -= int64(int32(sched.value(name)))
	}
	free := p.Field("p.gFree.n")
	if free.Size == 0 {
		free = p.Field("p.gFree.size")
	}
	for _, proc := range procs {
		n, err := p.Value(proc, free)
		if err != nil {
			return nil
		}
		count -= int64(int32(n))
	}
	return new(max(1, count))
}

// goroutineProfile counts the program's goroutines by their stacks.
func (p *program) goroutineProfile(taken time.Time) (data []byte, note string, err error) {
	if p.allgs == 0 {
		return nil, "", errors.New("the runtime's list of goroutines was not found")
	}
	all, err := p.pointers(p.allgs, mostGoroutines)
	if err != nil {
		return nil, "", err
	}
	t := tally{program: p, decode: p.GoroutineDecoder(), index: map[string]int{}}
	for batch := range slices.Chunk(all, goroutineBatch) {
		if err := t.add(batch); err != nil {
			return nil, "", err
		}
	}
	b := p.newProfile(taken, valueType("goroutine", "count"), 1, valueType("goroutine", "count"))
	for i, stack := range t.stacks {
		b.add(stack, t.counts[i])
	}
	data, err = b.encode()
	return data, "", err
}

// A tally counts goroutines by the instructions on their stacks.
type tally struct {
	*program
	decode func(process.Range) (goprog.Goroutine, bool)
	index  map[string]int // into stacks and counts
	stacks [][]uint64
	counts []int64
	// These are used again for each batch or goroutine.
	buffer, key []byte
	frames      []goprog.Frame
	pcs         []uint64
}

func (t *tally) add(addrs []uint64) error {
	ranges, size := make([]process.Range, len(addrs)), t.Field("g").Size
	if t.buffer == nil {
		t.buffer = make([]byte, goroutineBatch*max(size, mostStackBytes))
	}
	for i, addr := range addrs {
		ranges[i] = process.Range{Addr: addr, Data: t.buffer[uint64(i)*size:][:size]}
	}
	if err := t.readAll(ranges); err != nil {
		return err
	}
	var living []goprog.Goroutine
	for _, r := range ranges {
		if g, ok := t.decode(r); ok && t.isProgram(g) {
			living = append(living, g)
		}
	}
	ranges = ranges[:len(living)]
	for i, g := range living {
		ranges[i] = process.Range{}
		if g.Status != goprog.Running && g.Stack.Holds(g.At.SP) {
			used := min(g.Stack.End-g.At.SP, mostStackBytes)
			ranges[i] = process.Range{Addr: g.At.SP, Data: t.buffer[i*mostStackBytes:][:used]}
		}
	}
	if err := t.readAll(ranges); err != nil {
		return err
	}
	for i, g := range living {
		t.count(t.stackOf(g, ranges[i]))
	}
	return nil
}

// isProgram leaves out the runtime's own goroutines, as its isSystemGoroutine does.
func (t *tally) isProgram(g goprog.Goroutine) bool {
	f := t.FuncAt(g.Start)
	return f == nil || !strings.HasPrefix(f.Name, "runtime.") ||
		f.Name == "runtime.main" || f.Name == "runtime.corostart"
}

// stackOf gives only the function in which a goroutine began, if it is running or has
// just moved on. The result is valid until the next call.
func (t *tally) stackOf(g goprog.Goroutine, stack process.Range) []uint64 {
	var whole bool
	t.frames, whole = t.unwinder.Unwind(t.frames[:0], stack, g.At)
	if t.pcs = t.pcs[:0]; !whole && (len(stack.Data) < mostStackBytes || len(t.frames) == 0) {
		return append(t.pcs, g.Start)
	}
	for _, f := range t.frames[:min(len(t.frames), mostFrames)] {
		if f.Func.Name != "runtime.goexit" {
			t.pcs = append(t.pcs, f.PC)
		}
	}
	return t.pcs
}

func (t *tally) count(pcs []uint64) {
	t.key = t.key[:0]
	for _, pc := range pcs {
		t.key = binary.LittleEndian.AppendUint64(t.key, pc)
	}
	i, seen := t.index[string(t.key)]
	if !seen {
		i = len(t.stacks)
		t.index[string(t.key)], t.stacks, t.counts = i, append(t.stacks, slices.Clone(pcs)), append(t.counts, 0)
	}
	t.counts[i]++
}
