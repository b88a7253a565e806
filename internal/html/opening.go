package html

import (
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// An Opening is the top of a process: the text report's first screen, a few figures and the notes.
type Opening struct {
	Title   document.Title
	Fields  document.Document
	Figures []figure
	// Remarks are all the notes that Fields do not give.
	Remarks []string
}

// A figure is one of the few numbers under the verdict. Basis is empty where it is unknown.
type figure struct{ Label, Value, Basis, When string }

func open(p *report.Process) Opening {
	verdict := layout.WholeVerdict(p)
	o := Opening{Title: verdict[0].(document.Title), Fields: verdict[1:], Figures: keyFigures(p)}
	o.Remarks = slices.DeleteFunc(slices.Concat(p.Notes.Caveats(), p.Notes.Remarks()), o.says)
	return o
}

// says reports whether some field holds a text, word for word.
func (o Opening) says(text string) bool {
	return slices.ContainsFunc(o.Fields, func(block document.Block) bool {
		field, _ := block.(document.Field)
		return strings.Contains(" "+strings.Join(field.Lines, " ")+" ", " "+text+" ")
	})
}

// keyFigures has the unknown ones too, so that a gap is not taken for nothing. Thin
// evidence would be all gaps, and has only what is known.
func keyFigures(p *report.Process) (figures []figure) {
	s := p.Summary
	for _, key := range []summary.Key{
		summary.LiveHeap, summary.PeakRSS, summary.MemoryBudget, summary.Goroutines, summary.AllocationRate,
		summary.Cycles, summary.PauseMax, summary.GOGC, summary.MemoryLimit,
	} {
		q := s.Get(key)
		switch {
		case q == nil && (p.Thin() || key == summary.MemoryBudget || key == summary.Goroutines):
		case key == summary.Goroutines && !p.Thin() && !p.Shows(rules.Goroutines):
		case key == summary.MemoryLimit && s.LimitIsFar():
		case q == nil:
			figures = append(figures, figure{Label: key.Info().Label, Value: s.Text(key)})
		default:
			figures = append(figures, knownFigure(s, key, *q))
		}
	}
	return figures
}

// knownFigure says which moment or period a figure is of, since a finding may give another's.
func knownFigure(s *summary.Summary, key summary.Key, q quantity.Quantity) figure {
	var when string
	switch part := s.Memory.Get(summary.PartLiveHeap); {
	case key == summary.LiveHeap && part != nil: // as the verdict and the table of memory give it
		q, when = *part, layout.DescribeMemory(s.Memory).Moment
		if at := s.Memory.Total.At; s.Memory.Total.Of == summary.WholeRSS &&
			(at == summary.AtHighestReading || at == summary.AtPeakOfRun) {
			when = "at peak RSS"
		}
	case !s.Has(summary.Duration):
	case key == summary.LiveHeap || key == summary.Goroutines:
		when = "at the end"
	case key == summary.Cycles:
		when = "in " + s.Text(summary.Duration)
	}
	f := figure{Label: key.Info().Label, Value: key.Format(q.Value), Basis: string(q.Basis), When: when}
	if q.Basis == quantity.Assumed && strings.HasPrefix(q.From, "--") {
		f.Basis = "from " + q.From
	}
	return f
}
