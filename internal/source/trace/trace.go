// Package trace reads what an execution trace shows of the collector. It keeps
// no events: memory grows with the collector's activity, not with the trace.
package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// The decoder holds one generation, about a second, at a time. Traces from
// before Go 1.22 have no generations, and take some 20 times their size.
const (
	maxGeneration = 1 * units.GiB
	maxOldTrace   = 256 * units.MiB
	firstStreamed = 22
)

// Older releases have not been tried.
const firstWithRequests = 19

const headerSize = 16

var header = regexp.MustCompile(`^go (\d+)\.(\d+) trace\x00`)

// formats maps the version in a header to the releases that write it.
var formats = map[int]gc.Releases{
	11: {Oldest: 11, Newest: 18},
	19: {Oldest: 19, Newest: 20},
	21: {Oldest: 21, Newest: 22}, // 1.22 with GOEXPERIMENT=noexectracer2
	22: {Oldest: 22, Newest: 22},
	23: {Oldest: 23, Newest: 24},
	25: {Oldest: 25, Newest: 25},
	26: {Oldest: 26},
}

// Sniff reports whether head begins an execution trace, of any version.
func Sniff(head []byte) bool { return header.Match(head[:min(len(head), headerSize)]) }

// Read streams a trace. One that is cut short or damaged gives what came before
// the fault, with a note.
func Read(r io.Reader) (*recording.Recording, error) {
	in := bufio.NewReader(r)
	head, _ := in.Peek(headerSize) // an error comes again when the rest is read
	format, err := readFormat(head)
	if err != nil {
		return nil, err
	}
	source := &meter{r: in, limit: maxGeneration}
	if format < firstStreamed {
		source.limit = maxOldTrace
	}
	a := newAnalysis()
	fault := decode(source, a)
	switch {
	case source.err != nil:
		return nil, source.err
	case source.used > source.limit && format < firstStreamed:
		return nil, fmt.Errorf("a trace from before Go 1.22 must be read whole, and this one is over the limit of %v; record a shorter one", source.limit)
	case source.used > source.limit:
		return nil, fmt.Errorf("one second of the trace is over the limit of %v; is it damaged?", source.limit)
	// Go 1.21 gives GOMAXPROCS only when it stops the world.
	case a.now > 0 && (a.procs > 0 || fault == nil && format < firstStreamed):
	case format < firstStreamed:
		return nil, errors.New("the trace is cut short or damaged, and one from before Go 1.22 can only be read whole; record it again")
	default:
		return nil, errors.New("the trace is cut short or damaged within its first second, so none of it can be read; record it again")
	}
	t := a.finish()
	if t.Releases = formats[format]; format >= firstWithRequests {
		t.Requests = a.requests.Finish()
	}
	var notes []string
	if fault != nil {
		notes = append(notes, fmt.Sprintf("The trace is truncated or damaged; its first %s could be read.", units.Seconds(t.Duration.Seconds())))
	}
	return &recording.Recording{Trace: t, Notes: notes}, nil
}

// readFormat gives the minor version in a trace's header, which names its format and
// not always its release.
func readFormat(head []byte) (int, error) {
	match := header.FindSubmatch(head)
	if match == nil {
		return 0, errors.New("this is not an execution trace; take one from /debug/pprof/trace")
	}
	minor, _ := strconv.Atoi(string(match[2]))
	isGo1 := string(match[1]) == "1"
	if _, known := formats[minor]; known && isGo1 {
		return minor, nil
	}
	next := "upgrade gctriage, or give a GODEBUG=gctrace=1 log"
	if isGo1 && minor < 11 {
		next = "give a GODEBUG=gctrace=1 log instead"
	}
	return 0, fmt.Errorf("unknown trace version go %s.%s: traces of Go 1.11 to 1.27 can be read; %s", match[1], match[2], next)
}

// decode feeds the analysis until the trace ends, and returns what ended it early.
func decode(source *meter, a *analysis) (fault error) {
	defer func() {
		// The decoder checks much of its input, and panics on the rest.
		if cause := recover(); cause != nil {
			fault = fmt.Errorf("decoding the trace: %v", cause)
		}
	}()
	events, err := xtrace.NewReader(source)
	if err != nil {
		return err
	}
	for {
		event, err := events.ReadEvent()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a batch that was cut short
			return nil
		} else if err != nil {
			return err
		}
		kind := event.Kind()
		if kind == xtrace.EventSync {
			source.used = 0
		}
		if err := a.observe(&event, kind); err != nil {
			return err
		}
	}
}

// A meter bounds what the decoder holds at once, and tells a failing reader
// from a trace that merely ends early.
type meter struct {
	r           io.Reader
	used, limit units.Bytes
	err         error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.used > m.limit {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := m.r.Read(p)
	m.used += units.Bytes(n)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		m.err = err
	}
	return n, err
}
