package gclog

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// FuzzUnwrap checks that no input breaks what a Log promises.
func FuzzUnwrap(f *testing.F) {
	lines := simulate(1, 3)
	torn := tearUp(rand.New(rand.NewPCG(1, 2)), lines, 0.05, ownJSON)
	for _, w := range wrappings {
		f.Add(w.file(w.rows(lines, lines[1:])), join(lines[2:]))
		f.Add(w.file(reversed(w.rows(torn))), "")
	}
	f.Add("gc1(2): 5+10+900+2 us, 20 -> 40 MB, 400 (1500-1100) objects\nscvg0: inuse: 4, idle: 3, sys: 7, released: 5, consumed: 6 (MB)", "gc gc 1 gc 2 @")
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, p := range collect(t, first, second) {
			cycles := p.Log.Cycles
			if len(cycles) == 0 || !strings.Contains(p.Name, ".log") {
				t.Fatalf("process %q has %d cycles", p.Name, len(cycles))
			}
			for i, c := range cycles {
				if i > 0 && c.Number <= cycles[i-1].Number {
					t.Errorf("cycle %d follows %d", c.Number, cycles[i-1].Number)
				}
				if c.End() < 0 || c.BusyCPU() < 0 || c.HeapEnd < 0 || c.Goal < 0 {
					t.Errorf("overflow in %+v", c)
				}
			}
		}
		stream(t, first, 1+len(second))
	})
}

// FuzzTear checks that a line of the program's, wherever it falls, never changes a number.
func FuzzTear(f *testing.F) {
	for _, own := range ownOutput {
		f.Add(own.line(rand.New(rand.NewPCG(1, 1))), uint64(1))
	}
	lines := simulate(1, 12)
	want := cyclesOf(f, lines)
	f.Fuzz(func(t *testing.T, own string, seed uint64) {
		// A program that prints the runtime's own text cannot be told from it.
		if own = strings.ToLower(own); strings.ContainsAny(own, "\r\n@%+>,") || strings.Contains(own, " p") || !isPlainASCII(own) {
			t.Skip()
		}
		rows := tearUp(rand.New(rand.NewPCG(seed, 1)), lines[3:], 0.04, func() string { return own })
		for _, p := range collect(t, join(lines[:3])+join(rows)) {
			for _, c := range p.Log.Cycles {
				if int(c.Number) > len(want) || c.Number == 0 {
					t.Fatalf("invented %+v", c)
				}
				if c.Trigger = want[c.Number-1].Trigger; c != want[c.Number-1] {
					t.Fatalf("got %+v, want %q from\n%s", c, lines[c.Number-1], join(rows))
				}
			}
		}
	})
}

func isPlainASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || isSpecial(byte(r)) })
}
