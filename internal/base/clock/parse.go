package clock

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The parts of a written time. Each group has one meaning in all the dates.
const (
	month = `(?P<name>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`
	dates = `(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)[t _]+` + // ISO 8601, and Go's log
		`|` + month + ` +(?P<day>\d\d?)(?:,? (?P<year>\d{4}))?,? (?:at |@ )?` + // syslog, dmesg -T, pprof
		`|(?P<day>\d\d?)[ /-]` + month + `[ /-](?P<year>\d{4})[ :]` + // kubectl describe, Apache
		`|[iwef](?P<month>\d\d)(?P<day>\d\d) ` // klog
	timeOfDay = `(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])m\b)?`
	zone      = `(?: ?\(?(?P<zone>z\b|utc\b|gmt\b|[+-]\d\d(?::?\d\d)?\b))?`
	lateYear  = `(?:(?: [a-z]{3,5})? (?P<year>20\d\d)(?:\]|$))?` // dmesg -T, and date
)

// These are compiled when first used, since services link this package through the governor.
var (
	written = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:` + dates + `)?` + timeOfDay + zone + lateYear)
	})
	// Seconds, or their thousandths and so on, since 1970: from 2014 to 2036.
	unix = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^\W?|\b(?:ts|time|timestamp)"?[:=] ?"?)((?:1[4-9]|20)\d{8})\.?(\d{0,9})\b`)
	})
)

// searched is how far into a text a time is looked for.
const searched = 120

// Find gives the first time in text, or the zero time. A bare number counts only at its
// start, or as a logger's field.
func Find(text string) time.Time {
	text = text[:min(len(text), searched)]
	if m := unix().FindStringSubmatch(text); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		nanoseconds, _ := strconv.ParseInt((m[2] + "000000000")[:9], 10, 64)
		return time.Unix(seconds, nanoseconds)
	}
	if strings.Contains(text, ":") {
		// Without seconds or a date, "12:30" may be anything.
		if p := partsOf(written().FindStringSubmatch(text)); p["second"]+p["day"]+p["half"] != "" {
			return p.time()
		}
	}
	return time.Time{}
}

// Parse reads a time that someone typed. It stands for all of its minute or second, whose
// first and last moments are given.
func Parse(text string) (first, last time.Time, err error) {
	text = strings.TrimSpace(text)
	m := written().FindStringSubmatch(text)
	p, length := partsOf(m), time.Second
	if first = p.time(); first.IsZero() || len(m[0]) != len(text) {
		return time.Time{}, time.Time{}, errors.New("not a time")
	}
	if p["second"] == "" {
		length = time.Minute
	}
	return first, first.Add(length - 1), nil
}

// parts has the text of each group of written.
type parts map[string]string

func partsOf(match []string) parts {
	p := parts{}
	for i, text := range match {
		if text != "" {
			p[written().SubexpNames()[i]] = strings.ToLower(text)
		}
	}
	return p
}

func (p parts) number(name string, standIn int) int {
	if n, err := strconv.Atoi(p[name]); err == nil {
		return n
	}
	return standIn
}

// time is zero where the parts name none, as in 25:00.
func (p parts) time() time.Time {
	month, hour, minute := p.number("month", 1), p.number("hour", -1), p.number("minute", -1)
	if p["name"] != "" {
		month = strings.Index("janfebmaraprmayjunjulaugsepoctnovdec", p["name"])/3 + 1
	}
	switch {
	case p["half"] == "p" && hour < 12:
		hour += 12
	case p["half"] == "a" && hour == 12:
		hour = 0
	}
	seconds, _ := time.ParseDuration(strings.Replace(p["second"], ",", ".", 1) + "s")
	t := time.Date(p.number("year", standInYear), time.Month(month), p.number("day", 1), hour, minute, 0, 0, p.location())
	if int(t.Month()) != month || t.Hour() != hour || t.Minute() != minute || seconds > time.Minute {
		return time.Time{}
	}
	return t.Add(seconds)
}

func (p parts) location() *time.Location {
	switch zone := p["zone"]; {
	case p["day"] == "":
		return noDate
	case p["year"] == "":
		return noYear
	case zone == "":
		return noZone
	case zone[0] == '+' || zone[0] == '-':
		if t, err := time.Parse("-0700", (strings.Replace(zone, ":", "", 1) + "00")[:5]); err != nil {
			return noZone
		} else if _, offset := t.Zone(); offset != 0 {
			return time.FixedZone("", offset)
		}
	}
	return time.UTC
}
