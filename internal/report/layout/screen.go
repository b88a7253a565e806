package layout

import (
	"regexp"
	"slices"

	"github.com/gctriage/gctriage/internal/document"
)

// A need is how much a reader needs a line. The least needed give way first.
type need int

const (
	// extra lines are shown only while the screen stays short.
	extra need = iota
	useful
	needed
	essential
)

const (
	// A reader takes in this many lines at once.
	shortScreen = 22
	// fullScreen leaves room for the line that points to the details.
	fullScreen = document.ScreenLines - 2
	// longestLine is in cells. Only users' own text, such as a panic's message, is longer.
	longestLine = 400
)

// A line is a sentence under a label, or code to copy.
type line struct {
	label, text string
	need        need
	code        bool
}

// A screen is a title and labelled lines that must be in view together.
type screen struct {
	title document.Title
	lines []line
	// below is a table that the user asked for.
	below document.Document
	// rest are the lines that did not fit.
	rest []line
}

var sentenceEnd = regexp.MustCompile(`[.?] [A-Z0-9]`)

func sentences(text string) (all []string) {
	start := 0
	for _, at := range sentenceEnd.FindAllStringIndex(text, -1) {
		all, start = append(all, text[start:at[0]+1]), at[0]+2
	}
	return append(all, text[start:])
}

// add puts each text on a line, unless it is empty or has been said.
func (s *screen) add(label string, n need, texts ...string) {
	for _, text := range texts {
		if text != "" && !s.says(text) && !slices.Contains(sentences(s.title.Sentence), text) {
			s.lines = append(s.lines, line{label: label, text: text, need: n})
		}
	}
}

// addProse puts each sentence on a line. The first is the point, and the others support it.
func (s *screen) addProse(label, text string) {
	all := sentences(text)
	s.add(label, essential, all[0])
	s.add(label, needed, all[1:]...)
}

func (s *screen) addCode(label, code string) {
	if code != "" {
		s.lines = append(s.lines, line{label: label, text: code, need: essential, code: true})
	}
}

// fit moves lines to the rest, the last of the least needed first.
func (s *screen) fit() {
	for i, l := range s.lines {
		if short := document.Clip(l.text, longestLine); !l.code && short != document.Clip(l.text, 2*longestLine) {
			s.rest, s.lines[i].text = append(s.rest, l), short+"…"
		}
	}
	var moved []line
	for n := extra; n < essential; n++ {
		most := fullScreen - 1 // for the count of notes
		if n == extra {
			most = shortScreen
		}
		for i := len(s.lines) - 1; i >= 0 && s.document().Height() > most; i-- {
			if s.lines[i].need == n {
				moved, s.lines = slices.Insert(moved, 0, s.lines[i]), slices.Delete(s.lines, i, i+1)
			}
		}
	}
	s.rest = append(s.rest, moved...)
}

func (s *screen) document() document.Document {
	return slices.Concat(document.Document{s.title}, fields(s.lines), s.below)
}

// fields joins the lines that follow each other under one label.
func fields(lines []line) (d document.Document) {
	var f document.Field
	for _, l := range lines {
		if l.label != f.Label {
			d.Add(f)
			f = document.Field{Label: l.label}
		}
		if l.code {
			f.Code = l.text
		} else {
			f.Lines = append(f.Lines, l.text)
		}
	}
	d.Add(f)
	return d
}
