package compare

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A printed is a value as its reader gets it. Every change that is shown is worked out
// from two of these, so that it cannot disagree with them.
type printed struct {
	text string
	// value has the rounding of the text.
	value float64
}

var unitSizes = map[string]float64{
	"": 1, "%": 0.01, "ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86400,
	"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40,
}

// printed gives both sides, per request where the change is.
func (r Row) printed() (before, after printed) {
	return r.print(r.Before, r.BeforePerRequest), r.print(r.After, r.AfterPerRequest)
}

func (r Row) print(q *quantity.Quantity, perRequest *float64) printed {
	if q == nil {
		return printed{text: "unknown"}
	}
	p := printed{value: q.Value}
	if perRequest != nil {
		p.value = *perRequest
	}
	p.text = r.format(p.value)
	digits, unit, _ := strings.Cut(strings.NewReplacer(",", "", "%", " %").Replace(p.text), " ")
	if number, err := strconv.ParseFloat(digits, 64); err == nil && unitSizes[unit] > 0 {
		p.value = number * unitSizes[unit]
	}
	if q.Basis != quantity.Measured {
		p.text = "≈" + p.text
	}
	return p
}

// format keeps three digits of every value.
func (r Row) format(value float64) string {
	f, _ := summary.FigureNamed(string(r.Key))
	switch unit := r.Key.Info().Unit; {
	case r.Benchmark != "":
		return f.Format(value)
	case unit == quantity.Share:
		return units.Number(100*value) + "%"
	case unit == quantity.Bytes && value < 1000:
		return summary.BytesPerOp.Format(value)
	default:
		return unit.Format(value)
	}
}

// ratio is after ÷ before as they are printed. ok is false where the row has no change.
func (r Row) ratio() (ratio float64, ok bool) {
	before, after := r.printed()
	if r.Change == nil || before.value == 0 {
		return 0, false
	}
	return after.value / before.value, true
}

func (r Row) changeText() string {
	switch ratio, ok := r.ratio(); {
	case r.Before.AtMost(0) && r.After.Above(0):
		return "from 0"
	case r.Before.AtMost(0) && r.After.AtMost(0), ratio == 1:
		return "0%"
	case !ok:
		return ""
	case ratio >= 2:
		return "×" + units.Number(ratio)
	case ratio > 0 && ratio < nearlyNothing:
		return "÷" + units.Number(1/ratio)
	case ratio > 1:
		return "+" + percentOff(ratio)
	default:
		return "-" + percentOff(ratio)
	}
}

// Below this ratio a fall would be rounded to 99% or 100%.
const nearlyNothing = 0.01

// percentOff is how far a ratio is from 1. It is never 0% for two values that differ.
func percentOff(ratio float64) string {
	percent := 100 * math.Abs(ratio-1)
	if percent >= 1 {
		return fmt.Sprintf("%.0f%%", percent)
	}
	return strconv.FormatFloat(percent, 'f', int(-math.Floor(math.Log10(percent))), 64) + "%"
}
