package render

import (
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/summary"
	"github.com/gctriage/gctriage/internal/units"
)

// A Snippet is a setting in the form that one place takes.
type Snippet struct {
	Name string
	Code Code
}

// Snippets gives a setting that has a limit in whole MiB, ready to paste.
func Snippets(s summary.Setting) []Snippet {
	kubernetes := []string{"env:"}
	for _, entry := range s.Env() {
		name, value, _ := strings.Cut(entry, "=")
		kubernetes = append(kubernetes, "  - name: "+name, fmt.Sprintf("    value: %q", value))
	}
	return []Snippet{
		{"Shell", Code{"sh", []string{"export " + s.String()}}},
		{"Dockerfile", Code{"dockerfile", []string{"ENV " + s.String()}}},
		{"Kubernetes", Code{"yaml", kubernetes}},
		{"Go, first in main (import runtime/debug)", Code{"go", []string{
			fmt.Sprintf("debug.SetGCPercent(%d)", s.GOGC),
			fmt.Sprintf("debug.SetMemoryLimit(%d << 20)", int64(s.Limit/units.MiB)),
		}}},
	}
}
