// Package traceback reads goroutines' stacks as the runtime prints them: on a panic, a
// fatal error or a signal, and in the text forms of the goroutine profiles.
package traceback

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Dump is a traceback, with the message that led to it, or a goroutine profile with debug=2.
var Dump = paste.Kind{
	Words: append(exitWords(), headerStart, systemStack),
	Begin: beginDump,
	New:   func() paste.Parser { return &dump{} },
}

const (
	systemStack = "runtime stack:"
	// nextThread stands between the threads that GOTRACEBACK=crash prints.
	nextThread = "-----"
	// A later dump repeats the ids of the oldest goroutines, which are printed first.
	rememberedIDs = 32
	// A panic's message may have several lines, and other output goes on beside it.
	maxLinesToStack = 40
	// By the time of the thread's stack all goroutines are stopped, and only buffered output can come.
	maxLinesToGoroutine = 5
)

var (
	// quotations open a string in source code or Markdown. A logger's msg=" is none of them.
	quotations  = []string{`("`, `, "`, `= "`, "`"}
	ellipses    = []string{"...", "…", "[...]", "(...)", "<snip>", "[snip]"}
	errBackward = errors.New("the goroutine dump has its newest line first; " +
		"export the log oldest first, or reverse it with tac")
)

func beginDump(line []byte) int {
	if at := bytes.Index(line, []byte(headerStart)); at >= 0 {
		if _, ok := readHeader(line[at:]); ok {
			return at
		}
	}
	if bytes.HasSuffix(line, []byte(systemStack)) {
		return len(line) - len(systemStack)
	}
	return beginExit(line)
}

// A dump is what one process printed at one moment.
type dump struct {
	logged time.Time
	ending ending
	tally  tally
	// stack is the goroutine that is being read, if reading is set.
	stack   stackText
	reading bool
	// system is the stack of the thread that failed, and first that of the first goroutine.
	system, first *printed
	ids           []int64
	// strays counts the lines of other output since the last of its own.
	strays int
	// registers says that a thread's registers were printed, which a signal's dump ends with.
	registers bool
	// moreThreads says that nextThread has come, and threadDue that it was the last line.
	moreThreads, threadDue bool
	// unfinished says that the latest goroutine lacks its last lines.
	unfinished bool
	// elided says that someone marked a gap in it.
	elided bool
	// backward counts the goroutines whose lines stand in reverse.
	backward int64
	begun    bool
	// bare says that nothing stood before its first line's text, and quoted that a quotation began there.
	bare, quoted bool
}

func (d *dump) Take(l paste.Line) bool {
	if !d.begun {
		d.begun, d.logged, d.bare = true, l.Time(), len(l.Prefix) == 0
		d.quoted = slices.ContainsFunc(quotations, func(q string) bool { return bytes.HasSuffix(l.Prefix, []byte(q)) })
	}
	if !d.take(l, trimIndent(l.Text)) {
		d.strays++
		return false
	}
	d.strays = 0
	return true
}

// TakeLines takes the goroutines that follow one.
func (d *dump) TakeLines(text []byte) (n int) {
	for d.reading {
		end := bytes.IndexByte(text[n:], '\n')
		if end < 0 || bytes.IndexByte(text[n:n+max(0, end-1)], '\r') >= 0 {
			break
		}
		if line := trimIndent(text[n : n+end]); len(line) > 0 && !d.stack.take(line) {
			if h, ok := readHeader(line); !ok || !d.open(h) {
				break
			}
		}
		n += end + 1
	}
	return n
}

func (d *dump) take(l paste.Line, text []byte) bool {
	if d.reading && d.stack.take(text) {
		return true
	}
	if h, ok := readHeader(text); ok {
		return d.open(h)
	}
	switch {
	case string(text) == systemStack:
		return d.open(header{})
	case d.ending.signal && d.reading && isRegister(text):
		d.registers = true
	case d.registers && string(text) == nextThread:
		d.close()
		d.moreThreads, d.threadDue = true, true
	case d.threadDue:
		d.threadDue = !bytes.HasPrefix(text, []byte(signalPC))
		return !d.threadDue || hasAnyPrefix(text, signals...)
	case !d.reading:
		return d.strays <= maxLinesToStack && !d.isLater(l, text) && d.ending.take(text, len(text) < len(l.Text))
	case d.stack.beginsAtEnd(text):
		d.backward++
	case slices.Contains(ellipses, string(text)) && d.strays == 0:
		d.elided = true
	default:
		// A second thread that fails says so at once, in the middle of the first one's dump.
		return d.strays == 0 && !d.stack.finished() && d.ending.message == string(text)
	}
	return true
}

