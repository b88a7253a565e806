package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/fixture"
)

// A logFile is written as a program writes its log, and followed.
type logFile struct {
	*testing.T
	*rig
	path string
	out  *os.File
	tail *Tail
	last int
}

func (f *logFile) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *logFile) reopen(flags int) {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|flags, 0o600)
	f.must(err)
	f.out = out
	f.Cleanup(func() { out.Close() })
}

func (f *logFile) put(text string) {
	_, err := f.out.WriteString(text)
	f.must(err)
}

func (f *logFile) collect(count int) {
	for range count {
		f.last++
		f.put(cycle(f.last, float64(f.last), 0.01))
	}
}

func (f *logFile) read() { f.must(f.tail.catchUp(f.Context(), f.log)) }

func (f *logFile) rename() { f.must(os.Rename(f.path, f.path+".1")) }

func TestRotationLosesAndRepeatsNothing(t *testing.T) {
	for name, rotate := range map[string]func(*logFile){
		"renamed": func(f *logFile) {
			f.collect(2)
			f.rename()
			f.reopen(0)
		},
		"renamed, and the writer moves on late": func(f *logFile) {
			f.rename()
			f.must(os.WriteFile(f.path, nil, 0o600))
			f.read()
			f.collect(2)
			f.reopen(0)
		},
		"gone for a while": func(f *logFile) {
			f.rename()
			if err := f.tail.catchUp(f.Context(), f.log); err == nil {
				f.Error("no word that the file is gone")
			}
			f.reopen(0)
		},
		"renamed in mid-line": func(f *logFile) {
			f.last++
			line := cycle(f.last, float64(f.last), 0.01)
			f.put(line[:30])
			f.rename()
			f.reopen(0)
			f.put(line[30:])
		},
		"cut":                      func(f *logFile) { f.reopen(os.O_TRUNC) },
		"cut, and grown past":      func(f *logFile) { f.reopen(os.O_TRUNC); f.collect(30) },
		"cut, leaving a hole":      func(f *logFile) { f.must(os.Truncate(f.path, 0)) },
		"cut, and read when empty": func(f *logFile) { f.reopen(os.O_TRUNC); f.read() },
	} {
		t.Run(name, func(t *testing.T) {
			f := &logFile{T: t, rig: newRig(), path: filepath.Join(t.TempDir(), "app.log")}
			f.reopen(0)
			var err error
			f.tail, err = OpenTail(f.path)
			f.must(err)
			defer func() { f.tail.file.Close() }()
			f.collect(10)
			f.read()
			rotate(f)
			f.collect(3)
			f.read()
			f.read()
			if len(f.processes) != 1 || len(f.processes[0].cycles) != f.last {
				t.Errorf("read %q, want one process with all %d", f.cycles(t), f.last)
			}
		})
	}
}

func TestTailRefusesWhatCannotGrow(t *testing.T) {
	for _, name := range []string{"caddy126.cpu.pb.gz", "lab126.trace.gz"} {
		if _, err := OpenTail(fixture.Path(t, name)); err == nil ||
			!strings.Contains(err.Error(), "use gctriage analyze") {
			t.Errorf("%s: error %v", name, err)
		}
	}
	path := filepath.Join(t.TempDir(), "cut.log")
	if err := os.WriteFile(path, slices.Concat(make([]byte, 4096), []byte(cycle(1, 1, 0.01))), 0o600); err != nil {
		t.Fatal(err)
	}
	tail, err := OpenTail(path)
	if err != nil {
		t.Fatalf("a log that begins with a hole: %v", err)
	}
	tail.file.Close()
}
