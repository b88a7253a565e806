package memstats

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A number is a value as it was printed.
type number struct {
	value float64
	// whole is the same to its last digit, which a time in nanoseconds needs.
	whole uint64
	// step is the worth of the last digit.
	step float64
	unit string // in lower case
}

// A sizeUnit is what one of a unit is taken to be, and the least that it may be. Most
// programs divide by 1024 and write MB, but some mean a million.
type sizeUnit struct{ usual, least float64 }

var sizeUnits = func() map[string]sizeUnit {
	all := map[string]sizeUnit{"b": {1, 1}, "byte": {1, 1}, "bytes": {1, 1}}
	for i, letter := range []string{"k", "m", "g", "t"} {
		binary, decimal := math.Pow(1024, float64(i+1)), math.Pow(1000, float64(i+1))
		all[letter], all[letter+"b"] = sizeUnit{binary, decimal}, sizeUnit{binary, decimal}
		all[letter+"i"], all[letter+"ib"] = sizeUnit{binary, binary}, sizeUnit{binary, binary}
	}
	return all
}()

var timeUnits = map[string]time.Duration{
	"ns": 1, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
}

// readUnit is empty unless text begins with a unit.
func readUnit(text []byte) (unit string, rest []byte) {
	rest = bytes.TrimLeftFunc(text, unicode.IsLetter)
	unit = strings.ToLower(string(text[:len(text)-len(rest)]))
	_, isSize := sizeUnits[unit]
	if (isSize || timeUnits[unit] > 0) && (len(rest) == 0 || !inWord(rest[0]) && rest[0] != '=') {
		return unit, rest
	}
	if rest, ok := bytes.CutPrefix(text, []byte("%")); ok {
		return "%", rest
	}
	return "", text
}

// readNumber reads "0x1f", "1,234", "1.2e+08", "12 MiB" or "1.2GB (1288490188 bytes)".
func readNumber(text []byte) (n number, rest []byte, ok bool) {
	if n, rest, ok = readDigits(text, true); !ok {
		return n, text, false
	}
	if unit, after := readUnit(bytes.TrimPrefix(rest, []byte(" "))); unit != "" {
		n.unit, rest = unit, after
	}
	if inner, found := bytes.CutPrefix(rest, []byte(" (")); found && n.unit != "" {
		exact, after, ok := readDigits(inner, true)
		if unit, _ := readUnit(bytes.TrimPrefix(after, []byte(" "))); ok && sizeUnits[unit].usual == 1 {
			exact.unit = unit
			return exact, after, true
		}
	}
	// Otherwise it was the start of an id, a date or a time of day.
	goesOn := len(rest) > 0 && inWord(rest[0]) ||
		len(rest) > 1 && strings.IndexByte("-:/.", rest[0]) >= 0 && isDigit(rest[1])
	return n, rest, !goesOn
}

// readDigits reads a number without a unit. In a list, commas and blanks part numbers, so
// there it is not grouped.
func readDigits(text []byte, grouped bool) (n number, rest []byte, ok bool) {
	if hex, found := bytes.CutPrefix(text, []byte("0x")); found {
		rest = bytes.TrimLeft(hex, "0123456789abcdefABCDEF")
		whole, err := strconv.ParseUint(string(hex[:len(hex)-len(rest)]), 16, 64)
		return number{value: float64(whole), whole: whole, step: 1}, rest, err == nil
	}
	digits, rest := cutDigits(text)
	if digits == "" {
		return n, text, false
	}
	if grouped && len(digits) <= groupSize && digits[0] != '0' {
		digits, rest = withGroups(digits, rest)
	}
	var decimals, exponent string
	if len(rest) > 1 && isDigit(rest[1]) && (rest[0] == '.' || rest[0] == ',' && grouped) {
		decimals, rest = cutDigits(rest[1:])
	}
	if len(rest) > 2 && rest[0]|0x20 == 'e' && (rest[1] == '+' || rest[1] == '-' || isDigit(rest[1])) {
		_, after := cutDigits(rest[2:])
		exponent, rest = string(rest[:len(rest)-len(after)]), after
	}
	n.step = math.Pow10(-len(decimals))
	whole, err := strconv.ParseUint(digits, 10, 64)
	if n.whole, n.value = whole, float64(whole); err != nil || decimals+exponent != "" {
		n.value, err = strconv.ParseFloat(digits+"."+decimals+exponent, 64)
		n.whole = toWhole(n.value)
	}
	return n, rest, err == nil
}

func toWhole(value float64) uint64 {
	if value >= math.MaxUint64 {
		return math.MaxUint64
	}
	return uint64(math.Round(value))
}

func cutDigits(text []byte) (digits string, rest []byte) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return string(text[:end]), text[end:]
}

const (
	groupSize = 3
	// mostDigits are those of the largest uint64.
	mostDigits = 20
)

// withGroups adds the thousands that follow a number's first digits.
func withGroups(first string, text []byte) (digits string, rest []byte) {
	if len(text) == 0 || strings.IndexByte(",_'. ", text[0]) < 0 {
		return first, text
	}
	digits, rest = first, text
	for len(rest) > 0 && rest[0] == text[0] && len(digits) < mostDigits {
		group, after := cutDigits(rest[1:])
		if len(group) != groupSize {
			break
		}
		digits, rest = digits+group, after
	}
	if text[0] == '.' && len(digits) == len(first)+groupSize { // 1.234 is a fraction
		return first, text
	}
	return digits, rest
}
