package watch

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// A logWriter takes a log as it grows.
type logWriter struct {
	watcher *Watcher
	stream  *gclog.Stream
}

// Log returns where to write a GC log, in any wrapping, from one goroutine.
func (w *Watcher) Log() io.WriteCloser {
	return &logWriter{w, gclog.NewStream(w.addCycle)}
}

func (l *logWriter) Write(p []byte) (int, error) {
	if _, err := l.stream.Write(p); err != nil {
		// It has met more names than it can hold. Those are long gone.
		l.stream = gclog.NewStream(l.watcher.addCycle)
	}
	return len(p), nil
}

func (l *logWriter) Close() error { return l.stream.Close() }

// Read follows a log on a pipe until ctx ends. If the pipe ends first, what it
// gave stays on show. A read cannot be interrupted, so one may be left waiting.
func (w *Watcher) Read(ctx context.Context, open func() (io.ReadCloser, error)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r, err := open()
		if err == nil {
			log := w.Log()
			_, err = io.Copy(log, r)
			err = cmp.Or(err, log.Close(), r.Close())
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.feed.ended, w.feed.problem = ctx.Err() == nil, err
	}()
	<-ctx.Done()
	// Ctrl-C reaches the whole pipeline, whose last lines are on their way.
	select {
	case <-done:
	case <-time.After(200 * time.Millisecond):
	}
}

// addCycle gives a cycle to its process, or begins one, and forgets what falls outside
// the window or the limit.
func (w *Watcher) addCycle(e gclog.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var p *process
	for _, known := range slices.Backward(w.processes) {
		if known.key == e.Process {
			p = known
			break
		}
	}
	if p == nil || e.Cycle.Number <= p.cycles[len(p.cycles)-1].Number {
		for _, before := range w.processes {
			if writerOf(before.key) == writerOf(e.Process) {
				w.end(before, "The process has ended: the log's cycle numbers started again.")
			}
		}
		p = w.begin(e.Process)
	}
	p.cycles, p.lines = append(p.cycles, e.Cycle), append(p.lines, e.Text)
	p.releases, p.lastMarked = e.Releases, e.LastMarked
	w.hear(p)
	w.feed.patience = patienceAfter(p.cycles)

	for e.Cycle.Start-p.cycles[0].Start > w.Window {
		p.forgetCycle()
	}
	total, largest := 0, p
	for _, other := range w.processes {
		if total += len(other.cycles); len(other.cycles) > len(largest.cycles) {
			largest = other
		}
	}
	if total > maxCycles {
		largest.forgetCycle()
		if largest != p && len(largest.cycles)%compactEvery == 0 {
			largest.compact()
		}
	}
}

var runSuffix = regexp.MustCompile(`(^|, )run \d+$`)

// writerOf is the part of a process's key that stays when it restarts.
func writerOf(key string) string { return runSuffix.ReplaceAllString(key, "") }

func (p *process) forgetCycle() {
	p.cycles, p.lines, p.forgot = p.cycles[1:], p.lines[1:], true
}

// A process that still writes sheds its forgotten cycles as its slices grow. One
// that has stopped is compacted each time that it has lost this many.
const compactEvery = 512

// compact frees forgotten cycles, those that the last analysis holds included.
func (p *process) compact() {
	p.cycles, p.lines, p.analysed = slices.Clone(p.cycles), slices.Clone(p.lines), 0
}

// patienceAfter goes by the longest of the last few intervals between cycles.
func patienceAfter(cycles []gc.Cycle) time.Duration {
	const recent = 8
	if len(cycles) == 1 {
		return mostPatience
	}
	var longest time.Duration
	for i := max(1, len(cycles)-recent); i < len(cycles); i++ {
		longest = max(longest, cycles[i].Start-cycles[i-1].Start)
	}
	return min(max(missedIntervals*min(longest, mostPatience), leastPatience), mostPatience)
}
