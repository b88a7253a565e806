package metrics

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A sample is one line: name{label="value",…} number [timestamp] [# exemplar].
type sample struct {
	name   string
	labels []label
	value  float64
	at     time.Time // zero without a timestamp
}

type label struct{ name, value string }

func (s *sample) label(name string) string {
	if i := slices.IndexFunc(s.labels, func(l label) bool { return undotted(l.name) == name }); i >= 0 {
		return s.labels[i].value
	}
	return ""
}

// instance is the labels that belong to the process and not to the series.
func (s *sample) instance() string {
	var pairs []string
	for _, l := range s.labels {
		ofSeries := IsSeriesLabel(l.name) || l.name == "version" || l.name == "exported_version" ||
			s.name == "go_build_info" && (l.name == "path" || l.name == "checksum")
		if !ofSeries && l.value != "" {
			pairs = append(pairs, l.name+"="+strconv.Quote(l.value))
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}

// target is the labels that a collector gives to all of one process's series, target_info too.
func (s *sample) target() string { return s.label("job") + "\x00" + s.label("instance") }

const noTarget = "\x00"

const blanks = " \t"

func nameLength[T string | []byte](text T) int {
	for i := range len(text) {
		c := text[i]
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '_' && c != ':' && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

// nameOf gives a line's series. Prometheus 3 puts a name with dots first among the labels.
func nameOf(line []byte) []byte {
	if quoted, ok := bytes.CutPrefix(line, []byte(`{"`)); ok {
		name, _, _ := bytes.Cut(quoted, []byte(`"`))
		return bytes.ReplaceAll(name, []byte("."), []byte("_"))
	}
	return line[:nameLength(line)]
}

var quotedName = regexp.MustCompile(`^\{"([\w.:]+)"\s*(?:,|(\}))`)

// parseSample fails for anything but a whole sample, so it also tells metrics from
// other text.
func parseSample(line string) (s sample, ok bool) {
	if m := quotedName.FindStringSubmatch(line); m != nil {
		line = undotted(m[1]) + "{" + m[2] + line[len(m[0]):]
	}
	n := nameLength(line)
	s.name = line[:n]
	rest := strings.TrimLeft(line[n:], blanks)
	if inner, braced := strings.CutPrefix(rest, "{"); braced {
		if s.labels, rest, ok = parseLabels(inner); !ok {
			return s, false
		}
	} else if len(rest) == len(line)-n {
		return s, false
	}
	rest, _, _ = strings.Cut(rest, "#")
	words := strings.Fields(rest)
	if n == 0 || len(words) == 0 || len(words) > 2 {
		return s, false
	}
	var err error
	if s.value, err = strconv.ParseFloat(words[0], 64); err != nil {
		return s, false
	}
	if len(words) == 2 {
		stamp, err := strconv.ParseFloat(words[1], 64)
		if err != nil {
			return s, false
		}
		// Prometheus counts milliseconds and OpenMetrics seconds. This bound is
		// 1973 in the one and the year 5138 in the other.
		if stamp > 1e11 && stamp < 1e14 {
			s.at = time.UnixMilli(int64(stamp)).UTC()
		} else {
			s.at = unixSeconds(stamp)
		}
	}
	return s, true
}

// labelPair is name="value", and any comma. Prometheus 3 quotes names with dots.
var labelPair = regexp.MustCompile(`^\s*(?:([A-Za-z_:][\w:]*)|"([^"]*)")\s*=\s*"((?:[^"\\]|\\.)*)"\s*,?`)

var escapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

// parseLabels reads from after the opening brace to after the closing one.
func parseLabels(text string) (labels []label, rest string, ok bool) {
	for pair := labelPair.FindStringSubmatch(text); pair != nil; pair = labelPair.FindStringSubmatch(text) {
		labels, text = append(labels, label{pair[1] + pair[2], escapes.Replace(pair[3])}), text[len(pair[0]):]
	}
	rest, ok = strings.CutPrefix(strings.TrimLeft(text, blanks), "}")
	return labels, rest, ok
}

// undotted is a name as it is written where dots are not allowed.
func undotted(name string) string { return strings.ReplaceAll(name, ".", "_") }

// unixSeconds is zero for 0, which exporters write for "never", and for
// nonsense. A float64 holds today's times to a quarter of a microsecond.
func unixSeconds(seconds float64) time.Time {
	if seconds > 0 && seconds < 9e9 {
		return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC()
	}
	return time.Time{}
}
