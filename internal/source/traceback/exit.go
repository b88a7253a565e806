package traceback

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
)

const (
	panicStart = "panic: "
	fatalStart = "fatal error: "
	signalPC   = "PC=0x"
	// longestMessage is in characters. A panic's value may be of any size.
	longestMessage = 300
)

// reasons begin the lines that the runtime prints before its fatal error, or before C aborts.
var reasons = []string{
	"runtime: out of memory", "runtime: VirtualAlloc of ", "runtime: goroutine stack exceeds ",
	"runtime: program exceeds ", "runtime: failed to create new OS thread",
	"runtime/cgo: pthread_create failed", "runtime/cgo: out of memory",
}

// signals begin the dump of a process that a signal ends. The last is Windows's.
var signals = []string{
	"SIGQUIT: quit", "SIGABRT: abort", "SIGSEGV: segmentation violation", "SIGBUS: bus error",
	"SIGILL: illegal instruction", "SIGFPE: floating-point exception", "SIGTRAP: trace trap",
	"SIGSYS: bad system call", "Exception 0x",
}

var exitStarts = slices.Concat(reasons, signals, []string{fatalStart, panicStart})

// exitWords has panicStart with each character that may follow, since alone it is too short.
func exitWords() []string {
	words := slices.Concat(reasons, signals, []string{fatalStart})
	for c := '!'; c <= '~'; c++ {
		if c < 'A' || c > 'Z' {
			words = append(words, panicStart+string(c))
		}
	}
	return words
}

// beginExit gives the offset of the first of exitStarts in line, or -1.
func beginExit(line []byte) int {
	first := -1
	for _, start := range exitStarts {
		if at := bytes.Index(line, []byte(start)); at >= 0 && (first < 0 || at < first) {
			first = at
		}
	}
	return first
}

func hasAnyPrefix(text []byte, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return bytes.HasPrefix(text, []byte(start)) })
}

// An ending is the lines before the first stack, which say why it is printed.
type ending struct {
	// message is the line of the panic, fatal error or signal, and reason one before it.
	message, reason string
	signal          bool
	// confirmed says that a line followed the message which only the runtime prints, or that a panic's
	// line is the last.
	confirmed bool
	// repanicked says that a deferred call panicked while an earlier panic ran.
	repanicked bool
	inC        bool
}

func (e *ending) take(text []byte, indented bool) bool {
	switch {
	case hasAnyPrefix(text, reasons...) && (e.message == "" || strings.HasPrefix(e.message, fatalStart)):
		e.reason = cmp.Or(e.reason, shorten(text))
	case e.message == "" && beginExit(text) == 0:
		e.message, e.signal = shorten(text), hasAnyPrefix(text, signals...)
		e.repanicked = bytes.Contains(text, []byte(" [recovered"))
	case e.message == "":
		return hasAnyPrefix(text, "runtime: ")
	case hasAnyPrefix(text, panicStart):
		e.repanicked = true
	case hasAnyPrefix(text, signalPC, "[signal "):
		e.confirmed = true
	case hasAnyPrefix(text, "signal arrived during "):
		e.inC = true
	default:
		return e.message == string(text) || indented && !e.signal && beginExit(text) != 0
	}
	return true
}

func shorten(text []byte) string { return fmt.Sprintf("%.*s", longestMessage, text) }

// ownFatal is those of the runtime's messages that need no stack to be known by.
var ownFatal = regexp.MustCompile(`^fatal error: (concurrent map |all goroutines are asleep|sync: |` +
	`unexpected signal|(stack overflow|thread exhaustion|newosproc)$)`)

// onThread are the states of a goroutine that a thread was running when it failed.
var onThread = []string{running, "copystack", "syscall"}

// exit is nil where the process lived on. Either stack may be nil.
func (e *ending) exit(system, first *printed) *recording.Exit {
	failed := first
	if first == nil || !slices.Contains(onThread, first.state) || len(first.calls) == 0 {
		failed = system
	}
	exit := &recording.Exit{From: recording.Runtime, Cause: recording.Crash, Message: cmp.Or(e.message, e.reason)}
	switch {
	case e.outOfMemory(cmp.Or(system, first)):
		exit.Cause = recording.OutOfMemory
		exit.Asked, exit.InUse = e.sizes(system, failed)
	case e.message == "" && !cmp.Or(system, first).has(throw):
		return nil
	case system == nil && first == nil && !e.confirmed && !ownFatal.MatchString(e.message):
		return nil
	case e.reason != "" && e.message != "":
		exit.Message += " (" + strings.TrimPrefix(e.reason, "runtime: ") + ")"
	case hasAnyPrefix([]byte(e.message), "SIGQUIT", "SIGABRT") && !e.inC:
		exit.Cause = recording.Quit
		return exit
	}
	if failed != nil {
		for i := range failed.calls {
			exit.Stack = append(exit.Stack, &failed.calls[i].Frame)
		}
	}
	return exit
}

// printedByProgram knows a stack that was asked for, as after recover. A deferred call
// then stands above the panic.
func (e *ending) printedByProgram(first *printed) bool {
	asked := first.index("runtime/debug.Stack", "runtime/pprof.writeGoroutineStacks") == 0
	return asked || !e.signal && !e.repanicked && first.index(throw) < 0 && first.index("runtime.gopanic") > 0
}
