package memstats

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

const heapHeader = "heap profile: "

// The text is some 30 times the size of the protocol buffer. Frames are
// shared, so far less than this is held.
const (
	maxTextSize = 2 * units.GiB
	maxLineSize = 1 * units.MiB
	maxReplies  = 100_000
)

var (
	headerLine = regexp.MustCompile(`^heap profile: .* @ heap/(\d{1,15})$`)
	recordHead = regexp.MustCompile(`^(-?\d{1,18}): (-?\d{1,18}) \[(\d{1,18}): (\d{1,18})\] $`)
)

// heapText reads heap?debug=1 a line at a time.
type heapText struct {
	reading recording.Recording
	frames  map[string]*recording.Frame // by the line that names them
	// The reply being read.
	heap  *recording.HeapProfile
	stats readings
	// sample is the record whose frames are being read; nil for an empty one.
	sample *recording.HeapSample

	damaged, cutShort int
	// size is that of a passage so far, and err its first fault.
	size units.Bytes
	err  error
}

func newHeapText() *heapText { return &heapText{frames: map[string]*recording.Frame{}} }

// Sniff reports whether head begins heap?debug=1.
func Sniff(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte(heapHeader)) }

// Read reads one reply or several. Damaged lines are counted, and only a limit
// or an empty file is an error.
func Read(r io.Reader) (*recording.Recording, error) {
	limited := &io.LimitedReader{R: r, N: int64(maxTextSize) + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, int(maxLineSize))
	lines.Split(wholeLines)
	t := newHeapText()
	for lines.Scan() {
		if err := t.line(bytes.TrimSpace(lines.Bytes())); err != nil {
			return nil, err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("the heap profile has a line over %v, which is the limit; fetch it without debug=1", maxLineSize)
	case err != nil:
		return nil, err
	case limited.N == 0:
		return nil, errTextTooLarge
	}
	if rec, err := t.End(); rec != nil || err != nil {
		return rec, err
	}
	return nil, errors.New("the heap profile is cut short before its first record; fetch it again")
}

var errTextTooLarge = fmt.Errorf("the heap profile is over %v, which is the limit; fetch it without debug=1",
	maxTextSize)

// Take reads one reply that stands among other text.
func (t *heapText) Take(l paste.Line) bool {
	line, first := bytes.TrimSpace(l.Text), t.size == 0
	if !first && !t.owns(line) {
		return false
	}
	if t.size += units.Bytes(len(line)); t.size > maxTextSize {
		t.err = errTextTooLarge
	}
	if t.err == nil {
		t.err = t.line(line)
	}
	if first && t.heap != nil {
		t.heap.Taken = l.Time()
	}
	return true
}

func (t *heapText) owns(line []byte) bool {
	if head, _, isRecord := bytes.Cut(line, []byte("@")); isRecord && recordHead.Match(head) {
		return !t.stats.current().has(alloc)
	}
	line = bytes.TrimLeft(line, "# \t")
	p, isField := nextPair(line, 0)
	return bytes.HasPrefix(line, []byte("0x")) ||
		isField && p.start == 0 && bytes.Contains(line[:p.end], []byte(" = ")) && !t.stats.current().has(p.field)
}

// End gives nil where there was not one record.
func (t *heapText) End() (*recording.Recording, error) {
	t.finishReply()
	if t.err != nil || len(t.reading.Scrapes) == 0 && (t.heap == nil || len(t.heap.Samples) == 0) {
		return nil, t.err
	}
	if t.cutShort > 0 {
		t.reading.Notes = append(t.reading.Notes, "The text of a heap profile is cut short: its MemStats and some of its sites are missing.")
	}
	if t.damaged > 0 {
		t.reading.Notes = append(t.reading.Notes, "Skipped "+units.Plural(t.damaged, "damaged line")+" in the text of a heap profile.")
	}
	return &t.reading, nil
}

// wholeLines drops a last line without a newline, whose number may be cut.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i], nil
	}
	if atEOF {
		return len(data), nil, nil
	}
	return 0, nil, nil
}

