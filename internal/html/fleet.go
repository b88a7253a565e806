package html

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/fleet"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

type fleetView struct {
	fleet.Result
	Ending, Headline, Gain string
	Columns                []string
	All, AtRisk, Explained []*serviceView
}

type serviceView struct {
	*fleet.Service
	ID    string
	Tone  document.Tone
	Cells []cell
	// Length is the bar of its saving.
	Length float64
	// Detail is empty for a service that needs nothing.
	Detail document.Document
}

// A cell is a table's text, with the number that it sorts by. That is empty
// for what is unknown, which sorts last.
type cell struct{ Text, Key, Title string }

var fleetColumns = []struct {
	title string
	key   summary.Key
}{{"Cycle every", summary.CycleInterval}, {"Live heap", summary.LiveHeap}, {"Peak RSS", summary.PeakRSS}, {"Budget", summary.MemoryBudget}}

// Fleet writes the page of fleet, which lists every service.
func Fleet(w io.Writer, r fleet.Result) error {
	v := fleetView{
		Result: r, Ending: r.End.Format(time.DateTime) + " UTC", Headline: render.FleetHeadline(r), Gain: render.FleetGain(r.Totals.CoresSaved, r.Totals.MemoryAdded),
		Columns: []string{"Cores saved", "Memory added", "Instances"},
	}
	for _, column := range fleetColumns {
		v.Columns = append(v.Columns, column.title)
	}
	var savings []*quantity.Quantity
	for i := range r.Services {
		savings = append(savings, r.Services[i].CoresSaved)
	}
	for i, length := range chart.Lengths(savings) {
		s := viewService(fmt.Sprintf("s%d", i+1), &r.Services[i])
		s.Length, v.All = length, append(v.All, s)
		if s.AtRisk() {
			v.AtRisk = append(v.AtRisk, s)
		} else if s.Detail != nil {
			v.Explained = append(v.Explained, s)
		}
	}
	slices.SortStableFunc(v.AtRisk, func(a, b *serviceView) int { return cmp.Compare(b.Tone, a.Tone) })
	v.Explained = slices.Concat(v.AtRisk, v.Explained)
	return page{Title: r.Server + ": " + units.Plural(len(r.Services), "service"), layout: "fleet", body: v}.write(w)
}

func viewService(id string, s *fleet.Service) *serviceView {
	v := &serviceView{Service: s, ID: id, Tone: render.VerdictTone(s.Verdict)}
	v.Cells = []cell{
		quantityCell(quantity.Count, s.CoresSaved), quantityCell(quantity.Bytes, s.MemoryAdded),
		{Text: units.Count(int64(s.Instances)), Key: strconv.Itoa(s.Instances)},
	}
	if s.Recommendation == nil {
		v.Cells[0], v.Cells[1] = cell{}, cell{} // there is no change to predict
	}
	for _, column := range fleetColumns {
		v.Cells = append(v.Cells, quantityCell(column.key.Info().Unit, s.Summary.Get(column.key)))
	}
	if s.Verdict == report.Healthy && s.Recommendation == nil && len(s.Outliers) == 0 {
		return v
	}
	// The line that opens the detail stands for its title.
	v.Detail = render.FleetService(s)[1:]
	if len(s.Outliers) > 0 {
		field := document.Field{Label: "Outliers"}
		for _, o := range s.Outliers {
			field.Lines = append(field.Lines, o.String())
		}
		v.Detail = slices.Insert(v.Detail, 1, document.Block(field))
	}
	return v
}

func quantityCell(unit quantity.Unit, q *quantity.Quantity) cell {
	if q == nil {
		return cell{Text: "unknown"}
	}
	c := cell{Text: unit.Format(q.Value), Key: strconv.FormatFloat(q.Value, 'g', 6, 64)}
	if q.Basis == quantity.Estimated {
		c.Text = "≈" + c.Text
	}
	if q.Basis != quantity.Measured && q.Low < q.High {
		c.Title = fmt.Sprintf("%s, %s to %s", q.Basis, unit.Format(q.Low), unit.Format(q.High))
	}
	return c
}

// RiskList names the findings that put the service at risk.
func (v *serviceView) RiskList() string { return strings.Join(v.Risks, ", ") }

// Text prints a key of the service's summary.
func (v *serviceView) Text(key summary.Key) string { return v.Summary.Text(key) }
