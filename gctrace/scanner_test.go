package gctrace

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// Each log comes with the MemStats that its program had at the end.
func TestRealRuntimes(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.log")
	if len(paths) == 0 {
		t.Fatal("no logs in testdata")
	}
	for _, path := range paths {
		var truth struct {
			NumGC        int
			PauseTotalNs time.Duration
		}
		log, err1 := os.ReadFile(path)
		text, err2 := os.ReadFile(strings.TrimSuffix(path, "log") + "truth.json")
		if err := errors.Join(err1, err2, json.Unmarshal(text, &truth)); err != nil {
			t.Fatal(err)
		}
		records, cycles, pauses := 0, 0, time.Duration(0)
		for s := NewScanner(bytes.NewReader(log)); s.Scan(); records++ {
			if r := s.Record(); r.Kind == KindCycle {
				cycles, pauses = cycles+1, pauses+r.Cycle.Pause()
			}
		}
		if lines := bytes.Count(log, []byte("\n")); records != lines {
			t.Errorf("%s: %d records in %d lines", path, records, lines)
		}
		if cycles != truth.NumGC || (pauses-truth.PauseTotalNs).Abs() > truth.PauseTotalNs/20 {
			t.Errorf("%s: %d cycles paused for %v, want %+v", path, cycles, pauses, truth)
		}
	}
}

func TestScanner(t *testing.T) {
	text := strings.Repeat("x", 3*maxLine) + "\n\n" + current[:40] + "\n" + current + " GC forced\nhello\n" + current
	failure := errors.New("disk fault")
	s := NewScanner(io.MultiReader(strings.NewReader(text), iotest.ErrReader(failure)))
	var got [][3]int
	for s.Scan() {
		got = append(got, [3]int{s.Line(), int(s.Record().Kind), s.Record().Offset})
	}
	want := [][3]int{{4, int(KindCycle), 0}, {4, int(KindPeriodic), len(current) + 1}, {6, int(KindCycle), 0}}
	if !slices.Equal(got, want) || s.Damaged() != 1 || !errors.Is(s.Err(), failure) {
		t.Errorf("got lines, kinds and offsets %v, %d damaged, %v; want %v, 1, %v", got, s.Damaged(), s.Err(), want, failure)
	}
}

func TestScannerDoesNotAllocatePerLine(t *testing.T) {
	s := NewScanner(strings.NewReader(strings.Repeat("hello\n"+current+"\n", 2000)))
	if n := testing.AllocsPerRun(1000, func() { s.Scan() }); n != 0 {
		t.Errorf("%v allocations per record", n)
	}
}
