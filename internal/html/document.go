package html

import (
	"github.com/gctriage/gctriage/internal/document"
)

func titleOf(d document.Document) string {
	for _, block := range d {
		if title, ok := block.(document.Title); ok && title.Status != "" {
			return title.Subject + ": " + title.Status
		} else if ok {
			return title.Subject
		}
	}
	return "Report"
}

// kindOf lets the templates tell blocks apart.
func kindOf(block document.Block) string {
	switch block.(type) {
	case document.Title:
		return "title"
	case document.Heading:
		return "heading"
	case document.Field:
		return "field"
	case document.Bullets:
		return "bullets"
	case document.Code:
		return "code"
	case document.Table:
		return "table"
	}
	return "paragraph"
}

func toneClass(tone document.Tone) string {
	return map[document.Tone]string{document.Plain: "plain", document.Good: "good", document.Doubtful: "doubtful", document.Bad: "bad"}[tone]
}

// A section is a heading, and the blocks up to the next.
type section struct{ Heading, Blocks document.Document }

func sections(d document.Document) (all []section) {
	for _, block := range d {
		_, opens := block.(document.Heading)
		if opens || all == nil {
			all = append(all, section{})
		}
		if last := &all[len(all)-1]; opens {
			last.Heading.Add(block)
		} else {
			last.Blocks.Add(block)
		}
	}
	return all
}

// halved cuts each table in two, to stand side by side.
func halved(d document.Document) (cut document.Document) {
	for _, block := range d {
		first, ok := block.(document.Table)
		if !ok || len(first.Rows) < 2 {
			cut.Add(block)
			continue
		}
		second, half := first, (len(first.Rows)+1)/2
		first.Rows, second.Rows = first.Rows[:half], first.Rows[half:]
		cut.Add(first, second)
	}
	return cut
}
