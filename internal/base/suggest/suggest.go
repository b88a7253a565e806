// Package suggest finds the name that a user probably meant.
package suggest

import "strings"

// Longer text is no misspelling of a name, and costs time to compare.
const longest = 100

// Nearest returns the name closest to typed, and whether it is close enough to
// be a likely slip.
func Nearest(typed string, names []string) (nearest string, likely bool) {
	typed = strings.ToLower(typed[:min(len(typed), longest)])
	least := 0.0
	for i, name := range names {
		d := float64(distance(typed, name))
		if len(typed) >= 4 && strings.Contains(name, typed) {
			d = min(d, 1+d/longest) // a part of the name, such as one without its unit
		}
		if i == 0 || d < least {
			nearest, least = name, d
		}
	}
	return nearest, nearest != "" && least <= float64(len(nearest))/2
}

// distance counts the single-letter edits between two strings.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
