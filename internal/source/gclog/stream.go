package gclog

import (
	"cmp"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// An Event is a cycle that a Stream has read.
type Event struct {
	// Process differs for each process lifetime: "web-1", "web-1, run 2",
	// "run 2". It is empty for the first, where the log names none.
	Process string
	Cycle   gc.Cycle
	// Text is the cycle's line, unwrapped and repaired, without a last newline.
	// Before it stands the line "GC forced" if the timer started the cycle.
	Text string
	// Releases and LastMarked are as in a Log that had only this line.
	Releases   gc.Releases
	LastMarked units.Bytes
}

// A Stream reads a log while it grows, in memory that does not grow with it.
// It takes every wrapping and repairs what a [Collector] does, but the log must
// be unpacked and oldest first. It is not safe for concurrent use.
type Stream struct {
	emit    func(Event)
	decoder io.WriteCloser
	reader  *reader
	writers writers
	origins map[uint16]*streamOrigin

	// held is the latest cycle, which a "(forced)" on the next line may yet amend.
	held    Event
	heldBy  writer
	holding bool
}

type streamOrigin struct {
	dealer
	runs map[uint16]int // by hint
}

// NewStream returns a Stream that calls emit with each cycle, from Write and
// Close.
func NewStream(emit func(Event)) *Stream {
	s := &Stream{emit: emit, origins: map[uint16]*streamOrigin{}}
	s.reader = newReader(s, &s.writers)
	s.decoder = transform.NewWriter(s.reader, unicode.BOMOverride(transform.Nop))
	return s
}

// Write takes the next bytes of the log. It fails only past [MaxProcesses].
func (s *Stream) Write(p []byte) (int, error) {
	defer s.release()
	return s.decoder.Write(p)
}

// Close reads a last line that lacks its newline.
func (s *Stream) Close() error {
	err := s.decoder.Close()
	s.reader.readChunk(nil, true)
	s.release()
	return cmp.Or(err, s.reader.err)
}

// release emits the cycle that was held back, with text that would be read the same
// again.
func (s *Stream) release() {
	if s.holding {
		s.holding = false
		switch e := &s.held; {
		case e.Cycle.Trigger == gc.Periodic:
			e.Text = "GC forced\n" + e.Text
		case e.Cycle.Trigger == gc.Forced && !strings.HasSuffix(e.Text, ")"):
			e.Text += " " + forcedSuffix
		}
		s.emit(s.held)
	}
}

// cycle names the cycle's process, and holds it back in case a "(forced)" follows.
func (s *Stream) cycle(f found) error {
	s.release()
	origin := s.origins[f.origin]
	if origin == nil {
		origin = &streamOrigin{runs: map[uint16]int{}}
		s.origins[f.origin] = origin
	}
	run := origin.place(&f.Cycle, f.hint)
	if run == nil {
		return nil
	}
	if before := run.after; before != nil && (!conflict(before.hint, run.hint) || before.last.Number+1 == f.Number) {
		// Should that run go on after all, it is another process.
		run.name, before.name = before.name, nil
	}
	run.after = nil
	if run.name == nil {
		origin.runs[run.hint]++
		count := origin.runs[run.hint]
		run.name = new(describe(strings.Join(s.writers.parts(writer{f.origin, run.hint}), " "), count, count > 1))
	}
	marked := size(max(f.record.Cycle.Marked, f.record.Cycle.PreviousMarked))
	s.held = Event{*run.name, f.Cycle, string(f.text), releasesOf(f.record), marked}
	s.heldBy, s.holding = f.writer, true
	return nil
}

func (s *Stream) other(writer, *gctrace.Record) { s.release() }

func (s *Stream) forced(w writer) {
	if s.holding && w == s.heldBy {
		s.held.Cycle.Trigger = gc.Forced
	}
}

func (s *Stream) damaged(position, int64) {}
