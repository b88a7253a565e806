package report

import (
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Gain is what the recommended setting is predicted to change. A saving is negative.
type Gain struct {
	Goal model.Goal `json:"goal"`
	// CPUShare divides by the CPU that the process used. Where that is unknown,
	// CPUCores is given instead. Both are nil where GC's cost is only a wide range.
	CPUShare *quantity.Quantity `json:"cpu_share"`
	CPUCores *quantity.Quantity `json:"cpu_cores"`
	// Collections divides by their present number, and is nil where none ran.
	Collections *quantity.Quantity `json:"collections_share"`
	Memory      quantity.Quantity  `json:"peak_rss_bytes"`
}

// gainOf scales the cost that the report shows, so that a saving is never more than that.
func (p *Process) gainOf(goal model.Goal, to model.Prediction) *Gain {
	s, now := p.Summary, p.Model.Predict(p.Model.Setting())
	peak := now.PeakRSS.Value
	if rss := s.Get(summary.PeakRSS); rss.Is(quantity.Measured) {
		peak = rss.Value
	}
	g := &Gain{Goal: goal, Memory: to.PeakRSS.Minus(peak)}
	if now.Cycles.Value > 0 {
		g.Collections = new(to.Cycles.Times(1 / now.Cycles.Value).Minus(1))
	}
	if !g.Collections.Below(0) { // a rescue, whatever was asked for
		g.Goal = model.GoalMemory
	}
	if p.Cost == nil || p.Cost.Vague() || p.Cost.Guessed || now.MarkCPU.Value == 0 {
		return g
	}
	faults := now.MarkCPU.Value - to.MarkCPU.Value - p.Model.SavedCPU(now, to)
	marking := to.MarkCPU.Times(1 / now.MarkCPU.Value).Minus(1 - faults/now.MarkCPU.Value)
	if used := s.Get(summary.UsedCPUShare); used != nil && p.Cost.Share == *used {
		g.CPUShare = new(marking.Times(used.Value))
	} else if s.Has(summary.CapacityShare, summary.Procs) && used == nil {
		g.CPUCores = new(marking.Times(p.Cost.Share.Value * s.Get(summary.Procs).Value))
	}
	return g
}
