package html

import "github.com/gctriage/gctriage/internal/render"

func titleOf(d render.Document) string {
	for _, block := range d {
		if title, ok := block.(render.Title); ok && title.Status != "" {
			return title.Subject + ": " + title.Status
		} else if ok {
			return title.Subject
		}
	}
	return "Report"
}

// kindOf lets the templates tell blocks apart.
func kindOf(block render.Block) string {
	switch block.(type) {
	case render.Title:
		return "title"
	case render.Heading:
		return "heading"
	case render.Field:
		return "field"
	case render.Bullets:
		return "bullets"
	case render.Code:
		return "code"
	case render.Table:
		return "table"
	}
	return "paragraph"
}

func toneClass(tone render.Tone) string {
	return map[render.Tone]string{render.Plain: "plain", render.Good: "good", render.Doubtful: "doubtful", render.Bad: "bad"}[tone]
}

// A section is a heading, and the blocks up to the next.
type section struct{ Heading, Blocks render.Document }

func sections(d render.Document) (all []section) {
	for _, block := range d {
		_, opens := block.(render.Heading)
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
func halved(d render.Document) (cut render.Document) {
	for _, block := range d {
		first, ok := block.(render.Table)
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
