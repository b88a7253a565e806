package memstats

import "strings"

// A field is one of runtime.MemStats, or a figure that is often printed with them.
type field uint8

const (
	// Sizes. Other programs use the first two names too.
	alloc field = iota
	sys
	totalAlloc
	heapAlloc
	heapSys
	heapIdle
	heapInuse
	heapReleased
	stackInuse
	nextGC
	maxRSS

	heapObjects
	numGC
	numForcedGC
	lastGC
	pauseTotal
	cpuFraction
	pauseNs
	pauseEnd

	mallocs
	frees
	goroutines
	// bySize is a list whose elements have Mallocs and Frees of their own.
	bySize
	// unused are the fields that only show where that list ends.
	unused
	fieldCount
)

func (f field) isSize() bool { return f <= maxRSS }
func (f field) isRing() bool { return f == pauseNs || f == pauseEnd }

// telling reports whether the name alone shows that the figure is the Go runtime's.
func (f field) telling() bool { return f >= totalAlloc && f <= pauseEnd && f != maxRSS }

// A spelling is what a name stands for, with the unit that it holds, as heap_alloc_mb does.
type spelling struct {
	field field
	unit  string
}

// longestName is above the letters of any key of spellings.
const longestName = 40

// spellings has names in lower case, without the marks between their words.
var spellings = func() map[string]spelling {
	all := map[string]spelling{}
	for f, names := range map[field]string{
		alloc: "alloc", sys: "sys", totalAlloc: "totalalloc alloctotal totalallocated",
		heapAlloc: "heapalloc heapallocated", heapSys: "heapsys", heapIdle: "heapidle", heapInuse: "heapinuse",
		heapReleased: "heapreleased", stackInuse: "stackinuse", nextGC: "nextgc gcnext", maxRSS: "maxrss",
		heapObjects: "heapobjects", numGC: "numgc gcnum", numForcedGC: "numforcedgc", lastGC: "lastgc gclast",
		pauseTotal: "pausetotal gcpausetotal", cpuFraction: "gccpufraction", pauseNs: "pausens", pauseEnd: "pauseend",
		mallocs: "mallocs", frees: "frees", bySize: "bysize",
		goroutines: "goroutines numgoroutine numgoroutines",
		unused:     "debuggc enablegc lookups stacksys mspansys mcachesys buckhashsys gcsys othersys",
	} {
		suffixes := []string{""}
		if f.isSize() {
			suffixes = append(suffixes, "bytes", "kb", "mb", "gb", "kib", "mib", "gib")
		} else if f == pauseTotal {
			suffixes = append(suffixes, "ns", "us", "ms")
		}
		for _, prefix := range []string{"", "mem", "memory", "memstats", "go", "runtime"} {
			for name := range strings.FieldsSeq(names) {
				for _, unit := range suffixes {
					all[prefix+name+unit] = spelling{f, unit}
				}
			}
		}
	}
	return all
}()

// nameStarts has the first three letters of each name. It spares most words a look-up.
var nameStarts = func() (starts [26][26][26]bool) {
	for name := range spellings {
		starts[name[0]-'a'][name[1]-'a'][name[2]-'a'] = true
	}
	return starts
}()

// mayBeginName allows for a mark after "go" and "gc".
func mayBeginName(text []byte) bool {
	if len(text) < 3 || !isLetter(text[0]) || !isLetter(text[1]) {
		return false
	}
	if !isLetter(text[2]) {
		return text[0]|0x20 == 'g'
	}
	return nameStarts[text[0]|0x20-'a'][text[1]|0x20-'a'][text[2]|0x20-'a']
}

// words are the telling names. Short ones are made long enough by what stands beside them.
func words() (all []string) {
	for _, mark := range []string{"", "_", "-", " "} {
		for name := range strings.FieldsSeq(
			"total+alloc heap+alloc heap+idle heap+inuse heap+in+use heap+released heap+objects stack+inuse") {
			all = append(all, strings.ReplaceAll(name, "+", mark))
		}
	}
	return append(all, "BuckHashSys", "heap_sys", "HeapSys:", "HeapSys=", "HeapSys ", `HeapSys"`, "NextGC =",
		`"NextGC"`, " NextGC:", " NextGC=", " next_gc", `"next_gc`,
		"NumGC = ", `"NumGC":`, " NumGC: ", " num_gc=", `"num_gc"`, `"Alloc":`)
}
