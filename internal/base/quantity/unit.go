package quantity

import (
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A Unit says how values are read and printed.
type Unit int

// The units.
const (
	Count Unit = iota
	Seconds
	Bytes
	ByteRate // bytes a second
	Share    // from 0 to 1
)

// Format prints a value of the unit for a reader.
func (u Unit) Format(value float64) string {
	switch u {
	case Seconds:
		return units.Seconds(value)
	case Bytes:
		return units.Bytes(value).String()
	case ByteRate:
		return units.Bytes(value).String() + "/s"
	case Share:
		return units.Percent(value)
	default:
		return units.Number(value)
	}
}

// A Formatter prints values: a Unit, or something that has one.
type Formatter interface {
	Format(value float64) string
}

// Range prints the bounds, such as "30 to 60 MiB"; empty where they print alike.
func (q Quantity) Range(f Formatter) string {
	low, high := f.Format(q.Low), f.Format(q.High)
	if low == high {
		return ""
	}
	if _, unit, ok := strings.Cut(high, " "); ok {
		low = strings.TrimSuffix(low, " "+unit)
	}
	return low + " to " + high
}

// WithRange prints the quantity as "45 MiB (30 to 60 MiB)".
func (q Quantity) WithRange(f Formatter) string {
	if bounds := q.Range(f); bounds != "" {
		return f.Format(q.Value) + " (" + bounds + ")"
	}
	return f.Format(q.Value)
}
