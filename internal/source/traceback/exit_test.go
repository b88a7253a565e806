package traceback_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
)

// endings has each exit's cause, sizes in bytes, and innermost frame of package main.
func endings(rec recording.Recording) string {
	causes := map[recording.Cause]string{recording.Quit: "quit", recording.Crash: "crash", recording.OutOfMemory: "memory"}
	var all []string
	for _, e := range rec.Exits {
		text := causes[e.Cause]
		if e.Asked != nil {
			text += fmt.Sprintf(" %d", int64(*e.Asked))
		}
		if e.InUse != nil {
			text += fmt.Sprintf(" of %d", int64(*e.InUse))
		}
		all = append(all, strings.TrimSpace(text+" "+ownFrame(e.Stack)))
	}
	return strings.Join(all, "; ")
}

const (
	noBlock = "runtime: out of memory: cannot allocate 4194304-byte block (900000 in use)\nfatal error: out of memory\n\n"
	noMap   = "fatal error: runtime: out of memory\n\n"
	asker   = "goroutine 7 [running]:\nmain.decode(0x10)\n\t/app/main.go:40 +0x1\ncreated by main.main\n\t/app/main.go:8 +0x2\n\n"
)

// system is a thread's stack that throws in the calls.
func system(calls ...string) string {
	text := "runtime stack:\nruntime.throw({0x1?, 0x2?})\n\t/go/panic.go:1 +0x1\n"
	for _, call := range calls {
		text += "runtime." + call + "\n\t/go/malloc.go:1 +0x1\n"
	}
	return text + "\n"
}

func TestEndings(t *testing.T) {
	const mapped, abort = "sysMap(0xc000400000, 0x800000, 0x1)", "SIGABRT: abort\nPC=0x7f m=0 sigcode=0\n"
	for name, test := range map[string]struct{ text, want string }{
		"the message's sizes":    {noBlock + asker, "memory 4194304 of 900000 decode:40"},
		"the message alone":      {noMap, "memory"},
		"its first line alone":   {strings.SplitAfter(noBlock, "\n")[0], "memory 4194304 of 900000"},
		"the runtime's stack":    {noMap + system(mapped, "largeAlloc(0x700000, 0x1)"), "memory 7340032"},
		"without the message":    {system(mapped), "memory 8388608"},
		"a doubtful argument":    {noMap + system(mapped, "mallocgc(0x700000?, 0x1)"), "memory 8388608"},
		"a stale argument":       {noMap + system(mapped, "mallocgc(0xc000012345, 0x1)"), "memory 8388608"},
		"only doubtful ones":     {noMap + system("sysMap(0x1?, 0x800000?)") + asker, "memory decode:40"},
		"in pages":               {noMap + system("(*mheap).allocSpan(0x1, 0x10, 0x0)"), "memory 131072"},
		"no goroutine asked":     {noMap + system(mapped) + mainWaits, "memory 8388608"},
		"metadata":               {"fatal error: out of memory allocating heap arena metadata\n", "memory"},
		"the runtime's tables":   {"fatal error: runtime: cannot allocate memory\n", "memory"},
		"a stack":                {"fatal error: out of memory (stackalloc)\n", "memory"},
		"Windows":                {"runtime: VirtualAlloc of 8192 bytes failed with errno=1455\nfatal error: out of memory\n", "memory 8192"},
		"old Windows":            {"runtime: VirtualAlloc of 4096 bytes failed with errno=1455\nfatal error: runtime: failed to commit pages\n", "memory 4096"},
		"Windows, another kind":  {"runtime: VirtualAlloc of 4096 bytes failed with errno=487\nfatal error: runtime: failed to commit pages\n" + asker, "crash decode:40"},
		"two threads at once":    {noMap + noMap + system(mapped) + asker, "memory 8388608 decode:40"},
		"two runs":               {noMap + "starting\n" + noMap, "memory; memory"},
		"two, by their times":    {"2025-03-04T03:12:00Z " + noMap + "2025-03-04T04:00:00Z " + noMap, "memory; memory"},
		"a log's line before":    {"panic: only a line of the log\n" + noBlock + asker, "memory 4194304 of 900000 decode:40"},
		"a caught panic before":  {"panic: caught\n" + noMap + asker, "memory decode:40"},
		"a little output within": {noMap + system(mapped) + strings.Repeat("served\n", 5) + asker, "memory 8388608 decode:40"},
		"the next run's stack":   {noMap + system(mapped) + strings.Repeat("served\n", 6) + asker, "memory 8388608"},
		"a stack printed after":  {noMap + "starting\n" + string(debug.Stack()), "memory"},
		"a panic":                {"panic: out of memory\n\n" + asker, "crash decode:40"},
		"of several lines":       {"panic: one\ntwo\nthree\n\n" + asker, "crash decode:40"},
		"of none but a signal":   {"panic: runtime error: bad address\n[signal SIGSEGV: segmentation violation code=0x1]\n", "crash"},
		"a fatal error alone":    {"fatal error: concurrent map writes\n", "crash"},
		"SIGQUIT":                {quit + mainWaits + registers, "quit"},
		"SIGABRT":                {abort + mainWaits, "quit"},
		"an abort in C":          {abort + "signal arrived during cgo execution\n" + asker, "crash decode:40"},
		"no thread for C":        {"runtime/cgo: pthread_create failed: Resource temporarily unavailable\n" + abort + mainWaits, "crash"},
	} {
		if got := endings(mustRead(t, test.text)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// The files are the stderr of programs that were built with -trimpath.
func TestRealEndings(t *testing.T) {
	for file, want := range map[string]struct{ ending, message string }{
		"go1.19-huge.txt":     {"memory 1099511640121 decode:43", "fatal error: runtime: out of memory"},
		"go1.26-huge.txt":     {"memory 1099511640121 decode:43", "fatal error: runtime: out of memory"},
		"go1.26-small.txt":    {"memory 4194304 of 263979008 decode:43", "fatal error: out of memory"},
		"go1.26-overflow.txt": {"crash deep:45", "fatal error: stack overflow (goroutine stack exceeds 1048576-byte limit)"},
		"go1.26-panic.txt":    {"crash main.func20:94", "panic: runtime error: invalid memory address or nil pointer dereference [recovered]"},
	} {
		text, err := os.ReadFile(filepath.Join("testdata", file))
		if err != nil {
			t.Fatal(err)
		}
		rec := mustRead(t, string(text))
		if got := endings(rec); got != want.ending || rec.Exits[0].Message != want.message || rec.Goroutines != nil {
			t.Errorf("%s: got %q, %q and the goroutines %q; want %q", file, got, rec.Exits[0].Message, outline(rec), want)
		}
	}
}
