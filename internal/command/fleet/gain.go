package fleet

import (
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// predictGain scales the subject's gain to the service. Memory is provisioned
// for each instance alike, while CPU follows each one's share of the work.
func (out *Service) predictGain(s *service, step time.Duration) {
	best, observed := out.Recommendation, out.Summary
	if best == nil {
		return
	}
	out.KubernetesEnv = envOf(best)
	added := best.PeakRSS.Minus(out.Model.Predict(out.Model.Setting()).PeakRSS.Value)
	out.MemoryAdded = new(added.Times(float64(out.Instances)))

	duration, mark := observed.Get(summary.Duration), out.Model.MarkCPU()
	if !duration.Above(0) || mark.Value <= 0 {
		return
	}
	// A cycle's price is as unsure before as after, so the doubt is in the price
	// and in the count of cycles, not in two unrelated totals.
	share := 1 - best.MarkCPU.Value/mark.Value
	least, most := share, share
	if cycles := best.Cycles; cycles.Value > 0 {
		least, most = 1-(1-share)*cycles.High/cycles.Value, 1-(1-share)*cycles.Low/cycles.Value
	}
	saved := quantity.Between(share*mark.Value, min(least*mark.Low, least*mark.High),
		max(most*mark.Low, most*mark.High), quantity.Predicted, best.MarkCPU.From)
	out.CoresSaved = new(saved.Times(s.workers(observed, step) / duration.Value))
}

// workers is how many instances like the one observed would do the service's
// work. It is fewer than there are where that one is the busiest.
func (s *service) workers(observed *summary.Summary, step time.Duration) float64 {
	workers := float64(s.replicas())
	serviceSeconds := float64(max(1, len(s.running)-1)) * step.Seconds()
	for key, total := range map[summary.Key]float64{summary.Allocated: s.allocated, summary.Cycles: s.cycles} {
		if own := quantity.Ratio(observed.Get(key), observed.Get(summary.Duration)); own.Above(0) && total > 0 {
			workers = min(workers, total/serviceSeconds/own.Value)
		}
	}
	return max(1, workers)
}

func (out *Service) findSpare() {
	limit, safe := rules.SmallerLimit(out.Summary, out.Model)
	if safe == nil || out.AtRisk() {
		return
	}
	each := out.Summary.Get(summary.MemoryBudget).Value - float64(limit)
	out.Spare = &Spare{
		Limit: limit, Setting: safe.Setting.String(), KubernetesEnv: envOf(safe),
		Bytes: quantity.Point(each*float64(out.Instances), quantity.Predicted, safe.PeakRSS.From),
	}
}

func envOf(p *model.Prediction) string { return strings.Join(p.Setting.Kubernetes(), "\n") + "\n" }
