//go:build linux

package heap_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

var corruptions = flag.Uint64("corruptions", 40, "how many corrupt cores to try")

func (s suite) testGcore(t *testing.T) {
	p, prefix := start(t, exec.Command(s.program, "-load")), filepath.Join(t.TempDir(), "core")
	harness.Output(t, harness.Require(t, "gcore"), "-o", prefix, pid(p))
	p.Close()
	r := s.report(t, "--exe", s.program, prefix+"."+pid(p))
	check(t, r, p.Truth, dwarf)
	if q := r.Summary["stopped_seconds"]; q != nil {
		t.Errorf("got a stop of %v s for a core, want null", q.Value)
	}
}

func (s suite) testKernelCore(t *testing.T) {
	t.Run("idle", func(t *testing.T) {
		core, truth := dumpCore(t, s.program)
		check(t, s.report(t, "--exe", s.program, core), truth, dwarf)
	})
	// A crash finds running goroutines inside the signal handler.
	t.Run("loaded stripped pie", func(t *testing.T) {
		program := build(t, planted.Build{Flags: append(stripped.flags(), "-buildmode=pie")})
		core, truth := dumpCore(t, program, "-load")
		check(t, s.report(t, "--exe", program, core), truth, stripped)
	})
}

// dumpCore crashes the planted program in a directory of its own.
func dumpCore(t *testing.T, command ...string) (core string, truth planted.Truth) {
	t.Helper()
	pattern, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	if err != nil || bytes.ContainsAny(pattern, "|/@") {
		t.Fatalf("got kernel.core_pattern %q, %v; this test needs a plain name, such as core", pattern, err)
	}
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -c unlimited && exec "$@"`, "sh"}, command...)...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"GOTRACEBACK=crash"}
	p := start(t, cmd)
	send(t, p.Cmd, syscall.SIGABRT)
	// Unlike cmd.Wait, this leaves the input open, whose end would let the program exit.
	state, err := cmd.Process.Wait()
	cores, _ := filepath.Glob(filepath.Join(cmd.Dir, "*"))
	if len(cores) != 1 {
		t.Fatalf("got %q after %v, %v; want one core", cores, state, err)
	}
	return cores[0], p.Truth
}

func (s suite) testDamagedCores(t *testing.T) {
	core, truth := dumpCore(t, s.program, "-shape=service", "-objects=20000")
	file, err := os.OpenFile(core, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	parts := usedWords(t, file)

	t.Run("of another binary", func(t *testing.T) {
		sameSource := build(t, planted.Build{Flags: []string{"-gcflags=-l"}})
		for _, exe := range []string{s.gctriage, sameSource} {
			s.heap(t, "--exe", exe, core).wantRefusal(t, "not the same build")
		}
	})
	for seed := range *corruptions {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			corrupt(t, file, parts, seed)
			if o := s.heap(t, "--exe", s.program, core); o.status != 0 {
				o.wantRefusal(t)
			} else if r := o.report(t); len(r.Holders) == 0 {
				t.Errorf("got a report with no holders: %s", o.stdout)
			}
		})
	}
	t.Run("cut off", func(t *testing.T) {
		whole := s.report(t, "--exe", s.program, core).Value("live_heap_bytes")
		if planted.Error(whole, truth.Live) > holderError {
			t.Fatalf("the whole core: got %.0f live bytes, want %.0f", whole, truth.Live)
		}
		size, _ := file.Seek(0, io.SeekEnd)
		for _, size := range []int64{size / 2, size / 20, 20_000, 1000, 100} {
			if err := file.Truncate(size); err != nil {
				t.Fatal(err)
			}
			s.heap(t, "--exe", s.program, core).wantRefusal(t, "cut off")
		}
	})
}

// A word is eight bytes of a file.
type word struct {
	offset int64
	value  uint64
}

// usedWords lists the words that are not zero, in the headers and in each segment. Most of a
// core is zeros that nothing reads, and its small segments matter as much as the heap.
func usedWords(t *testing.T, file *os.File) (parts [][]word) {
	core, err := elf.NewFile(file)
	if err != nil {
		t.Fatal(err)
	}
	headers := &elf.Prog{ProgHeader: elf.ProgHeader{Filesz: core.Progs[0].Off}}
	for _, segment := range append(core.Progs, headers) {
		data := make([]byte, segment.Filesz)
		if _, err := file.ReadAt(data, int64(segment.Off)); err != nil {
			t.Fatal(err)
		}
		var words []word
		for i := 0; i+8 <= len(data); i += 8 {
			if value := binary.LittleEndian.Uint64(data[i:]); value != 0 {
				words = append(words, word{int64(segment.Off) + int64(i), value})
			}
		}
		if len(words) >= 64 {
			parts = append(parts, words)
		}
	}
	return parts
}

// corrupt changes from one word to a quarter of those in a part of a core, until the test ends.
func corrupt(t *testing.T, file *os.File, parts [][]word, seed uint64) {
	write := func(offset int64, value uint64) {
		if _, err := file.WriteAt(binary.LittleEndian.AppendUint64(nil, value), offset); err != nil {
			t.Fatal(err)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	words := parts[seed%uint64(len(parts))]
	for range 1 + len(words)>>(2+random.IntN(8)) {
		w, other := words[random.IntN(len(words))], words[random.IntN(len(words))]
		// Another word's value is often a good pointer to the wrong place, which makes cycles.
		values := []uint64{0, 1<<63 - 1, random.Uint64(), w.value ^ 1<<random.IntN(64), other.value, other.value}
		write(w.offset, values[random.IntN(len(values))])
		t.Cleanup(func() { write(w.offset, w.value) })
	}
}
