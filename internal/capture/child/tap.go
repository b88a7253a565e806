package child

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// holdTime is how long "gc " may wait for the rest of a runtime line before
	// it is taken for the program's. It outlasts a throttled CPU period.
	holdTime = 500 * time.Millisecond
	// staleTime ends the wait for a line whose writer has been killed.
	staleTime = 5 * time.Second
	// lineTime lets the runtime finish a line before the rest is read. Waking
	// the reader for every piece would be charged to the program.
	lineTime = 200 * time.Microsecond
	// maxLogSize is about eight million cycles.
	maxLogSize = units.GiB
)

// A tap reads the command's standard error through a pipe, and sorts it.
type tap struct {
	input, output *os.File
	done          chan struct{}

	mu       sync.Mutex
	sorter   sorter
	lastGrew time.Time
}

func newTap(program, log io.Writer, echo bool) (*tap, error) {
	output, input, err := stderrPipe()
	if err != nil {
		return nil, err
	}
	t := &tap{input: input, output: output, done: make(chan struct{}), sorter: sorter{program: program, log: log, echo: echo}}
	go t.read()
	go t.releaseHeld()
	return t, nil
}

// read sorts each write of the command's as it comes, until the last writer has closed
// the pipe.
func (t *tap) read() {
	defer close(t.done)
	buffer := make([]byte, 64<<10)
	for {
		n, err := t.output.Read(buffer)
		t.mu.Lock()
		if t.sorter.sort(buffer[:n]) {
			t.lastGrew = time.Now()
		}
		t.mu.Unlock()
		if err != nil {
			return
		}
		if string(buffer[:n]) == "gc " {
			time.Sleep(lineTime)
		}
	}
}

// releaseHeld gives up on a line that has stopped growing, so that a prompt that
// begins with "gc " still shows.
func (t *tap) releaseHeld() {
	for range time.Tick(holdTime / 2) {
		t.mu.Lock()
		if idle := time.Since(t.lastGrew); idle > staleTime {
			t.sorter.abandon()
		} else if idle > holdTime {
			t.sorter.release()
		}
		t.mu.Unlock()
	}
}

// finish waits for the rest of the output, and says how many lines were lost.
// Every descendant must be dead by then.
func (t *tap) finish() (lost int) {
	t.input.Close()
	for waiting := true; waiting; {
		select {
		case <-t.done:
			waiting = false
		case <-time.After(outputDelay):
			// A reader that is not busy passing output on is waiting for a
			// process out of reach, which was handed the pipe.
			if t.mu.TryLock() {
				waiting = false
				t.mu.Unlock()
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sorter.abandon()
	return t.sorter.lost
}

// A logFile takes whole lines up to maxLogSize, and keeps its first error.
type logFile struct {
	file *os.File
	size units.Bytes
	err  error
}

func newLogFile(path string) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return &logFile{file: file}, err
}

func (l *logFile) Write(line []byte) (n int, err error) {
	if l.size += units.Bytes(len(line)); l.size > maxLogSize && l.err == nil {
		l.err = fmt.Errorf("it reached the limit of %v", maxLogSize)
	}
	if l.err == nil {
		n, l.err = l.file.Write(line)
	}
	return n, l.err
}

func (l *logFile) close() error { return cmp.Or(l.err, l.file.Close()) }
