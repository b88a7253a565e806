// Package clock reads and compares times of day as logs and people write them.
//
// Many lack a zone, a year or a date. Such a time is a [time.Time] in a location of
// this package's own, which says what is missing. The zero time is unknown.
package clock

import "time"

var (
	noZone = time.FixedZone("no zone", 0)
	noYear = time.FixedZone("no year", 0)
	noDate = time.FixedZone("no date", 0)
)

const (
	// standInYear is a leap year, so that every date has its place.
	standInYear = 2000
	day         = 24 * time.Hour
)

// Exact reports whether t is a known instant, so that it may be compared with any other.
func Exact(t time.Time) bool {
	l := t.Location()
	return !t.IsZero() && l != noZone && l != noYear && l != noDate
}

// Format prints as much of a time as is known, to the second.
func Format(t time.Time) string {
	switch t.Location() {
	case noDate:
		return t.Format(time.TimeOnly)
	case noYear:
		return t.Format("Jan 2 15:04:05")
	case noZone:
		return t.Format(time.DateTime)
	}
	return t.Format("2006-01-02 15:04:05 MST")
}

// Sub is a less b. A part that either lacks is taken to be the one that brings them
// nearest, except that a missing zone is the other's.
func Sub(a, b time.Time) time.Duration {
	if Exact(a) && Exact(b) {
		return a.Sub(b)
	}
	lacks := func(l *time.Location) bool { return a.Location() == l || b.Location() == l }
	switch {
	case lacks(noDate):
		apart := withYear(a, standInYear).Sub(withYear(b, standInYear))
		return apart - apart.Round(day)
	case lacks(noYear):
		year := b.Year()
		if b.Location() == noYear {
			year = a.Year()
		}
		const halfYear = 183 * day
		apart := withYear(a, year).Sub(withYear(b, year))
		if apart.Abs() > halfYear {
			return withYear(a, year-int(apart/halfYear)).Sub(withYear(b, year))
		}
		return apart
	}
	return withYear(a, a.Year()).Sub(withYear(b, b.Year()))
}

// withYear is what a clock on the wall shows at t, without its zone.
func withYear(t time.Time, year int) time.Time {
	return time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// Resolve gives want in the terms of a recording that runs from first to last. A
// time without a date is the latest such time within it, or else the nearest.
func Resolve(want, first, last time.Time) time.Time {
	at := last.Add(Sub(want, last))
	// "It died at 03:12" may be a little after the last line.
	const late = time.Hour
	if dayBefore := at.Add(-day); want.Location() == noDate && at.Sub(last) > late && first.Sub(dayBefore) < at.Sub(last) {
		return dayBefore
	}
	return at
}
