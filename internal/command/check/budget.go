// Package check holds a program to limits on its summary, as a gate for CI.
package check

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/suggest"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Budget is what a program must keep to.
type Budget struct {
	Limits []Limit
	// FailOn is the least severity of finding that fails; empty for none.
	FailOn rules.Severity
}

// A Limit bounds one summary key, or one figure of benchmarks. A value equal to it passes.
type Limit struct {
	// Benchmark says which ones, and is empty for a summary key.
	Benchmark string      `json:"benchmark,omitempty"`
	Key       summary.Key `json:"key"`
	Bound     Bound       `json:"bound"`
	Value     float64     `json:"limit"`
}

// A Bound is the side from which a limit holds.
type Bound string

// The bounds.
const (
	Max Bound = "max"
	Min Bound = "min"
)

// Add sets a limit, instead of an earlier one of the same key and bound.
func (b *Budget) Add(limit Limit) {
	b.Limits = slices.DeleteFunc(b.Limits, func(l Limit) bool {
		return l.Benchmark == limit.Benchmark && l.Key == limit.Key && l.Bound == limit.Bound
	})
	b.Limits = append(b.Limits, limit)
}

// ParseLimit reads a limit's value in its key's unit.
func ParseLimit(bound Bound, key, text string) (Limit, error) {
	if limit, ok, err := parseBenchmarkLimit(bound, key, text); ok {
		return limit, err
	}
	info := summary.Key(key).Info()
	if info.Label == "" {
		var names []string
		for _, known := range summary.Keys() {
			names = append(names, string(known.Key))
		}
		for _, f := range summary.Figures {
			names = append(names, string(f.Key), f.Label)
		}
		nearest, _ := suggest.Nearest(key, names)
		return Limit{}, fmt.Errorf("no summary key is called %.60q; did you mean %s? gctriage explain keys lists them",
			key, nearest)
	}
	value, err := parseLimitValue(info.Unit, key, text)
	return Limit{Key: info.Key, Bound: bound, Value: value}, err
}

func parseLimitValue(unit quantity.Unit, key, text string) (float64, error) {
	value, example := parseValue(unit, strings.TrimSpace(text))
	if !(value >= 0) || math.IsInf(value, 0) || unit == quantity.Share && value > 1 {
		return 0, fmt.Errorf("%.60q is not a valid value for %s; write it like %s", text, key, example)
	}
	return value, nil
}

// parseValue gives NaN for text that it cannot read, with an example that it can.
func parseValue(unit quantity.Unit, text string) (value float64, example string) {
	number := func(text string) float64 {
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			return n
		}
		return math.NaN()
	}
	value = number(text)
	switch unit {
	case quantity.Seconds:
		if d, err := time.ParseDuration(text); err == nil {
			value = d.Seconds()
		}
		return value, "5ms, 2s or 0.005"
	case quantity.Bytes, quantity.ByteRate:
		if unit == quantity.ByteRate {
			text = strings.TrimSuffix(text, "/s")
		}
		if size, err := units.ParseBytes(text); err == nil {
			value = float64(size)
		}
		return value, "20KiB or 512MiB"
	case quantity.Share:
		if percent, ok := strings.CutSuffix(text, "%"); ok {
			value = number(percent) / 100
		}
		return value, "5% or 0.05"
	default:
		return value, "100"
	}
}
