package fleet

import (
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/summary"

	"github.com/gctriage/gctriage/internal/html"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

type fleetView struct {
	Result
	Ending, Headline, Gain string
	Columns                []string
	All, AtRisk, Explained []*serviceView
	// Lists are of the spare memory, and of the services that were not judged.
	Lists document.Document
}

type serviceView struct {
	*Service
	ID    string
	Tone  document.Tone
	Cells []html.Cell
	// Length is the bar of its saving.
	Length float64
	// Detail is empty for a service that needs nothing.
	Detail document.Document
}

var fleetColumns = []struct {
	title string
	key   summary.Key
}{{"GC every", summary.CycleInterval}, {"Live heap", summary.LiveHeap}, {"Peak RSS", summary.PeakRSS},
	{"Budget", summary.MemoryBudget}}

// WritePage writes the page, which lists every service.
func WritePage(w io.Writer, r Result) error {
	v := fleetView{
		Result: r, Ending: r.End.Format(time.DateTime) + " UTC", Headline: r.headline(),
		Gain:    strings.Join(r.totalGain(), " "),
		Columns: []string{"Cores saved", "Memory added", "Instances"},
	}
	for _, column := range fleetColumns {
		v.Columns = append(v.Columns, column.title)
	}
	if spare := r.withSpare(); spare != nil {
		v.Lists = append(document.Section(spareHeading, spareTable(spare)), document.Paragraph(spareCaveat))
	}
	v.Lists.Add(document.Section(unjudgedHeading, unjudgedTable(r.Unjudged))...)
	var savings []*quantity.Quantity
	for i := range r.Services {
		savings = append(savings, r.Services[i].knownCores())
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
	v.Explained = slices.Concat(v.AtRisk, v.Explained)
	return html.Page{Title: r.Server + ": " + units.Plural(len(r.Services), "service")}.Write(w, pageTemplate, v)
}

// viewService gives a row of the table and, unless all is well, the detail that it
// links to.
func viewService(id string, s *Service) *serviceView {
	v := &serviceView{Service: s, ID: id, Tone: layout.VerdictTone(s.Verdict)}
	v.Cells = []html.Cell{
		html.QuantityCell(quantity.Count, s.knownCores()), html.QuantityCell(quantity.Bytes, s.MemoryAdded),
		{Text: units.Count(int64(s.Instances)), Key: strconv.Itoa(s.Instances)},
	}
	if s.Recommendation == nil {
		v.Cells[0], v.Cells[1] = html.Cell{}, html.Cell{} // there is no change to predict
	}
	for _, column := range fleetColumns {
		v.Cells = append(v.Cells, html.QuantityCell(column.key.Info().Unit, s.Summary.Get(column.key)))
	}
	if s.Verdict == report.Healthy && s.Recommendation == nil && len(s.Outliers) == 0 {
		return v
	}
	// The line that opens the detail stands for its title.
	v.Detail = serviceDocument(s)[1:]
	if len(s.Outliers) > 0 {
		field := document.Field{Label: "Outliers"}
		for _, o := range s.Outliers {
			field.Lines = append(field.Lines, o.String())
		}
		v.Detail = slices.Insert(v.Detail, 1, document.Block(field))
	}
	return v
}

// RiskList names the findings that put the service at risk.
func (v *serviceView) RiskList() string { return strings.Join(v.Risks, ", ") }

// Text prints a key of the service's summary.
func (v *serviceView) Text(key summary.Key) string { return v.Summary.Text(key) }
