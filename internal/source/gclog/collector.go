package gclog

import (
	"errors"
	"io"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A Collector reads the logs of one report, in any order, and sorts their
// cycles into processes. The zero value is ready for use.
type Collector struct {
	writers writers
	files   []file
	// blocks hold the entries. They never move, where a growing slice would
	// need twice its size.
	blocks [][]entry
	count  index
	extras map[index]*extra
}

const blockSize = 1 << 10

// An index numbers the entries in the order in which they were read.
type index int32

type file struct {
	name     string
	from, to index
	order    direction
	apart    bool
}

// An entry is a cycle as it was found.
type entry struct {
	gc.Cycle
	writer
	// The releases that fit its shape and the lines around it.
	oldest, newest uint8
	// valid and timer give the orders of the log in which the entry holds, and
	// in which "GC forced" announces it. suffixed does so for a stray "(forced)".
	valid, timer, suffixed direction
	mended                 bool
	// sameRow says that it shares a row of the log with the entry before.
	sameRow bool
}

// extra holds what few entries have.
type extra struct {
	objects        *int64
	previousMarked *units.Bytes
	// The first and last scavenger lines up to the next entry.
	firstRetained, lastRetained *recording.Retained
	// damage nearby, for each order that the log may be in.
	damage [either]damage
}

type damage struct {
	records   int
	firstLine int64
}

func (d *damage) add(other damage) {
	if d.records == 0 || other.records > 0 && other.firstLine < d.firstLine {
		d.firstLine = other.firstLine
	}
	d.records += other.records
}

// Tally is what a log held.
type Tally struct {
	Lines int64
	// Cycles were read, and Damaged could not be. Others are pacer and scavenger lines.
	Cycles, Damaged, Others int
}

// Read adds one log, as unpacked UTF-8.
func (c *Collector) Read(name string, from io.Reader) (Tally, error) {
	sink := &fileSink{Collector: c, origins: map[uint16]*originState{}}
	r := newReader(sink, &c.writers)
	first := c.count
	buf := make([]byte, 128<<10)
	for r.err == nil {
		n, err := from.Read(buf)
		r.write(buf[:n])
		if errors.Is(err, io.EOF) {
			r.close()
			break
		}
		if err != nil {
			r.err = err
		}
	}
	if r.err != nil {
		c.forget(first)
		return Tally{}, r.err
	}
	f := file{name: name, from: first, to: c.count, order: forward}
	if r.order.reversed() {
		f.order = backward
	}
	sink.finish(f)
	c.files = append(c.files, f)
	tally := Tally{Lines: r.lines, Damaged: sink.damage[f.order], Others: sink.others}
	for i := f.from; i < f.to; i++ {
		if c.at(i).valid&f.order != 0 {
			tally.Cycles++
		}
	}
	return tally, nil
}

// KeepApart declares a log to hold whole processes, which go on in no other.
// Logs are numbered from 0 by the successful calls of Read.
func (c *Collector) KeepApart(file int) { c.files[file].apart = true }

// forget drops the entries from first on.
func (c *Collector) forget(first index) {
	for i := range c.extras {
		if i >= first {
			delete(c.extras, i)
		}
	}
	c.count = first
}

func (c *Collector) at(i index) *entry { return &c.blocks[i/blockSize][i%blockSize] }

func (c *Collector) extraOf(i index) *extra {
	if c.extras == nil {
		c.extras = map[index]*extra{}
	}
	if c.extras[i] == nil {
		c.extras[i] = &extra{}
	}
	return c.extras[i]
}

// A fileSink stores the records of one file.
type fileSink struct {
	*Collector
	origins map[uint16]*originState
	lastRow int64
	damage  [either]int
	others  int
}

// originState carries what stands between one origin's cycles.
type originState struct {
	// latest is the latest entry that holds in each order, or -1.
	latest [either]index
	// adjacent says that no other record has come since the latest entry.
	adjacent bool
	// What has come since, for the next entry.
	timer, suffix bool
	suffixHint    uint16
	pending       extra
	hasPending    bool
}

func (s *fileSink) state(origin uint16) *originState {
	if s.origins[origin] == nil {
		s.origins[origin] = &originState{latest: [either]index{-1, -1, -1}}
	}
	return s.origins[origin]
}

func (s *fileSink) record(at sighting, r *gctrace.Record) error {
	state := s.state(at.origin)
	if r.Kind == gctrace.KindCycle {
		return s.cycle(at, state, r)
	}
	s.others++
	state.adjacent, state.suffix = false, false
	if r.Kind == gctrace.KindPeriodic {
		state.timer = true
		if i := state.latest[backward]; i >= 0 {
			s.at(i).timer |= backward
		}
	}
	latest := max(state.latest[forward], state.latest[backward])
	if latest >= 0 {
		s.at(latest).narrow(releasesOf(r))
	}
	if scav := &r.Scavenge; scav.Fields.Has(gctrace.HasSpans) {
		retained := &recording.Retained{InUse: size(scav.InUse), Idle: max(0, size(scav.Idle)-units.Bytes(scav.ReleasedBytes))}
		if state.pending.firstRetained == nil {
			state.pending.firstRetained, state.hasPending = retained, true
		}
		if latest >= 0 {
			s.extraOf(latest).lastRetained = retained
		}
	}
	return nil
}

func (s *fileSink) cycle(at sighting, state *originState, r *gctrace.Record) error {
	if s.count == MaxCycles {
		return errTooManyCycles
	}
	if int(s.count) == len(s.blocks)*blockSize {
		s.blocks = append(s.blocks, make([]entry, blockSize))
	}
	i := s.count
	s.count++
	e := s.at(i)
	*e = entry{Cycle: Convert(&r.Cycle), writer: at.writer, valid: at.valid, mended: at.mended, sameRow: at.row == s.lastRow}
	e.narrow(releasesOf(r))
	s.lastRow = at.row
	if at.valid&forward != 0 {
		if state.timer {
			e.timer = forward
		}
		state.latest[forward], state.timer, state.adjacent = i, false, true
	}
	if at.valid&backward != 0 {
		if state.suffix && state.suffixHint == at.hint {
			e.suffixed = backward
		}
		state.latest[backward], state.suffix = i, false
	}
	if state.hasPending && at.valid == either {
		*s.extraOf(i), state.pending, state.hasPending = state.pending, extra{}, false
	}
	if r.Cycle.Fields.Has(gctrace.HasObjects) {
		s.extraOf(i).objects = new(r.Cycle.Objects)
	}
	if r.Cycle.Fields.Has(gctrace.HasPreviousMarked) {
		s.extraOf(i).previousMarked = new(size(r.Cycle.PreviousMarked))
	}
	return nil
}

func (e *entry) narrow(releases gc.Releases) {
	both := narrow(e.releases(), releases)
	e.oldest, e.newest = uint8(both.Oldest), uint8(both.Newest)
}

func (e *entry) releases() gc.Releases {
	return gc.Releases{Oldest: int(e.oldest), Newest: int(e.newest)}
}

func (s *fileSink) suffix(at sighting) {
	state := s.state(at.origin)
	state.suffix, state.suffixHint = true, at.hint
	if i := state.latest[forward]; i >= 0 && state.adjacent && s.at(i).hint == at.hint {
		s.at(i).suffixed |= forward
	}
}

// damaged charges the record to the cycle beside it that is of its process.
func (s *fileSink) damaged(at sighting, number int64) {
	if at.valid == either {
		for _, at.valid = range []direction{forward, backward} {
			s.damaged(at, number)
		}
		return
	}
	state := s.state(at.origin)
	// A timer's notice or a suffix near the lost record was its own.
	if at.valid == forward {
		state.timer, state.adjacent = false, false
	} else {
		state.suffix = false
	}
	latest := state.latest[at.valid]
	s.damage[at.valid]++
	d := damage{records: 1, firstLine: at.line}
	if latest >= 0 && (int64(s.at(latest).Number) < number) == (at.valid == forward) {
		s.extraOf(latest).damage[at.valid].add(d)
		return
	}
	state.pending.damage[at.valid].add(d)
	state.hasPending = true
}

// finish charges the damage that no later cycle took.
func (s *fileSink) finish(f file) {
	for origin := range len(s.writers.origins.text) + 1 {
		state := s.origins[uint16(origin)]
		if state == nil || state.pending.damage[f.order].records == 0 {
			continue
		}
		i := state.latest[f.order]
		for other := f.to - 1; i < 0 && other >= f.from; other-- {
			if s.at(other).valid&f.order != 0 {
				i = other
			}
		}
		if i >= 0 {
			s.extraOf(i).damage[f.order].add(state.pending.damage[f.order])
		}
	}
}
