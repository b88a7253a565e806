// Package clock reads and compares times of day as logs and people write them.
//
// Many lack a zone, a year or a date. Such a time is a [time.Time] in a location of
// this package's own, which says what is missing. The zero time is unknown.
package clock

import (
	"cmp"
	"time"
)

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

// HasDate reports whether t is known, and is more than a time on any day.
func HasDate(t time.Time) bool { return !t.IsZero() && t.Location() != noDate }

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

// FormatSpan prints two times, the second without the date if that is the same.
func FormatSpan(from, to time.Time) string {
	const dayAndZone = "2006-01-02 -0700"
	switch {
	case Format(from) == Format(to):
		return Format(from)
	case from.Format(dayAndZone) == to.Format(dayAndZone):
		return Format(from) + " to " + to.Format(time.TimeOnly)
	}
	return Format(from) + " to " + Format(to)
}

// ISO prints as much of a time as is known, in the order of RFC 3339.
func ISO(t time.Time) string {
	switch t.Location() {
	case noDate:
		return t.Format(time.TimeOnly)
	case noYear:
		return t.Format("--01-02T15:04:05")
	case noZone:
		return t.Format("2006-01-02T15:04:05")
	}
	return t.Format(time.RFC3339)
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

// SubAnyZone is Sub for two events that should be close. Where either lacks a zone, it is
// taken to be the one that brings them nearest.
func SubAnyZone(a, b time.Time) time.Duration {
	const zoneStep, widest = 30 * time.Minute, 14*time.Hour + 15*time.Minute
	apart := Sub(a, b)
	if Exact(a) && Exact(b) || apart.Abs() > widest {
		return apart
	}
	return apart - apart.Round(zoneStep)
}

// withYear is what a clock on the wall shows at t, without its zone.
func withYear(t time.Time, year int) time.Time {
	return time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// Compare orders two times as Sub does.
func Compare(a, b time.Time) int { return cmp.Compare(Sub(a, b), 0) }

// ResolveSpan gives typed times, either of which may be zero, in the terms of a recording
// that runs from first to last. Without dates, it is the latest such span that meets the
// recording, or else the nearest.
func ResolveSpan(since, until, first, last time.Time) (from, to time.Time) {
	if !since.IsZero() {
		from = resolve(since, first, last, 0)
	}
	if until.IsZero() {
		return from, to
	}
	if until.Location() == noDate && !from.IsZero() {
		return from, from.Add((Sub(until, from) + day) % day)
	}
	// "It died at 03:12" may be a little after the last line.
	to = resolve(until, first, last, time.Hour)
	if since.Location() == noDate {
		from = to.Add(-(Sub(to, since) + day) % day)
	}
	return from, to
}

// resolve allows a time without a date to be so late after last.
func resolve(want, first, last time.Time, late time.Duration) time.Time {
	at := last.Add(Sub(want, last))
	if past := at.Sub(last); want.Location() == noDate && past > late && Sub(first, at.Add(-day)) < past {
		return at.Add(-day)
	}
	return at
}
