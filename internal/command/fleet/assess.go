package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// risks are the findings that end in an outage, where the others only waste.
func risks(p *report.Process) []string {
	found := []string{}
	for _, f := range p.Findings {
		if f.Problem == rules.Outage && f.Severity.AtLeast(rules.Warning) {
			found = append(found, f.Rule)
		}
	}
	return found
}

// assess judges one service: it summarises each process that was read, lifts them all
// to the service's peaks, and reports on the one that says most.
func (c *collector) assess(s *service, options Options) (Service, error) {
	out := Service{Labels: map[string]string{}, Instances: s.replicas(), Outliers: []Outlier{}, Risks: []string{}}
	var names []string
	for i, label := range options.By {
		out.Labels[label] = s.values[i]
		names = append(names, cmp.Or(s.values[i], "(no "+label+")"))
	}
	name := strings.Join(names, "/")

	limit, guessed := s.budget()
	judging := report.Options{Options: summary.Options{Memory: cmp.Or(limit.size, options.Memory)}, Goal: options.Goal}
	all, err := c.lifetimes(s, name, judging.Options)
	if err != nil {
		return out, err
	}
	if len(all) == 0 {
		empty, err := summary.Build(&recording.Recording{Name: name}, judging.Options)
		if err != nil {
			return out, err
		}
		out.Process = report.Judge(empty, judging)
		out.Notes.Add(report.OnInput, "No reading of this service fell on a step of the query. Try a shorter --window.")
		return out, nil
	}
	if err := sizeByPeaks(s, all); err != nil {
		return out, err
	}
	if limit.size > 0 {
		for _, l := range all {
			l.summary = l.summary.With(summary.MemoryBudget, quantity.Exact(float64(limit.size), limit.from))
		}
	}
	subject, process := chooseSubject(all, judging)
	out.Process, out.Instance, out.Risks = process, instanceName(subject.instance.labels), risks(&process)
	if guessed {
		out.Notes.Add(report.OnInput, "The metrics do not say which container of the pod the process is in, so the budget is that of %s, the smallest that could hold it.", limit.container)
	}
	out.findOutliers(s, all)
	out.describe(s, subject, all, c.end)
	out.predictGain(s, c.data.step)
	return out, nil
}

// chooseSubject judges the processes that ran under the service's present setting,
// and keeps the one at most risk, then with the worst verdict, then the largest.
// One that ran only briefly, or long ago, counts only for its risks.
func chooseSubject(all []*lifetime, options report.Options) (subject *lifetime, process report.Process) {
	present := all[slices.IndexFunc(all, func(l *lifetime) bool { return l.running })]
	var typical *lifetime
	for _, l := range all {
		if !l.running && !sameSetting(l.summary, present.summary) {
			continue
		}
		typical = cmp.Or(typical, l)
		if l != typical && len(l.scrapes) < 2 {
			continue
		}
		p := report.Judge(l.summary, options)
		if l == typical {
			subject, process = l, p
			continue
		}
		order := cmp.Compare(len(risks(&p)), len(risks(&process)))
		if order == 0 && 2*l.weight() > typical.weight() {
			order = cmp.Or(report.WorstFirst(process.Verdict, p.Verdict),
				cmp.Compare(l.summary.Get(summary.LiveHeap).Or(0), subject.summary.Get(summary.LiveHeap).Or(0)))
		}
		if order > 0 {
			subject, process = l, p
		}
	}
	return subject, process
}

// An instance that collects less often than this is idle, and a multiple of
// nearly nothing is not worth naming.
const idleInterval = 30 * time.Second

// findOutliers names the instances whose heap or pace is far from the service's
// median.
func (out *Service) findOutliers(s *service, all []*lifetime) {
	compare := func(measure string, worst extreme, median, factor float64) {
		if s.seen == 2 {
			median = 2*median - worst.value // the other one
		}
		if median <= 0 || worst.value <= factor*median {
			return
		}
		o := Outlier{instanceName(worst.labels), measure, worst.value / median}
		out.Outliers = append(out.Outliers, o)
		out.Notes.Add(report.OnInput, "%v", o)
	}
	compare("peak heap goal", s.peaks[goalSeries], s.medianGoal, largerHeap)
	if slices.ContainsFunc(all, func(l *lifetime) bool {
		return l.summary.Get(summary.CycleInterval).Below(idleInterval.Seconds())
	}) {
		compare("cycle rate", s.fastest, s.medianPace, fasterCycles)
	}
}

// String is a sentence.
func (o Outlier) String() string {
	return fmt.Sprintf("Instance %s stands out: its %s is %s times the service's median.", o.Instance, o.Measure, units.Number(o.TimesMedian))
}

// lookback is how long Prometheus takes a series to be current.
const lookback = 5 * time.Minute

// describe says what the summary stands for.
func (out *Service) describe(s *service, subject *lifetime, all []*lifetime, end time.Time) {
	if s.seen > 1 {
		out.Notes.Add(report.OnInput, "Rates are those of instance %s; peaks are the worst of the %d instances seen.", out.Instance, s.seen)
	}
	restarts := -1
	for _, l := range all {
		if l.instance == subject.instance {
			restarts++
		}
	}
	if restarts > 0 {
		out.Notes.Add(report.OnInput, "The instance had %s in the window, and the figures are of one process's life.", units.Plural(restarts, "restart"))
	}
	if ago := end.Sub(subject.end()); !subject.running || ago > lookback {
		out.Notes.Add(report.OnInput, "That process was last read %s before the window's end.", units.Seconds(ago.Seconds()))
	}
	if slices.ContainsFunc(all, func(l *lifetime) bool { return !sameSetting(l.summary, subject.summary) }) {
		out.Notes.Add(report.OnInput, "Other processes of this service ran under another GOGC or memory limit in the window.")
	}
	if slices.ContainsFunc(all, func(l *lifetime) bool {
		return slices.ContainsFunc(l.instance.series[governorThrashing], func(p promapi.Point) bool { return p.Value == 1 })
	}) {
		out.Notes.Add(report.OnInput, "The governor reported thrashing in the window.")
	}
}

// predictGain scales the subject's gain to the service. Memory is provisioned
// for each instance alike, while CPU follows each one's share of the work.
func (out *Service) predictGain(s *service, step time.Duration) {
	best, observed := out.Recommendation, out.Summary
	if best == nil {
		return
	}
	out.KubernetesEnv = strings.Join(best.Setting.Kubernetes(), "\n") + "\n"
	now := out.Model.Predict(out.Model.Setting()).PeakRSS.Value
	added := best.PeakRSS
	added.Value, added.Low, added.High = added.Value-now, added.Low-now, added.High-now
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
	saved := quantity.Between(share*mark.Value, min(least*mark.Low, least*mark.High), max(most*mark.Low, most*mark.High), quantity.Predicted, best.MarkCPU.From)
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