// isLater knows the message of the next run, in a log that was cut down to such lines.
func (d *dump) isLater(l paste.Line, text []byte) bool {
	return d.ending.message != "" && beginExit(text) == 0 &&
		(d.strays > 0 || l.Time().Sub(d.logged).Abs() > time.Second)
}

// open begins a goroutine, unless it belongs to another dump.
func (d *dump) open(h header) bool {
	if d.startsAnother(h) {
		return false
	}
	d.close()
	d.reading, d.registers = true, false
	d.stack.begin(h, d.first == nil)
	if h.id != 0 && len(d.ids) < rememberedIDs {
		d.ids = append(d.ids, h.id)
	}
	return true
}

func (d *dump) startsAnother(h header) bool {
	switch {
	case !d.reading:
		return d.strays > maxLinesToStack
	case d.registers && !d.moreThreads:
		return true
	case d.moreThreads:
		return d.strays > 0
	case slices.Contains(d.ids, h.id):
		return true
	case len(d.ids) == 0:
		return d.strays > maxLinesToGoroutine
	case string(h.state) != running:
		return false
	}
	// runtime.Stack prints its caller first, and stops all others. Only a dying process has more that run.
	byCaller := d.first == nil && d.stack.state() == running || d.first != nil && d.first.state == running
	return d.ending.message == "" && byCaller || d.strays > 0 && len(d.ids) == 1
}

// close counts the goroutine that was being read.
func (d *dump) close() {
	s := &d.stack
	switch {
	case !d.reading || d.moreThreads:
	case s.id == 0 && d.system == nil && d.first == nil:
		d.system = &printed{calls: s.calls()}
	case s.id != 0:
		if d.first == nil {
			d.first = &printed{s.state(), s.calls()}
		}
		d.tally.add(s, 1)
		d.unfinished = !s.finished()
	}
}

func (d *dump) End() (*recording.Recording, error) {
	if d.close(); d.tally.err != nil {
		return nil, d.tally.err
	}
	if d.quoted && !d.reading {
		return nil, nil
	}
	rec := &recording.Recording{}
	// The program's own stack shows no exit. It may yet follow the message of one.
	dying := d.first
	if d.ending.printedByProgram(dying) {
		dying = nil
	}
	if d.bare && d.strays == 0 && !d.reading && strings.HasPrefix(d.ending.message, panicStart) {
		d.ending.confirmed = true
	}
	exit := d.ending.exit(d.system, dying)
	if exit != nil {
		exit.At = d.logged
		rec.Exits = append(rec.Exits, *exit)
	}
	// A panic and debug.Stack print only their own goroutine, which says nothing of the others.
	p := recording.GoroutineProfile{Taken: d.logged, Samples: d.tally.samples(), Final: exit != nil && dying != nil}
	if 2*d.backward > p.Listed() && slices.ContainsFunc(p.Samples, func(s recording.GoroutineSample) bool {
		return s.State != running
	}) {
		return nil, errBackward
	}
	if slices.ContainsFunc(p.Samples, waits) || d.first.has("runtime/pprof.writeGoroutineStacks") {
		if d.isWhole() {
			p.Total = new(p.Listed())
		} else {
			rec.Notes = append(rec.Notes, cutShort(p.Listed()))
		}
		rec.Goroutines = append(rec.Goroutines, p)
	}
	if exit == nil && rec.Goroutines == nil {
		return nil, nil
	}
	return rec, nil
}

// isWhole cannot see a cut between two goroutines, except in a signal's dump.
func (d *dump) isWhole() bool {
	return d.tally.main && !d.unfinished && !d.elided && (d.registers || d.moreThreads || !d.ending.signal)
}

func waits(s recording.GoroutineSample) bool { return s.State != running && len(s.Stack) > 0 }

func cutShort(listed int64) string {
	return fmt.Sprintf("The goroutine dump has %s, and is cut short, so the process may have had many more.",
		units.Plural(int(listed), "goroutine"))
}
