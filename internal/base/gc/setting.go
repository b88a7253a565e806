// Package gc holds what the Go runtime itself defines: the collector's two
// settings and the heap goal that follows from them, its cycles, and the
// releases in which these changed.
package gc

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A Setting is GOGC and GOMEMLIMIT together.
type Setting struct {
	GOGC  int         // or Off
	Limit units.Bytes // or NoLimit
}

// The special values of a setting's parts.
const (
	Off                     = -1
	DefaultGOGC             = 100
	NoLimit     units.Bytes = -1
)

// Default is the setting of a process whose environment has neither variable.
var Default = Setting{DefaultGOGC, NoLimit}

// Unbounded reports whether nothing but a forced cycle collects under the setting.
func (s Setting) Unbounded() bool { return s == Setting{Off, NoLimit} }

// Env gives both parts as environment variables.
func (s Setting) Env() []string {
	limit := "off"
	if s.Limit != NoLimit {
		limit = s.Limit.Env()
	}
	return []string{"GOGC=" + FormatGOGC(s.GOGC), "GOMEMLIMIT=" + limit}
}

// String gives the setting as it is pasted before a command.
func (s Setting) String() string {
	if s.Limit == NoLimit {
		return s.Env()[0]
	}
	return strings.Join(s.Env(), " ")
}

// Kubernetes gives the lines of YAML that set it in a container.
func (s Setting) Kubernetes() []string {
	lines := []string{"env:"}
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		lines = append(lines, "  - name: "+name, "    value: "+strconv.Quote(value))
	}
	return lines
}

// FromEnv reads the two variables. One that is unset or invalid has its default.
func FromEnv(gogc, limit string) Setting {
	s := Default
	if n, err := ParseGOGC(gogc); err == nil {
		s.GOGC = n
	}
	if size, err := ParseLimit(limit); err == nil {
		s.Limit = size
	}
	return s
}

// FormatGOGC prints a percentage, or "off".
func FormatGOGC(gogc int) string {
	if gogc < 0 {
		return "off"
	}
	return strconv.Itoa(gogc)
}

// ParseGOGC reads a percentage or "off".
func ParseGOGC(text string) (int, error) {
	if strings.EqualFold(text, "off") || text == "-1" {
		return Off, nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a GOGC; write a whole number such as 400, or off", text)
	}
	return int(n), nil
}

// ParseLimit reads a size, or "off" for no limit.
func ParseLimit(text string) (units.Bytes, error) {
	if strings.EqualFold(text, "off") || strings.EqualFold(text, "none") {
		return NoLimit, nil
	}
	limit, err := units.ParseBytes(text)
	if limit == math.MaxInt64 { // the runtime's own value for none
		return NoLimit, nil
	}
	return limit, err
}

// MarshalWith encodes a struct as a JSON object that opens with the setting,
// as "gogc" and "memory_limit_bytes". No limit is null.
func MarshalWith[T any](s Setting, fields T) ([]byte, error) {
	rest, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	limit := "null"
	if s.Limit != NoLimit {
		limit = fmt.Sprint(int64(s.Limit))
	}
	return fmt.Appendf(nil, `{"gogc":%d,"memory_limit_bytes":%s,%s`, s.GOGC, limit, rest[1:]), nil
}
