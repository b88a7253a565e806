package promapi

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Matcher is one condition of a selector. Op is =, !=, =~ or !~.
type Matcher struct{ Label, Op, Value string }

// A Selector is conditions that a series must all meet.
type Selector []Matcher

// String quotes every value, so that none can change the query around it.
func (s Selector) String() string {
	conditions := make([]string, len(s))
	for i, m := range s {
		conditions[i] = Labels(m.Label) + m.Op + strconv.Quote(m.Value)
	}
	return "{" + strings.Join(conditions, ",") + "}"
}

// And returns a new selector with more conditions.
func (s Selector) And(more ...Matcher) Selector { return slices.Concat(s, more) }

// OneOf matches a label that has exactly one of the values.
func OneOf(label string, values ...string) Matcher {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	slices.Sort(quoted)
	return Matcher{label, "=~", strings.Join(slices.Compact(quoted), "|")}
}

var (
	plainLabel = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// Prometheus 3 allows names such as service.name, in quotes.
	anyLabel  = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	condition = regexp.MustCompile(`^\s*("[^"]*"|[^\s=!"]+)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` +
		"`[^`]*`" + `|[\w.*+|:/-]+)\s*(?:,\s*|$)`)
)

// CheckLabel accepts the name of a label that can group or select services.
func CheckLabel(name string) error {
	if !anyLabel.MatchString(name) || strings.HasPrefix(name, "__") {
		return fmt.Errorf("%q is not a label name; give one such as job or namespace", name)
	}
	return nil
}

// Labels writes names as a list for by(), on() and their kin.
func Labels(names ...string) string {
	written := slices.Clone(names)
	for i, name := range names {
		if !plainLabel.MatchString(name) {
			written[i] = strconv.Quote(name)
		}
	}
	return strings.Join(written, ",")
}

// ParseSelector reads {a="b",c=~"d.*"}. The braces may be left out, and so may
// the quotes that a shell removes from a simple value.
func ParseSelector(text string) (Selector, error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = strings.TrimSpace(rest[1 : len(rest)-1])
	}
	var selector Selector
	for rest != "" {
		parts := condition.FindStringSubmatch(rest)
		if parts == nil || CheckLabel(strings.Trim(parts[1], `"`)) != nil {
			return nil, fmt.Errorf(`%s is not a selector of labels alone; write it like '{env="prod",job=~"api.*"}'`, text)
		}
		value, err := unquote(parts[3])
		if err != nil {
			return nil, fmt.Errorf("%s has a bad escape; write each backslash twice", parts[3])
		}
		if strings.Contains(parts[2], "~") {
			if _, err := regexp.Compile(value); err != nil {
				return nil, err
			}
		}
		selector = append(selector, Matcher{strings.Trim(parts[1], `"`), parts[2], value})
		rest = rest[len(parts[0]):]
	}
	return selector, nil
}

var toDoubleQuotes = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)

func unquote(text string) (string, error) {
	switch text[0] {
	case '"', '`':
		return strconv.Unquote(text)
	case '\'':
		return strconv.Unquote(`"` + toDoubleQuotes.Replace(text[1:len(text)-1]) + `"`)
	}
	return text, nil
}

// Timestamp writes a time as the API takes it.
func Timestamp(t time.Time) string {
	return strconv.FormatFloat(float64(t.UnixMilli())/1000, 'f', -1, 64)
}

var dayOrWeek = regexp.MustCompile(`\d+[dw]`)

// ParseDuration reads Go's durations, and PromQL's days and weeks.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(dayOrWeek.ReplaceAllStringFunc(text, func(part string) string {
		count, err := strconv.ParseUint(part[:len(part)-1], 10, 16)
		if err != nil || strings.Contains(text, ".") {
			return part
		}
		if strings.HasSuffix(part, "w") {
			count *= 7
		}
		return strconv.FormatUint(24*count, 10) + "h"
	}))
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration; write it like 30m, 1h or 7d", text)
	}
	return d, nil
}
