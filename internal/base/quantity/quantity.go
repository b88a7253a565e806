// Package quantity is a number together with how far it can be trusted: its
// range, its basis and its origin.
//
// A quantity that may be unknown is a *Quantity, and unknown is nil. The
// methods in unknown.go accept nil, and make the caller say what it stands for.
package quantity

import "math"

// Basis says how far a number can be trusted.
type Basis string

// The bases, most trusted first.
const (
	Measured  Basis = "measured"  // read from a source, to the source's precision
	Estimated Basis = "estimated" // worked out from what a source gives
	Assumed   Basis = "assumed"   // a default, or the user's word
	Predicted Basis = "predicted" // from the what-if model
)

// A Quantity is a number with its range and its origin.
type Quantity struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Basis Basis   `json:"basis"`
	// From names the origin for a reader. No logic may turn on it.
	From string `json:"from"`
}

// Exact is a measured value without doubt.
func Exact(value float64, from string) Quantity { return Point(value, Measured, from) }

// Point is a value without a range.
func Point(value float64, basis Basis, from string) Quantity {
	return Quantity{value, value, value, basis, from}
}

// Between is a value with a range, which is widened to hold the value.
func Between(value, low, high float64, basis Basis, from string) Quantity {
	return Quantity{value, min(low, value), max(high, value), basis, from}
}

// Roughly is an estimate that may be out by a factor either way.
func Roughly(value, factor float64, from string) Quantity {
	return Between(value, value/factor, value*factor, Estimated, from)
}

// Around is an estimate that may be out by an amount either way, but is not negative.
func Around(value, doubt float64, from string) Quantity {
	return Between(value, max(0, value-doubt), value+doubt, Estimated, from)
}

// Product is the estimate that multiplies two quantities that are not negative.
func Product(a, b Quantity, from string) Quantity {
	return Quantity{a.Value * b.Value, a.Low * b.Low, a.High * b.High, Estimated, from}
}

// Times scales the quantity by a factor that is not negative.
func (q Quantity) Times(factor float64) Quantity {
	q.Value, q.Low, q.High = q.Value*factor, q.Low*factor, q.High*factor
	return q
}

// Minus lowers the quantity and its range by an amount.
func (q Quantity) Minus(amount float64) Quantity {
	q.Value, q.Low, q.High = q.Value-amount, q.Low-amount, q.High-amount
	return q
}

// Over divides one positive quantity by another. The result is no better
// founded than an estimate among them.
func (q Quantity) Over(divisor Quantity) Quantity {
	if q.Basis == Measured && divisor.Basis != Measured {
		q.Basis = Estimated
	}
	if divisor.Low <= 0 {
		divisor.Low = divisor.Value / 10 // keeps the range finite, and plainly wide
	}
	q.Value, q.Low, q.High = q.Value/divisor.Value, q.Low/divisor.High, q.High/divisor.Low
	return q
}

// Capped holds the quantity and its range to a limit.
func (q Quantity) Capped(limit float64) Quantity {
	q.Value, q.Low, q.High = min(q.Value, limit), min(q.Low, limit), min(q.High, limit)
	return q
}

// Finite is false for what a division by nothing leaves.
func (q Quantity) Finite() bool {
	sum := q.Value + q.Low + q.High
	return !math.IsNaN(sum) && !math.IsInf(sum, 0)
}
