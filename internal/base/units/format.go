package units

import (
	"math"
	"strconv"
	"strings"
)

// Number prints three significant digits, but never rounds a whole part, and
// groups thousands: 0.0123, 3.92, 2,551.
func Number(v float64) string {
	size := math.Abs(v)
	switch {
	case size == 0:
		return "0"
	case math.IsNaN(v) || size >= 1e18:
		return strconv.FormatFloat(v, 'g', 3, 64)
	case size >= 99.95:
		return Count(int64(math.Round(v)))
	}
	text := strconv.FormatFloat(v, 'f', 2-int(math.Floor(math.Log10(size))), 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// Count prints a whole number with its thousands grouped.
func Count(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural prints a count with its noun: "1 cycle", "2,551 cycles".
func Plural(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Either lists at least one choice: "a", "a or b", "a, b or c".
func Either(choices []string) string { return list(choices, " or ") }

// All lists at least one item: "a", "a and b", "a, b and c".
func All(items []string) string { return list(items, " and ") }

func list(items []string, conjunction string) string {
	last := len(items) - 1
	return strings.TrimPrefix(strings.Join(items[:last], ", ")+conjunction+items[last], conjunction)
}

// Some lists the first few items, and counts the rest: "a, b and 3 more".
func Some(items []string, few int) string {
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:few], ", ") + " and " + Count(int64(len(items)-few)) + " more"
}

// Seconds prints a time in the unit that suits it: "85 µs", "2.07 ms", "3.5 h".
func Seconds(s float64) string {
	switch size := math.Abs(s); {
	case size == 0:
		return "0 s"
	case size < 0.9995e-3:
		return Number(s*1e6) + " µs"
	case size < 0.9995:
		return Number(s*1e3) + " ms"
	case size < 180:
		return Number(s) + " s"
	case size < 2*3600:
		return Number(s/60) + " min"
	case size < 48*3600:
		return Number(s/3600) + " h"
	}
	return Number(s/86400) + " days"
}

// Percent prints a share from 0 to 1. A tiny share never reads as zero.
func Percent(share float64) string {
	percent := share * 100
	switch size := math.Abs(percent); {
	case size == 0:
		return "0%"
	case size < 0.01:
		return "<0.01%"
	case size < 1:
		return Number(math.Round(percent*100)/100) + "%"
	case size < 10:
		return Number(math.Round(percent*10)/10) + "%"
	}
	return Number(math.Round(percent)) + "%"
}
