package tune

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

// A snippet is a setting in the form that one place takes.
type snippet struct {
	Name string
	Code document.Code
}

// snippets gives a setting that has a limit in whole MiB, ready to paste.
func snippets(s gc.Setting) []snippet {
	return []snippet{
		{"Shell", document.Code{Language: "sh", Lines: []string{"export " + s.String()}}},
		{"Dockerfile", document.Code{Language: "dockerfile", Lines: []string{"ENV " + s.String()}}},
		{"Kubernetes", document.Code{Language: "yaml", Lines: s.Kubernetes()}},
		{"Go, first in main (import runtime/debug)", document.Code{Language: "go", Lines: []string{
			fmt.Sprintf("debug.SetGCPercent(%d)", s.GOGC),
			fmt.Sprintf("debug.SetMemoryLimit(%d << 20)", int64(s.Limit/units.MiB)),
		}}},
	}
}
