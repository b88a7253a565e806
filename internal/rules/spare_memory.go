package rules

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

var spareMemory = Rule{
	ID:       "spare-memory",
	Headline: "The container's limit is far above what the service needs.",
	When: "In fleet, a service that is not at risk, and whose heap has been level for half an hour or more, " +
		"would be safe in half of its limit and 256 MiB less. " +
		"The smaller limit is 1.5 times its peak of the last eight days. " +
		"A limit that has just changed, or at which it was once killed, stays. It is only info.",
	Why: "Where the request equals the limit, the cluster keeps that memory free for nothing. " +
		"But the collector does not know of a smaller limit unless GOMEMLIMIT tells it.",
	Cure: "Lower the limit and the request, and set GOMEMLIMIT with them. First make sure that those days had " +
		"its busiest hour.",
	Traits: Traits{Problem: Memory, ShownBy: Heap},
	check:  checkSpareMemory,
}

const (
	// Below these, the change is not worth a rollout.
	spareShare, leastSpare = 0.5, 256 * units.MiB
	// abovePeak is room for a busier day.
	abovePeak             = 1.5
	limitStep, leastLimit = 64 * units.MiB, 128 * units.MiB
	// A shorter time shows too little of the heap's course.
	leastWatched = 30 * time.Minute
)

// SmallerLimit is a container limit that would do, and the setting that is safe in it.
// The setting is nil where the present limit is not far above that, or too little is known.
func SmallerLimit(s *summary.Summary, m *model.Model) (units.Bytes, *model.Prediction) {
	service := s.Service
	if service == nil || m == nil || !service.Settled || service.WeekPeak == 0 || service.Rollout.MadeItWorse() ||
		service.Watched < leastWatched || s.Governed || s.SelfTuned ||
		!s.HeapTrend.Is(summary.Level) || s.GoroutineTrend.InDoubt() || service.WorkingSet == 0 &&
		!s.Has(summary.PeakRSS) {
		return 0, nil
	}
	present := units.Bytes(s.Get(summary.MemoryBudget).Or(0))
	most := min(units.Bytes(spareShare*float64(present)), present-leastSpare)
	peak := max(float64(mostUsed(s)), m.Predict(m.Setting()).PeakRSS.Value)
	// The container may hold more than the process, which GOMEMLIMIT must leave room for.
	beside := max(0, float64(service.WorkingSet)-s.Get(summary.PeakRSS).Or(s.Get(summary.RuntimeMemory).Or(0)))
	for room := max(abovePeak*peak+beside, float64(leastLimit)); ; room *= abovePeak {
		limit := limitStep * units.Bytes(math.Ceil(room/float64(limitStep)))
		if limit > most || limit <= 0 {
			return 0, nil
		}
		safe := m.SafeSettings(float64(limit) - beside)
		if i := slices.IndexFunc(safe, func(p model.Prediction) bool {
			return p.Setting.GOGC == m.Setting().GOGC && !p.Tight
		}); i >= 0 {
			return limit, &safe[i]
		}
	}
}

func mostUsed(s *summary.Summary) units.Bytes {
	return max(units.Bytes(s.Get(summary.PeakRSS).Or(0)), s.Service.WorkingSet, s.Service.WeekPeak)
}

func checkSpareMemory(in *input) *Finding {
	limit, safe := SmallerLimit(in.Summary, in.model)
	if safe == nil || slices.ContainsFunc(in.fired, func(r *Rule) bool { return r.Problem == Outage }) {
		return nil
	}
	f := &Finding{
		Severity: Info,
		Evidence: in.evidence(summary.MemoryBudget, summary.PeakRSS).
			with("smaller_limit_bytes", float64(limit), quantity.Predicted, safe.PeakRSS.From),
		Message: fmt.Sprintf("Its limit is %s. In what the server has of the last eight days, it used at most %v.",
			in.Text(summary.MemoryBudget), mostUsed(in.Summary)),
		Advice: fmt.Sprintf("A limit of %v is predicted to be enough, with %v and no other "+
			"setting.", limit, safe.Setting),
	}
	if in.Service.Watched < 24*time.Hour && !in.Get(summary.PeakRSS).Below(float64(in.Service.WeekPeak)) {
		f.Advice += fmt.Sprintf(" But that peak is of the last %s, which may be all that the server has: "+
			"first make sure that it covers the busiest hour.", units.Seconds(in.Service.Watched.Seconds()))
	}
	return f
}
