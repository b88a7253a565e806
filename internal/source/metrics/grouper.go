package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A grouper deals samples out to the readings that they belong to.
type grouper struct {
	readings []*reading
	open     map[string]*reading // the newest of each instance
	timed    map[moment]*reading
	requests requests          // of the whole text
	versions map[string]string // of Go, by target
	damaged  int
	cutShort bool
}

func newGrouper() *grouper {
	return &grouper{
		open: map[string]*reading{}, timed: map[moment]*reading{}, requests: requests{}, versions: map[string]string{},
	}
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
	name := string(nameOf(line))
	isRequests := slices.Contains(requestSeries, name)
	if !isRequests && !isRuntimeSeries(name) && name != targetInfo {
		return
	}
	s, ok := parseSample(string(line))
	s.name = cmp.Or(Key(name, s.label), s.name)
	switch {
	case !ok:
		g.damaged++
	case isRequests:
		g.requests.add(&s)
	case name == targetInfo:
		version := s.label("process_runtime_version")
		if strings.HasPrefix(version, "go") && len(g.versions) < maxScrapes {
			g.versions[s.target()] = version
		}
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
		r = &reading{instance: now.instance, target: s.target(), values: map[string]float64{}}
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
	for _, r := range g.withoutSecondExport() {
		if s := r.scrape(); isOfGo(&s) {
			s.GoVersion = cmp.Or(s.GoVersion, g.versions[r.target])
			scrapes = append(scrapes, s)
		}
	}
	// Their labels and their place in the text do not say which scrape they are of.
	if len(scrapes) == 1 {
		scrapes[0].Requests = g.requests.counters()
	}
	return scrapes
}

// withoutSecondExport leaves out OpenTelemetry's series where they stand beside client_golang's
// in one process's own text, told apart only by constant labels.
func (g *grouper) withoutSecondExport() []*reading {
	instances, plain := map[string]bool{}, false
	for _, r := range g.readings {
		instances[r.instance], plain = true, plain || r.instance == "" && !r.onlyOtel()
	}
	return slices.DeleteFunc(g.readings, func(r *reading) bool {
		return plain && len(instances) == 2 && r.instance != "" && r.target == noTarget && r.onlyOtel()
	})
}

// recording gives the scrapes and notes on them.
func (g *grouper) recording() (*recording.Recording, error) {
	if len(g.readings) > maxScrapes {
		return nil, fmt.Errorf("more than %s scrapes, which is the limit; split the file", units.Count(maxScrapes))
	}
	rec := &recording.Recording{Scrapes: g.scrapes()}
	if len(rec.Scrapes) == 0 {
		return nil, ErrNoGoSeries
	}
	if g.cutShort {
		rec.Notes = append(rec.Notes, "The last line of the metrics has no end, so it was left out as cut short.")
	}
	if g.damaged > 0 {
		rec.Notes = append(rec.Notes, "Skipped "+units.Plural(g.damaged, "damaged line")+" in the metrics.")
	}
	return rec, nil
}
