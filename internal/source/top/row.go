package top

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

const (
	number  = `-?\d{1,18}(?:\.\d\d?)?(?:[kKMGTP]?B|[nuµμm]?s|mins|hrs|days)?`
	percent = `-?\d{1,9}(?:\.\d+)?(?:e-\d\d)?`
	// figures are flat, flat%, sum%, cum and cum%.
	figures = `(` + number + `)\s+(` + percent + `)%\s+(` + percent + `)%\s+(` + number + `)\s+(` + percent + `)%\s`
)

// The tree and peek commands have the same columns, and a bar before the name.
var rowLine = regexp.MustCompile(`^` + figures + `\s*([^|\s].*?)(?: \((?:partial-)?inline\))?$`)

// A kind is what a value counts. A bare 0 may be of any.
type kind uint8

const (
	count kind = iota
	size
	nanoseconds
)

// A value is a printed number, in bytes, nanoseconds or things.
type value struct {
	amount, rounding float64
	kind             kind
}

func (v value) most() float64 { return v.amount + v.rounding }

// scales are those of pprof's measurement package, whose sizes are binary.
var scales = map[string]struct {
	kind   kind
	factor float64
}{
	"": {count, 1}, "B": {size, 1}, "kB": {size, 1 << 10}, "KB": {size, 1 << 10}, "MB": {size, 1 << 20},
	"GB": {size, 1 << 30}, "TB": {size, 1 << 40}, "PB": {size, 1 << 50},
	"ns": {nanoseconds, 1}, "us": {nanoseconds, 1e3}, "µs": {nanoseconds, 1e3}, "μs": {nanoseconds, 1e3},
	"ms": {nanoseconds, 1e6}, "s": {nanoseconds, 1e9}, "mins": {nanoseconds, float64(time.Minute)},
	"hrs": {nanoseconds, float64(time.Hour)}, "days": {nanoseconds, float64(24 * time.Hour)},
}

// largest keeps sums of a few values within an int64. No heap or profile comes near it.
const largest = 1 << 59

// parseValue reads text that matches number. pprof rounds to two decimals.
func parseValue(text string) value {
	unit := strings.TrimLeft(text, "-.0123456789")
	n, _ := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	scale := scales[unit]
	return value{max(-largest, min(n*scale.factor, largest)), 0.005 * scale.factor, scale.kind}
}

// A row is a line of a listing. Its shares are of the total, without their signs.
type row struct {
	frame                         *recording.Frame
	flat, cum                     value
	flatShare, sumShare, cumShare float64
}

func parseRow(line string) (row, bool) {
	m := rowLine.FindStringSubmatch(line)
	if m == nil {
		return row{}, false
	}
	share := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64)
		return math.Abs(n) / 100
	}
	return row{parseName(m[6]), parseValue(m[1]), parseValue(m[4]), share(m[2]), share(m[3]), share(m[5])}, true
}

var (
	address    = regexp.MustCompile(`^[0-9a-f]{16} +`)
	lineNumber = regexp.MustCompile(`:(\d{1,9})(?::\d+)?$`)
	// A function may be called s or c, but a file has a directory too.
	fileAlone = regexp.MustCompile(`^(?:/|[A-Za-z]:[/\\]|\S+\.go$|\S+/\S+_\w+\.s$)`)
)

// parseName reads an address, a function, a file and a line, of which pprof's
// granularity chooses some.
func parseName(text string) *recording.Frame {
	text, frame := address.ReplaceAllString(text, ""), &recording.Frame{}
	if m := lineNumber.FindStringSubmatch(text); m != nil {
		frame.Line, _ = strconv.Atoi(m[1])
		text = strings.TrimSuffix(text, m[0])
	}
	if fileAlone.MatchString(text) {
		frame.File = text
		return frame
	}
	// Type arguments may have spaces in them, and so may a path.
	name := strings.LastIndexByte(text, ']') + 1
	rest, file, _ := strings.Cut(text[name:], " ")
	frame.Function, frame.File = text[:name]+rest, strings.TrimSpace(file)
	return frame
}
