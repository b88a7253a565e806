package quantity

// Or is the value, or the caller's stand-in where that is unknown.
func (q *Quantity) Or(standIn float64) float64 {
	if q == nil {
		return standIn
	}
	return q.Value
}

// AtLeast reports whether the value is known, and is bound or more. As with
// the other comparisons, its negation therefore holds for an unknown value.
func (q *Quantity) AtLeast(bound float64) bool { return q != nil && q.Value >= bound }

// Above reports whether the value is known, and is more than bound.
func (q *Quantity) Above(bound float64) bool { return q != nil && q.Value > bound }

// AtMost reports whether the value is known, and is bound or less.
func (q *Quantity) AtMost(bound float64) bool { return q != nil && q.Value <= bound }

// Below reports whether the value is known, and is less than bound.
func (q *Quantity) Below(bound float64) bool { return q != nil && q.Value < bound }

// Is reports whether the quantity is known, on this basis.
func (q *Quantity) Is(basis Basis) bool { return q != nil && q.Basis == basis }

// Ratio divides two quantities. It is unknown where either is, or the divisor is nothing.
func Ratio(dividend, divisor *Quantity) *Quantity {
	if dividend == nil || !divisor.Above(0) {
		return nil
	}
	return new(dividend.Over(*divisor))
}
