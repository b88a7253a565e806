package html

import (
	"math"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// An explorerView is the what-if grid with every position and word worked out,
// so that the script only looks them up.
type explorerView struct {
	Plot
	ID   string
	Data explorerData
	// Chosen is what shows before a slider has moved.
	Chosen    cellData
	Start     chart.Cell
	Now, Best *cellData
	Steps     []stepView
	Budget    *Tick
	// Rows are the recording's own figures, in the order of a cell's.
	Rows []figure
	// Crowded and BestShift, in pixels, keep the marks' labels apart and in the plot.
	Crowded   bool
	BestShift int
	// Notes say why a figure here differs from one elsewhere on the page.
	Notes []string
	// limited says that a limit is in force, which a setting without one must turn off.
	limited bool
}

type stepView struct {
	Spot
	Label string
}

// explorerData is the grid as the script gets it.
type explorerData struct {
	GOGCs  []string     `json:"gogcs"`
	Limits []string     `json:"limits"`
	Curves []string     `json:"curves"` // by limit
	Cells  [][]cellData `json:"cells"`
	// Named has the cells "now" and "best", each as a limit and a GOGC.
	Named map[string][2]int `json:"named"`
	// Warnings are shared by the cells, which name them by index.
	Warnings []string `json:"warnings"`
}

// cellData is one setting's prediction, in words and as a place on the plot.
type cellData struct {
	Setting string `json:"setting"`
	// Figures are collections, mark CPU and peak memory: each a value, and its range.
	Figures [3][2]string `json:"figures"`
	// At is the point, and Box its range: x, y, width and height.
	At       [2]string `json:"at"`
	Box      [4]string `json:"box"`
	Warnings []int     `json:"warnings,omitempty"`
}

const offChart = "This point is outside the chart, and is drawn at its edge."

// A whatIfView is the section of predictions, which invites a change only as far as the verdict does.
type whatIfView struct {
	Explorer *explorerView
	Tables   []Section
	// Asked says that the user named settings to predict, whose table is then open.
	Asked bool
	// Unadvised says that no setting is recommended or asked for, so the section is closed.
	// Useless says that a finding rules settings out, so it has no explorer either.
	Unadvised, Useless bool
}

func viewWhatIf(id string, p *report.Process, w *chart.WhatIf) whatIfView {
	v := whatIfView{Tables: Sections(layout.WhatIfs(p)), Asked: w != nil && w.Asked}
	v.Unadvised = p.Recommendation == nil && !v.Asked
	v.Useless = v.Unadvised && slices.ContainsFunc(p.Findings, func(f rules.Finding) bool {
		return f.Setting == rules.RuledOut || f.Setting == rules.NotHigher || f.Setting == rules.OnRequest
	})
	if w != nil && !v.Useless {
		v.Explorer = viewExplorer(id, p, w)
	}
	return v
}

// viewExplorer starts the sliders at the recommendation, or else at the recorded setting.
func viewExplorer(id string, p *report.Process, w *chart.WhatIf) *explorerView {
	v := &explorerView{Plot: Plot{w.Memory, w.CPU}, ID: id, Start: w.Now, Notes: explorerNotes(p, w)}
	v.limited = w.Limits[w.Now.Limit] != gc.NoLimit
	v.Rows = []figure{
		{Label: "Collections", Value: p.Summary.Text(summary.Cycles)},
		{Label: "Mark CPU", Value: summary.MarkCPU.Format(p.Model.MarkCPU().Value)},
		{Label: "Peak memory", Value: p.Summary.Text(summary.PeakRSS)},
	}
	if p.Model.MarkCPU().Basis != quantity.Measured {
		v.Rows[1].Value = "about " + v.Rows[1].Value
	}
	for _, gogc := range w.GOGCs {
		v.Data.GOGCs = append(v.Data.GOGCs, summary.GOGC.Format(float64(gogc)))
	}
	for i, row := range w.Grid {
		var cells []cellData
		for j := range row {
			cells = append(cells, v.cell(&row[j]))
		}
		v.Data.Limits = append(v.Data.Limits, summary.MemoryLimit.Format(float64(w.Limits[i])))
		v.Data.Cells, v.Data.Curves = append(v.Data.Cells, cells), append(v.Data.Curves, v.curve(w.Curve(i)))
	}
	v.Now = &v.Data.Cells[w.Now.Limit][w.Now.GOGC]
	v.Data.Named = map[string][2]int{"now": {w.Now.Limit, w.Now.GOGC}}
	if w.Best != nil {
		v.Data.Named["best"] = [2]int{w.Best.Limit, w.Best.GOGC}
		now, best := v.place(w.At(w.Now)), v.place(w.At(*w.Best))
		v.Crowded, v.BestShift = now.Near(best), 40
		if best.X > 0.6 {
			v.BestShift = -32
		}
		v.Start, v.Best = *w.Best, &v.Data.Cells[w.Best.Limit][w.Best.GOGC]
	}
	v.Chosen = v.Data.Cells[v.Start.Limit][v.Start.GOGC]
	if w.Budget > 0 {
		v.Budget = &Tick{w.Memory.Place(w.Budget), units.Bytes(w.Budget).String()}
	}
	v.labelSteps(w)
	return v
}

func explorerNotes(p *report.Process, w *chart.WhatIf) []string {
	notes := []string{"Mark CPU is the time that the collector takes to find live objects."}
	if p.Model.Guessed() {
		notes = append(notes, "No source gives it, so it is a guess: trust the curve's shape more than its numbers.")
	} else if p.Model.OnCPU() < 1 {
		notes = append(notes,
			"Here it leaves out waiting for a CPU; with that it was "+p.Summary.Text(summary.MarkCPU)+".")
	}
	notes = append(notes,
		"The memory range allows for a longer run, so it may end higher than in the table of predictions.")
	if !p.Summary.Has(summary.PeakRSS) {
		notes = append(notes, "RSS was not measured, so “now” is drawn at an estimate, "+
			summary.PeakRSS.Format(w.At(w.Now).PeakRSS.Value)+".")
	}
	if w.FarLimit {
		notes = append(notes, "The present GOMEMLIMIT is too high to have any effect, and is shown as none.")
	}
	return notes
}

// curve joins predictions. One beyond the plot keeps its true place, so that the line
// leaves at its own slope and does not run along the edge.
func (v *explorerView) curve(points []model.Prediction) string {
	const farthest = 100 // plots away
	near := func(share float64) float64 { return min(max(share, -farthest), farthest) }
	var spots []Spot
	for _, p := range points {
		spots = append(spots, Spot{near(v.X.Share(p.PeakRSS.Value)), 1 - near(v.Y.Share(p.MarkCPU.Value))})
	}
	return line(spots)
}

// labelSteps names the doublings of GOGC along the curve without a limit, where
// they have room.
func (v *explorerView) labelSteps(w *chart.WhatIf) {
	taken := []Spot{v.place(w.At(w.Now))}
	if w.Best != nil {
		taken = append(taken, v.place(w.At(*w.Best)))
	}
	for _, p := range w.Curve(len(w.Limits) - 1) {
		at := v.place(&p)
		if slices.Contains(gc.Doublings(gc.HighestStep), p.Setting.GOGC) && at.Y > 0.05 && !slices.ContainsFunc(taken, at.Near) {
			v.Steps, taken = append(v.Steps, stepView{at, summary.GOGC.Format(float64(p.Setting.GOGC))}), append(taken, at)
		}
	}
}

// cell lays out one prediction, and adds its warnings to the shared list.
func (v *explorerView) cell(p *model.Prediction) cellData {
	at := v.place(p)
	from, to := v.Spot(p.PeakRSS.Low, p.MarkCPU.High), v.Spot(p.PeakRSS.High, p.MarkCPU.Low)
	figure := func(key summary.Key, q quantity.Quantity) [2]string {
		return [2]string{key.Format(q.Value), q.Range(key)}
	}
	c := cellData{
		Setting: p.Setting.String(),
		Figures: [3][2]string{
			{layout.CyclesText(p.Cycles.Value), p.Cycles.Range(summary.Cycles)},
			figure(summary.MarkCPU, p.MarkCPU), figure(summary.PeakRSS, p.PeakRSS),
		},
		At:  [2]string{percent(at.X), percent(at.Y)},
		Box: [4]string{percent(from.X), percent(from.Y), percent(to.X - from.X), percent(to.Y - from.Y)},
	}
	if v.limited {
		c.Setting = strings.Join(p.Setting.Env(), " ")
	}
	warnings := p.Warnings
	if p.MarkCPU.Value > v.Y.Max || p.PeakRSS.Value > v.X.Max || p.PeakRSS.Value < v.X.Min {
		warnings = append(slices.Clone(warnings), offChart)
	}
	for _, warning := range warnings {
		i := slices.Index(v.Data.Warnings, warning)
		if i < 0 {
			i, v.Data.Warnings = len(v.Data.Warnings), append(v.Data.Warnings, warning)
		}
		c.Warnings = append(c.Warnings, i)
	}
	return c
}

// Unlimited is the curve that GOGC alone draws.
func (v *explorerView) Unlimited() string { return v.Data.Curves[len(v.Data.Curves)-1] }

// LastGOGC and LastLimit are the sliders' highest positions.
func (v *explorerView) LastGOGC() int  { return len(v.Data.GOGCs) - 1 }
func (v *explorerView) LastLimit() int { return len(v.Data.Limits) - 1 }

func (v *explorerView) place(p *model.Prediction) Spot {
	return v.Spot(p.PeakRSS.Value, p.MarkCPU.Value)
}

// Near reports whether labels at the two spots would touch.
func (s Spot) Near(other Spot) bool {
	return math.Abs(s.X-other.X) < 0.12 && math.Abs(s.Y-other.Y) < 0.1
}
