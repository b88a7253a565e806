// Package metrics reads the Go runtime's series from Prometheus or OpenMetrics
// text, and a few that count requests. It leaves every other series unparsed.
package metrics

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// maxScrapes is a day's readings at one a second, twice over.
	maxScrapes = 200_000
	// maxLineSize bounds the lines that are parsed; longer ones are passed over.
	maxLineSize = 64 << 10
	// maxBuckets is far above the 163 that the runtime's histograms have.
	maxBuckets = 1000
)

// ErrNoGoSeries is returned for metrics that are not those of a Go runtime.
var ErrNoGoSeries = errors.New("the metrics have no go_gc_* or go_memstats_* series; register client_golang's Go collector, or use /debug/vars or /debug/pprof")

var metadata = regexp.MustCompile(`^# (HELP [\w:]+ |TYPE [\w:]+ (counter|gauge|histogram|summary|untyped|unknown|info)\b)`)

// Sniff reports whether head begins Prometheus or OpenMetrics text.
func Sniff(head []byte) bool {
	samples, others := 0, 0
	for line := range strings.Lines(string(head)) {
		line = strings.TrimSpace(line)
		s, isSample := parseSample(line)
		switch {
		case metadata.MatchString(line), isSample && wanted[s.name]:
			return true
		case isSample && strings.Contains(s.name, "_"):
			samples++
		case line != "" && line[0] != '#':
			// Room for a date or the headers of curl -i, but not for a log.
			if others++; others > 12 {
				return false
			}
		}
	}
	return samples >= 3 && others <= 1
}

// Read returns the scrapes in the text, and notes on it. A series that comes
// again begins another scrape. Scrapes of several processes, as a federation
// endpoint gives them, differ in Instance.
func Read(r io.Reader) (*recording.Recording, error) {
	in := bufio.NewReaderSize(r, maxLineSize)
	g := grouper{open: map[string]*reading{}, timed: map[moment]*reading{}, requests: requests{}}
	var notes []string
	for overlong := false; ; {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			// The format ends every line, so this one's number may be cut.
			if line = bytes.TrimSpace(line); !overlong && wanted[string(line[:nameLength(line)])] {
				notes = append(notes, "The last line of the metrics has no end, so it was left out as cut short.")
			}
			break
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if err == nil && !overlong {
			// Files joined with cat each bring their own byte order mark.
			g.line(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))))
		}
		overlong = err != nil
		if len(g.readings) > maxScrapes {
			return nil, fmt.Errorf("more than %s scrapes, which is the limit; split the file", units.Count(maxScrapes))
		}
	}
	scrapes := g.scrapes()
	if len(scrapes) == 0 {
		return nil, ErrNoGoSeries
	}
	if g.damaged > 0 {
		notes = append(notes, "Skipped "+units.Plural(g.damaged, "damaged line")+" in the metrics.")
	}
	return &recording.Recording{Scrapes: scrapes, Notes: notes}, nil
}

// A grouper deals samples out to the readings that they belong to.
type grouper struct {
	readings []*reading
	open     map[string]*reading // the newest of each instance
	timed    map[moment]*reading
	requests requests // of the whole text
	damaged  int
}

type moment struct {
	instance string
	at       time.Time
}

// line parses only the series that are wanted, since a service may export a hundred
// thousand others.
func (g *grouper) line(line []byte) {
	if string(line) == "# EOF" {
		clear(g.open)
		return
	}
	name := line[:nameLength(line)]
	isRequests := slices.ContainsFunc(requestSeries, func(series string) bool { return series == string(name) })
	if !isRequests && !wanted[string(name)] {
		return
	}
	s, ok := parseSample(string(line))
	switch {
	case !ok:
		g.damaged++
	case isRequests:
		g.requests.add(&s)
	case s.name == pauseSummary && s.label("quantile") != "1" && s.label("quantile") != "1.0":
	default:
		g.readingFor(&s).add(&s)
	}
}

// readingFor copes with both orders: scrape after scrape, and series after
// series with a timestamp on each point, as OpenMetrics files have it.
func (g *grouper) readingFor(s *sample) *reading {
	now := moment{s.instance(), s.at}
	if r := g.timed[now]; r != nil {
		return r
	}
	r := g.open[now.instance]
	// Some exporters stamp each series as they collect it.
	const skew = 500 * time.Millisecond
	if r == nil || r.has(s) || !s.at.IsZero() && !r.at.IsZero() && s.at.Sub(r.at).Abs() > skew {
		r = &reading{instance: now.instance, values: map[string]float64{}}
		g.readings = append(g.readings, r)
		g.open[now.instance] = r
	}
	if r.at.IsZero() && !s.at.IsZero() {
		r.at = s.at
		g.timed[now] = r
	}
	return r
}

// scrapes gives the readings that are of a Go runtime, in order of time if all have
// one.
func (g *grouper) scrapes() []recording.Scrape {
	if !slices.ContainsFunc(g.readings, func(r *reading) bool { return r.at.IsZero() }) {
		slices.SortStableFunc(g.readings, func(a, b *reading) int { return a.at.Compare(b.at) })
	}
	var scrapes []recording.Scrape
	for _, r := range g.readings {
		// Programs in other languages export process_* too.
		if s := r.scrape(); s.Cycles != nil || s.Allocated != nil || s.HeapAlloc != nil || s.Goal != nil {
			scrapes = append(scrapes, s)
		}
	}
	// Their labels and their place in the text do not say which scrape they are of.
	if len(scrapes) == 1 {
		scrapes[0].Requests = g.requests.counters()
	}
	return scrapes
}
