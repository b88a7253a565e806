// Package units reads and prints sizes, times, shares and counts. It links
// only the standard library, so the runtime libraries can share it.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Bytes is an amount of memory.
type Bytes int64

// Binary sizes, as the Go runtime counts them.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// Kubernetes reads K, M and G as decimal and Ki, Mi and Gi as binary.
var multipliers = map[string]float64{
	"": 1, "b": 1,
	"k": 1e3, "kb": 1e3, "ki": 1 << 10, "kib": 1 << 10,
	"m": 1e6, "mb": 1e6, "mi": 1 << 20, "mib": 1 << 20,
	"g": 1e9, "gb": 1e9, "gi": 1 << 30, "gib": 1 << 30,
	"t": 1e12, "tb": 1e12, "ti": 1 << 40, "tib": 1 << 40,
}

// leastMilli parts the two meanings of "m". Docker's 512m is megabytes, but Kubernetes
// prints 1.2Gi as 1288490188800m, in thousandths of a byte. From here on, megabytes
// would be a petabyte or more, and thousandths are a megabyte or more.
const leastMilli = 1e9

// ParseBytes reads a size as Go and Kubernetes write it: 512MiB, 512Mi, 2G,
// 1.5GiB, 129e6, 1288490188800m or plain bytes. Zero is allowed; a negative size is not.
func ParseBytes(s string) (Bytes, error) {
	text := strings.ToLower(strings.TrimSpace(s))
	number := strings.TrimRight(text, "kmgtib")
	multiplier, known := multipliers[text[len(number):]]
	number = strings.TrimSpace(number)
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && n >= 0 && multiplier == 1 {
		return Bytes(n), nil // exact, where a float would round
	}
	value, err := strconv.ParseFloat(number, 64)
	if !known || err != nil || strings.Trim(number, "0123456789.e+") != "" {
		return 0, fmt.Errorf("%q is not a size; write it like 512MiB, 512Mi, 2G or 1.5GiB", s)
	}
	if value >= leastMilli && strings.HasSuffix(strings.TrimSpace(s), "m") {
		multiplier = 1e-3
	}
	if value*multiplier >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is too large a size; write it like 512MiB or 2GiB", s)
	}
	return Bytes(math.Round(value * multiplier)), nil
}

// String gives the size to about three digits, such as "1.5 GiB".
func (b Bytes) String() string {
	value, names := float64(b), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for math.Abs(value) >= 1023.5 {
		value, names = value/1024, names[1:]
	}
	return Number(value) + " " + names[0]
}

// Env gives the exact size in the form that GOMEMLIMIT accepts.
func (b Bytes) Env() string {
	for _, unit := range []struct {
		size Bytes
		name string
	}{{GiB, "GiB"}, {MiB, "MiB"}, {KiB, "KiB"}} {
		if b != 0 && b%unit.size == 0 {
			return strconv.FormatInt(int64(b/unit.size), 10) + unit.name
		}
	}
	return strconv.FormatInt(int64(b), 10)
}
