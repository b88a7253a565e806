package memstats

import "bytes"

// unnamedWord is EnableGC, DebugGC and the start of BySize, as %v prints them.
const unnamedWord = " true false [{"

// unnamedOrder is the struct up to its rings. It has been the same since Go 1.2.
var unnamedOrder = []field{
	alloc, totalAlloc, sys, unused, mallocs, frees, heapAlloc, heapSys, heapIdle, heapInuse, heapReleased, heapObjects,
	stackInuse, unused, unused, unused, unused, unused, unused, unused, unused, nextGC, lastGC, pauseTotal,
}

// findUnnamed reads MemStats as %v prints it, without names, and gives its offset or -1.
// What tells it from other numbers is that Alloc is HeapAlloc, and the heap's parts add up.
func findUnnamed(line []byte) (int, *stats) {
	// The digits and blanks before the first ring take this much at the least.
	if len(line) < 2*len(unnamedOrder) {
		return -1, nil
	}
	for at := 0; ; at++ {
		found := bytes.IndexByte(line[at:], '{')
		if found < 0 {
			return -1, nil
		}
		at += found
		if rest := line[at+1:]; len(rest) > 0 && isDigit(rest[0]) {
			if s := readUnnamed(rest); s != nil {
				return at, s
			}
		}
	}
}

func readUnnamed(text []byte) *stats {
	var r readings
	// take reads a number and the blank after it, without which it is cut short.
	take := func(f field) (ok bool) {
		n, rest, ok := readDigits(text, false)
		if ok = ok && bytes.HasPrefix(rest, []byte(" ")); ok {
			p := pair{spelling: spelling{field: f}, number: n}
			if f == pauseTotal {
				p.unit = "ns"
			}
			r.add(p)
			text = rest[1:]
		}
		return ok
	}
	for _, f := range unnamedOrder {
		if !take(f) {
			break
		}
	}
	s := r.current()
	if v := s.values; !s.has(heapInuse) || v[alloc].whole != v[heapAlloc].whole || v[alloc].whole == 0 ||
		v[heapSys].whole != v[heapIdle].whole+v[heapInuse].whole {
		return nil
	}
	for _, f := range []field{pauseNs, pauseEnd} {
		if list, rest, ok := bytes.Cut(text, []byte("] ")); ok && bytes.HasPrefix(list, []byte("[")) {
			r.add(pair{spelling: spelling{field: f}})
			r.readRing(list)
			text = rest
		}
	}
	// NumForcedGC came between the other two in Go 1.8.
	if numbers, _, whole := bytes.Cut(text, []byte("true ")); s.has(pauseNs) && take(numGC) && whole {
		if bytes.Count(numbers, []byte(" ")) > 2 {
			take(numForcedGC)
		}
		take(cpuFraction)
	}
	return s
}
