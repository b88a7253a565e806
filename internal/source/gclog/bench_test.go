package gclog

import (
	"slices"
	"strings"
	"testing"
)

// BenchmarkRead reads logs of which 1% is GC lines.
func BenchmarkRead(b *testing.B) {
	own := slices.Repeat([]string{"2026/01/02 15:04:05 INFO handled request method=GET path=/api/packages/7 status=200 duration=12ms"}, 99)
	var lines []string
	for _, line := range simulate(1, 2000) {
		lines = append(append(lines, line), own...)
	}
	for _, w := range wrappings {
		if !slices.Contains([]string{"plain", "kubectl", "CRI", "Docker", "journald JSON", "CloudWatch"}, w.name) {
			continue
		}
		b.Run(w.name, func(b *testing.B) {
			text := w.file(w.rows(lines))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if tally, err := new(Collector).Read("log", strings.NewReader(text)); err != nil || tally.Cycles != 2000 {
					b.Fatal(tally, err)
				}
			}
		})
	}
}
