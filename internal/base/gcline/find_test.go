package gcline

import (
	"strings"
	"testing"
)

func TestIndexAtEveryAlignment(t *testing.T) {
	const filler = "gcr.io: scanned space, scavenged a pacer; "
	for _, word := range []string{"gc 1", "GC", "gc7(", "Pacer: ", "scav 0", "SCVG-1", "scan: "} {
		for before := range len(filler) {
			for after := range 12 {
				text := strings.Repeat(" ", before) + filler + word + strings.Repeat(" ", after)
				if got, want := Index([]byte(text)), before+len(filler); got != want {
					t.Fatalf("Index(%q) = %d, want %d", text, got, want)
				}
			}
		}
	}
	if got := Index([]byte(filler)); got != -1 {
		t.Errorf("Index(%q) = %d, want -1", filler, got)
	}
}
