package planted

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"time"
)

// A Report is what is read here of the JSON of gctriage heap.
type Report struct {
	Summary map[string]*struct{ Value float64 }
	Holders []Holder
	Types   []struct {
		Type           string
		Bytes, Objects float64
	}
	Findings []json.RawMessage
	Notes    []string
}

// A Holder is a node of a report's tree.
type Holder struct {
	Name, Type, Root string
	Bytes            float64  `json:"retained_bytes"`
	Growth           *float64 `json:"growth_bytes"`
	Children         []Holder
}

// Value is a quantity of the summary, or NaN if it is unknown.
func (r Report) Value(key string) float64 {
	if q := r.Summary[key]; q != nil {
		return q.Value
	}
	return math.NaN()
}

// Find returns the holder that stands for a plant, or the zero Holder. Where no
// name is to be had, it is the one of the same root that is nearest in size.
func (r Report) Find(p Plant, symbols bool) (found Holder) {
	path := p.Path
	if p.Root == "shared" || p.Root == "global" && !symbols {
		path = nil
	}
	level := r.Holders
	for _, name := range path {
		found = nearest(level, p, func(h Holder) bool { return h.Name == name })
		level = found.Children
	}
	if path == nil {
		found = nearest(level, p, func(Holder) bool { return true })
	}
	return found
}

func nearest(holders []Holder, p Plant, fits func(Holder) bool) (best Holder) {
	for _, h := range holders {
		if h.Root == p.Root && fits(h) && (best.Root == "" || Error(h.Bytes, p.Bytes) < Error(best.Bytes, p.Bytes)) {
			best = h
		}
	}
	return best
}

var prediction = regexp.MustCompile(`stopping process \d+ for about ([\d.]+) (\S+)`)

// PredictedStop finds in the standard error of gctriage heap how long it expected to stop the process.
func PredictedStop(stderr string) (time.Duration, error) {
	match := prediction.FindStringSubmatch(stderr)
	if match == nil {
		return 0, fmt.Errorf("no predicted stop in %q", stderr)
	}
	return time.ParseDuration(match[1] + match[2])
}

// Error is how far got is from want, as a share of want. An unknown is infinitely far.
func Error(got, want float64) float64 {
	if math.IsNaN(got) {
		return math.Inf(1)
	}
	return math.Abs(got-want) / want
}
