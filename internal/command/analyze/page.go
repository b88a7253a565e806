package analyze

import (
	_ "embed"
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/html"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

// A page shows only the worst few processes whole, and lists no more than
// anyone would read, so that a crash loop's log still gives a small file.
const wholeProcesses, listedProcesses = 4, 500

type analysisView struct {
	Count     int
	Listed    []html.Listed
	Processes []*html.ProcessView
}

// WritePage writes the page.
func WritePage(w io.Writer, r report.Report) error {
	order := make([]int, len(r.Processes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return report.WorstFirst(r.Processes[a].Verdict, r.Processes[b].Verdict)
	})
	whole := slices.Clone(order[:min(wholeProcesses, len(order))])
	v := analysisView{Count: len(order)}
	for _, i := range slices.Sorted(slices.Values(order[:min(listedProcesses, len(order))])) {
		listed := html.Listed{Process: &r.Processes[i]}
		if slices.Contains(whole, i) {
			listed.ID = fmt.Sprintf("p%d", i+1)
			timeline := html.ViewTimeline(listed.ID+"-time", chart.NewTimeline(listed.Summary, chart.FullDetail/len(whole)))
			v.Processes = append(v.Processes, html.ViewProcess(listed.ID, listed.Process, chart.NewWhatIf(listed.Process), timeline))
		}
		v.Listed = append(v.Listed, listed)
	}
	title := units.Plural(v.Count, "process")
	if v.Count == 1 {
		title = v.Listed[0].Name + ": " + string(v.Listed[0].Verdict)
	}
	return html.Page{Title: title}.Write(w, pageTemplate, v)
}
