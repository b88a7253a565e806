package units

import (
	"math"
	"testing"
)

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]Bytes{
		"512MiB": 512 * MiB, "512Mi": 512 * MiB, "2G": 2e9, "1.5GiB": 1536 * MiB, "1024": 1024,
		"20 KiB": 20 * KiB, "129e6": 129e6, "0": 0, "9223372036854775807": math.MaxInt64, "7B": 7,
		"1288490188800m": 1288490189, "128974848000m": 123 * MiB, "1e9": 1e9, "129E6": 129e6, "1.5Gi": 1536 * MiB, "500M": 500e6,
		"512m": 512e6, "999999999m": 999999999e6, "1000000000m": 1e6, "1000000000M": 1e15,
	} {
		if got, err := ParseBytes(text); got != want || err != nil {
			t.Errorf("ParseBytes(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MiB", "-1", "-5MiB", "lots", "NaN", "inf", "1e30", "0x10", "1_0", "5MM", "1,5G"} {
		if got, err := ParseBytes(text); err == nil {
			t.Errorf("ParseBytes(%q) = %d; want an error", text, got)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{(1536 * MiB).String(), "1.5 GiB"}, {Bytes(0).String(), "0 B"}, {(1023 * KiB).String(), "1,023 KiB"},
		{(1536 * MiB).Env(), "1536MiB"}, {(2 * GiB).Env(), "2GiB"}, {Bytes(1000).Env(), "1000"},
		{Number(3.9200), "3.92"}, {Number(2551), "2,551"}, {Number(10), "10"}, {Number(-123456), "-123,456"},
		{Seconds(0.00207), "2.07 ms"}, {Seconds(0.9999), "1 s"}, {Seconds(85e-6), "85 µs"}, {Seconds(12600), "3.5 h"},
		{Percent(0.14), "14%"}, {Percent(0.0012), "0.12%"}, {Percent(1e-7), "<0.01%"},
		{Plural(1, "cycle"), "1 cycle"}, {Plural(2, "process"), "2 processes"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
