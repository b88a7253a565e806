package chart

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// A WhatIf is the model's prediction for every pair of a GOGC and a limit.
type WhatIf struct {
	// GOGCs rise and end with off. Limits rise and end with none.
	GOGCs  []int
	Limits []units.Bytes
	// Grid is by limit, then by GOGC. The high bound of each peak covers a
	// process that keeps running, as a recommendation's does.
	Grid [][]model.Prediction
	// Now is the recorded setting's place in the grid, and Best the
	// recommendation's, if there is one.
	Now  Cell
	Best *Cell
	// Asked says that the process's predictions are the user's own what-ifs.
	Asked bool
	// FarLimit says that the recorded limit plays no part, and stands in the grid as none.
	FarLimit bool
	// Budget is the memory that the process may use; 0 where it is unknown, or far off the chart.
	Budget      float64
	Memory, CPU Axis
}

// A Cell is a place in the grid.
type Cell struct{ Limit, GOGC int }

// At is the prediction in a cell.
func (w *WhatIf) At(c Cell) *model.Prediction { return &w.Grid[c.Limit][c.GOGC] }

// Curve is the trade that GOGC offers under one of the limits: more memory at each
// point, for less marking. It leaves out a setting where another needs no more of either.
// There are such, because a limit holds the peak still while the marking varies with
// where the cycles fall, and because a revised grid has figures of different ages.
func (w *WhatIf) Curve(limit int) (curve []model.Prediction) {
	row := slices.DeleteFunc(slices.Clone(w.Grid[limit]), func(p model.Prediction) bool { return p.SustainedRSS == nil })
	slices.SortStableFunc(row, func(a, b model.Prediction) int { return cmp.Compare(a.PeakRSS.Value, b.PeakRSS.Value) })
	for _, p := range row {
		if curve == nil || p.MarkCPU.Value < curve[len(curve)-1].MarkCPU.Value {
			curve = append(curve, p)
		}
	}
	return curve
}

const (
	// limitSteps is the round limits on offer, and askedSteps the user's own.
	limitSteps, askedSteps = 10, 6
	// Without a budget, limits reach this multiple of the live heap.
	widestLimit = 32
)

// NewWhatIf predicts the grid, or returns nil where the process has no model.
func NewWhatIf(p *report.Process) *WhatIf { return new(WhatIf).Revised(p) }

// Revised is the grid of a later analysis of the same process. It predicts only
// the settings that are new, and keeps the earlier figures for the rest.
func (earlier *WhatIf) Revised(p *report.Process) *WhatIf {
	if p.Model == nil {
		return nil
	}
	w := &WhatIf{Budget: p.Summary.Get(summary.MemoryBudget).Or(0)}
	w.Asked = !slices.EqualFunc(p.Predictions, p.Model.Ladder(), func(a, b model.Prediction) bool { return a.Setting == b.Setting })
	now := p.Model.Setting()
	// With GOGC=off the heap grows until it meets the limit, however far that is.
	if w.FarLimit = p.Summary.LimitIsFar() && now.GOGC != gc.Off; w.FarLimit {
		now.Limit = gc.NoLimit
	}
	w.chooseSteps(p, now)
	for _, limit := range w.Limits {
		var row []model.Prediction
		for _, gogc := range w.GOGCs {
			setting := gc.Setting{GOGC: gogc, Limit: limit}
			if known := earlier.find(setting); known.Limit >= 0 && known.GOGC >= 0 {
				row = append(row, *earlier.At(known))
				continue
			}
			prediction := p.Model.Predict(setting)
			if prediction.SustainedRSS != nil {
				prediction.PeakRSS.High = prediction.Ceiling()
			}
			row = append(row, prediction)
		}
		w.Grid = append(w.Grid, row)
	}
	w.Now = w.find(now)
	if best := p.Recommendation; best != nil {
		w.Best = new(w.find(best.Setting))
		*w.At(*w.Best) = *best
	}
	w.fitAxes()
	return w
}

func (w *WhatIf) chooseSteps(p *report.Process, now gc.Setting) {
	w.GOGCs = append(gc.Steps(25), gc.Off)
	w.Limits = []units.Bytes{gc.NoLimit}
	if !p.Summary.Runtime.Before(gc.FirstWithLimit) {
		w.Limits = append(w.Limits, roundLimits(p.Model.RoomyLimit(1), cmp.Or(w.Budget, p.Model.RoomyLimit(widestLimit)))...)
	}
	settings := []gc.Setting{now}
	if p.Recommendation != nil {
		settings = append(settings, p.Recommendation.Setting)
	}
	if w.Asked {
		for _, asked := range p.Predictions[:min(askedSteps, len(p.Predictions))] {
			settings = append(settings, asked.Setting)
		}
	}
	for _, setting := range settings {
		w.GOGCs, w.Limits = append(w.GOGCs, setting.GOGC), append(w.Limits, setting.Limit)
	}
	w.GOGCs, w.Limits = offLast(w.GOGCs), offLast(w.Limits)
}

// roundLimits are powers of two, and the steps halfway where there is room.
func roundLimits(low, high float64) (limits []units.Bytes) {
	const largest = 1 << 50
	high = min(largest, max(high, 4*low))
	fine := 2*math.Log2(high/low) <= limitSteps
	stride := math.Exp2(math.Ceil(math.Log2(high/low) / limitSteps))
	for power := math.Exp2(math.Floor(math.Log2(max(low, float64(units.MiB))))); power <= high; power *= max(2, stride) {
		if power >= low {
			limits = append(limits, units.Bytes(power))
		}
		if between := 1.5 * power; fine && between >= low && between <= high {
			limits = append(limits, units.Bytes(between))
		}
	}
	return limits
}

// offLast sorts a setting's values, with -1 as the highest, and drops repeats.
func offLast[T int | units.Bytes](values []T) []T {
	slices.SortFunc(values, func(a, b T) int { return cmp.Compare(uint64(a), uint64(b)) })
	return slices.Compact(values)
}

func (w *WhatIf) find(s gc.Setting) Cell {
	return Cell{slices.Index(w.Limits, s.Limit), slices.Index(w.GOGCs, s.GOGC)}
}

// fitAxes frames the curve without a limit, and the marked settings. What
// thrashes or grows without bound falls outside, and is drawn at the edge.
func (w *WhatIf) fitAxes() {
	unlimited := w.Grid[len(w.Grid)-1]
	shown := append(slices.Clone(unlimited[:len(unlimited)-1]), *w.At(w.Now))
	cpu := 2.5 * w.At(w.Now).MarkCPU.Value
	if w.Best != nil {
		shown = append(shown, *w.At(*w.Best))
		cpu = max(cpu, 1.5*w.At(*w.Best).MarkCPU.Value)
	}
	var sizes []float64
	costliest := 0.0
	for _, p := range shown {
		sizes, costliest = append(sizes, p.PeakRSS.Value), max(costliest, p.MarkCPU.High)
	}
	if w.Budget > farBound*slices.Max(sizes) {
		w.Budget = 0
	} else if w.Budget > 0 {
		sizes = append(sizes, w.Budget)
	}
	w.Memory = MemoryAxis(sizes)
	w.CPU = FromZero(quantity.Seconds, min(costliest, cmp.Or(cpu, costliest)), axisSteps+1)
}
