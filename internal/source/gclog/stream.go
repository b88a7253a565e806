package gclog

import (
	"strings"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/source/textenc"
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
	decoder textenc.Decoder
	reader  *reader
	writers writers
	origins map[uint16]*streamOrigin
	lost    int

	// held is the latest cycle, which a "(forced)" on the next line may yet amend.
	held    Event
	heldBy  writer
	holding bool
}

type streamOrigin struct {
	lanes
	timer bool
	runs  map[uint16]int // by hint
}

// NewStream returns a Stream that calls emit with each cycle, from Write and
// Close.
func NewStream(emit func(Event)) *Stream {
	s := &Stream{emit: emit, origins: map[uint16]*streamOrigin{}}
	s.reader = newReader(s, &s.writers)
	s.reader.order.known = true
	return s
}

// Write takes the next bytes of the log. It fails only past [MaxProcesses].
func (s *Stream) Write(p []byte) (int, error) {
	s.reader.write(s.decoder.Decode(p, false))
	s.release()
	if s.reader.err != nil {
		return 0, s.reader.err
	}
	return len(p), nil
}

// Close reads a last line that lacks its newline.
func (s *Stream) Close() error {
	s.reader.write(s.decoder.Decode(nil, true))
	s.reader.close()
	s.release()
	return s.reader.err
}

// Damaged returns how many records so far could not be repaired.
func (s *Stream) Damaged() int { return s.lost }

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

func (s *Stream) record(at sighting, r *gctrace.Record) error {
	s.release()
	origin := s.origins[at.origin]
	if origin == nil {
		origin = &streamOrigin{runs: map[uint16]int{}}
		s.origins[at.origin] = origin
	}
	if r.Kind != gctrace.KindCycle {
		origin.timer = origin.timer || r.Kind == gctrace.KindPeriodic
		return nil
	}
	s.held = Event{Cycle: Convert(&r.Cycle), Text: string(at.text), Releases: releasesOf(r), LastMarked: size(max(r.Cycle.Marked, r.Cycle.PreviousMarked))}
	if origin.timer && s.held.Cycle.Trigger == gc.Paced {
		s.held.Cycle.Trigger = gc.Periodic
	}
	origin.timer = false
	run := origin.place(&s.held.Cycle, at.hint)
	if run == nil {
		return nil
	}
	if before := run.after; before != nil && (!differ(before.hint, run.hint) || before.last.Number+1 == s.held.Cycle.Number) {
		// Should that run go on after all, it is another process.
		run.name, before.name = before.name, nil
	}
	run.after = nil
	if run.name == nil {
		origin.runs[run.hint]++
		count := origin.runs[run.hint]
		run.name = new(describe(strings.Join(s.writers.parts(writer{at.origin, run.hint}), " "), count, count > 1))
	}
	s.heldBy, s.held.Process, s.holding = at.writer, *run.name, true
	return nil
}

func (s *Stream) suffix(at sighting) {
	if s.holding && at.writer == s.heldBy {
		s.held.Cycle.Trigger = gc.Forced
	}
}

func (s *Stream) damaged(sighting, int64) { s.lost++ }
