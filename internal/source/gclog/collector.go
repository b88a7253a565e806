package gclog

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A Collector reads the logs of one report, in any order, and sorts their
// cycles into processes. The zero value is ready for use.
type Collector struct {
	// Kinds, if set, are looked for too.
	Kinds *Kinds

	passages int
	writers  writers
	files    []*file
	cycles   int
}

// A file is the cycles of one log. It is the sink of that log's reader.
type file struct {
	Tally
	name  string
	apart bool
	group string
	// entries are oldest first, and there is room for so many more.
	entries []*entry
	room    int
	origins map[uint16]*originState
}

// An entry is a cycle as it was found. There may be millions, so it is kept small.
type entry struct {
	gc.Cycle
	writer
	// The releases that fit its shape and the lines around it.
	oldest, newest uint8
	repaired       bool
	extra          *extra
}

// extra holds what few entries have.
type extra struct {
	objects        *int64
	previousMarked *units.Bytes
	// retained is from the last scavenger's line before the next entry.
	retained *recording.Retained
	// damage is that beside the entry, in the same process.
	damage damage
	// passages came from its writer before the next entry.
	passages []*Passage
	start    *start
}

// damage counts the records that were lost, and says where the first stood.
type damage struct {
	records int
	file    string
	line    int64
}

func (d *damage) add(other damage) {
	if d.records == 0 || other.file == d.file && other.line < d.line {
		d.file, d.line = other.file, other.line
	}
	d.records += other.records
}

// originState carries what stands between one origin's cycles.
type originState struct {
	latest *entry
	// adjacent says that no other record has come since.
	adjacent bool
	// pending is damage that belongs to the process of the next entry.
	pending damage
}

// Tally is what a log held.
type Tally struct {
	Lines int64
	// Cycles were read, and Damaged could not be. Others are pacer and scavenger lines.
	Cycles, Damaged, Others int
	Passages                []*Passage
}

const (
	// A log that may be newest first is read in large blocks, since a record
	// that is torn across two of them is lost. Any other is read by the chunk.
	maxBlock  = 8 << 20
	chunkSize = 128 << 10
)

// Read adds one log, as unpacked UTF-8. If it fails, it adds nothing.
func (c *Collector) Read(name string, from io.Reader) (Tally, error) {
	f := &file{name: name, room: MaxCycles - c.cycles, origins: map[uint16]*originState{}}
	r := newReader(f, &c.writers)
	if c.Kinds != nil {
		r.finder = &finder{Kinds: c.Kinds, reader: r, file: f, room: MaxPassages - c.passages, awake: openingLines}
		r.visitValue, r.passageWords = r.finder.readValue, c.Kinds.words
	}
	// The probe reads ahead until the order is plain, and keeps nothing else.
	probe := NewStream(func(Event) {}).reader
	probe.order = &order{}
	var block bytes.Buffer
	var blocks [][]*entry
	for ended := false; !ended && r.err == nil; {
		n, err := io.CopyN(&block, from, chunkSize)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return Tally{}, err
		}
		if !probe.order.settled() {
			probe.readChunk(block.Bytes()[block.Len()-int(n):], ended)
		}
		r.newestFirst = probe.order.newestFirst()
		if ended || block.Len() >= maxBlock || probe.order.settled() && !r.newestFirst {
			r.readChunk(block.Next(block.Len()), ended)
			if r.newestFirst {
				r.flush()
				f.endBlock()
				blocks, f.entries = append(blocks, f.entries), nil
			}
		}
	}
	if f.Passages = r.finder.passages(); r.err != nil {
		return Tally{}, r.err
	}
	f.endBlock()
	for _, block := range slices.Backward(blocks) {
		f.entries = append(f.entries, block...)
	}
	f.Lines = r.lines
	c.files, c.cycles, c.passages = append(c.files, f), c.cycles+f.Cycles, c.passages+len(f.Passages)
	return f.Tally, nil
}

// KeepApart declares a log to hold whole processes, which go on in no other.
// Logs are numbered from 0 by the successful calls of Read.
func (c *Collector) KeepApart(file int) { c.files[file].apart = true }

// SetGroup names the logs among which a process may go on after a gap. It goes on in
// one of another group only where the cycles meet or overlap.
func (c *Collector) SetGroup(file int, name string) { c.files[file].group = name }

func (f *file) state(origin uint16) *originState {
	if f.origins[origin] == nil {
		f.origins[origin] = &originState{}
	}
	return f.origins[origin]
}

// cycle stores an entry, with the damage that was waiting for one.
func (f *file) cycle(c found) error {
	if f.Cycles++; f.Cycles > f.room {
		return errTooManyCycles
	}
	e := &entry{Cycle: c.Cycle, writer: c.writer, repaired: c.repaired}
	e.narrow(releasesOf(c.record))
	if f.worthDating(&c) {
		e.more().start = startOf(&c)
	}
	state := f.state(c.origin)
	if state.pending.records > 0 {
		e.more().damage = state.pending
	}
	*state, f.entries = originState{latest: e, adjacent: true}, append(f.entries, e)
	if c.record.Cycle.Fields.Has(gctrace.HasObjects) {
		e.more().objects = new(c.record.Cycle.Objects)
	}
	if c.record.Cycle.Fields.Has(gctrace.HasPreviousMarked) {
		e.more().previousMarked = new(size(c.record.Cycle.PreviousMarked))
	}
	return nil
}

// other narrows the release of the cycle before, and keeps what an old scavenger says
// of idle memory.
func (f *file) other(w writer, r *gctrace.Record) {
	f.Others++
	state := f.state(w.origin)
	if state.adjacent = false; state.latest == nil {
		return
	}
	state.latest.narrow(releasesOf(r))
	if s := &r.Scavenge; s.Fields.Has(gctrace.HasSpans) {
		idle := max(0, size(s.Idle)-units.Bytes(s.ReleasedBytes))
		state.latest.more().retained = &recording.Retained{InUse: size(s.InUse), Idle: idle}
	}
}

func (f *file) forced(w writer) {
	if state := f.state(w.origin); state.adjacent && state.latest.hint == w.hint {
		state.latest.Trigger = gc.Forced
	}
}

// damaged charges the record to the cycle beside it that is of its process.
func (f *file) damaged(at position, number int64) {
	f.Damaged++
	state, lost := f.state(at.origin), damage{1, f.name, at.line}
	if state.adjacent = false; state.latest != nil && int64(state.latest.Number) < number {
		state.latest.more().damage.add(lost)
	} else {
		state.pending.add(lost)
	}
}

// endBlock charges the damage that no later cycle took.
func (f *file) endBlock() {
	for _, state := range f.origins {
		if state.pending.records > 0 && len(f.entries) > 0 {
			cmp.Or(state.latest, f.entries[len(f.entries)-1]).more().damage.add(state.pending)
		}
	}
	clear(f.origins)
}

func (e *entry) more() *extra {
	if e.extra == nil {
		e.extra = &extra{}
	}
	return e.extra
}

func (e *entry) narrow(releases gc.Releases) {
	both := e.releases().Shared(releases)
	e.oldest, e.newest = uint8(both.Oldest), uint8(both.Newest)
}

func (e *entry) releases() gc.Releases {
	return gc.Releases{Oldest: int(e.oldest), Newest: int(e.newest)}
}
