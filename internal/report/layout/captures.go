package layout

import (
	"fmt"
	"path/filepath"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
)

// CaptureList says when and why each capture was taken.
func CaptureList(p *report.Process) document.Document {
	var items document.Bullets
	for _, c := range p.Captures {
		item := clock.Format(c.Taken)
		if c.File != nil {
			item += fmt.Sprintf(" (%s)", filepath.Base(*c.File))
		}
		item += ":"
		for _, reason := range c.Reasons {
			item += " " + reason.String()
		}
		items = append(items, item)
	}
	return document.Section("Captures, and why each was taken", items)
}