// line takes a header, a record, one of its frames, or a field of the MemStats at the
// end.
func (t *heapText) line(line []byte) error {
	switch {
	case len(line) == 0:
	case bytes.HasPrefix(line, []byte(heapHeader)):
		return t.startReply(line)
	case t.heap == nil:
		t.damaged++
	// Markdown takes the # off a line that was pasted without a fence.
	case bytes.HasPrefix(bytes.TrimLeft(line, "# \t"), []byte("0x")):
		t.frame(bytes.TrimPrefix(line, []byte("#")))
	case line[0] == '#', countPairs(line) > 0:
		t.stats.scan(line)
	case !t.stats.current().has(numGC): // what follows a whole reply is no damage
		t.record(line)
	}
	return nil
}

func (t *heapText) startReply(header []byte) error {
	match := headerLine.FindSubmatch(header)
	if match == nil {
		return errors.New("this heap profile is not a Go program's; fetch /debug/pprof/heap")
	}
	if len(t.reading.Heaps) >= maxReplies {
		return fmt.Errorf("more than %s heap profiles, which is the limit; split the file", units.Count(maxReplies))
	}
	t.finishReply()
	// The header gives twice the rate, as the C++ profiler once did.
	rate := units.Bytes(integer(match[1]) / 2)
	t.heap = &recording.HeapProfile{Rate: rate, HasAllocated: true, HasInUse: true}
	t.stats, t.sample = readings{}, nil
	return nil
}

// finishReply keeps the profile even where its MemStats were cut off.
func (t *heapText) finishReply() {
	if t.heap == nil {
		return
	}
	t.reading.Heaps = append(t.reading.Heaps, *t.heap)
	if !t.stats.current().has(totalAlloc) && len(t.stats.all) == 1 {
		t.cutShort++
		return
	}
	rec, err := t.stats.recording(t.heap.Taken, recording.HeapText)
	if t.err = cmp.Or(t.err, err); rec != nil {
		t.reading.Scrapes = append(t.reading.Scrapes, rec.Scrapes...)
		t.reading.Notes = append(t.reading.Notes, rec.Notes...)
	}
}

// record reads "3: 144 [7: 336] @ 0x…": in use, then allocated.
func (t *heapText) record(line []byte) {
	t.sample = nil
	head, _, _ := bytes.Cut(line, []byte("@"))
	match := recordHead.FindSubmatch(head)
	if match == nil {
		t.damaged++
		return
	}
	sample := recording.HeapSample{
		InUse:     unsample(integer(match[1]), integer(match[2]), t.heap.Rate),
		Allocated: unsample(integer(match[3]), integer(match[4]), t.heap.Rate),
	}
	if sample.Allocated.Objects > 0 {
		t.heap.Samples = append(t.heap.Samples, sample)
		t.sample = &t.heap.Samples[len(t.heap.Samples)-1]
	}
}

// integer reads digits that a pattern has matched and bounded.
func integer(digits []byte) int64 {
	n, _ := strconv.ParseInt(string(digits), 10, 64)
	return n
}

// unsample scales the text's raw counts as the runtime scales those of the
// protocol buffer: an object of size s is sampled with chance 1 - exp(-s/rate).
func unsample(objects, size int64, rate units.Bytes) recording.Amount {
	if objects <= 0 || size <= 0 {
		return recording.Amount{}
	}
	chance := 1.0
	if rate > 1 {
		chance = -math.Expm1(-float64(size) / float64(objects) / float64(rate))
	}
	scale := func(n int64) int64 { return int64(min(float64(n)/chance, 1<<60)) }
	return recording.Amount{Bytes: units.Bytes(scale(size)), Objects: scale(objects)}
}

func (t *heapText) frame(text []byte) {
	if t.sample == nil {
		return
	}
	frame, ok := t.frames[string(text)]
	if !ok {
		line := string(text)
		frame = parseFrame(line)
		t.frames[line] = frame
	}
	t.sample.Stack = append(t.sample.Stack, frame)
}

// frameLine is "0x4a1 main.f+0x21 /src/main.go:7". Names of generic functions
// and paths can hold spaces, and a paste may have turned the tabs into spaces.
var frameLine = regexp.MustCompile(`^0x[0-9a-f]+\s+(.+?)\+0x[0-9a-f]+\s+(.*):(\d{1,9})$`)

func parseFrame(text string) *recording.Frame {
	text = strings.TrimSpace(text)
	match := frameLine.FindStringSubmatch(text)
	if match == nil {
		return &recording.Frame{Function: text}
	}
	return &recording.Frame{Function: match[1], File: match[2], Line: int(integer([]byte(match[3])))}
}
