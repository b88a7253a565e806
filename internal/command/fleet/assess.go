package fleet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/model"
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

func (c *collector) nameOf(s *service) string {
	var names []string
	for _, label := range c.scope.by {
		names = append(names, cmp.Or(s.labels[label], "(no "+label+")"))
	}
	return strings.Join(names, "/")
}

// assess judges one service: it weighs its processes against their history, lifts them all
// to the service's peaks, and reports on the one that says most.
func (c *collector) assess(s *service, options Options) (Service, error) {
	out := Service{Labels: s.labels, Instances: s.replicas(), Outliers: []Outlier{}}
	limit := c.pods.budget(s)
	judging := report.Options{Options: summary.Options{Memory: cmp.Or(limit.size, options.Memory)}, Goal: options.Goal}
	if s.unjudged != "" || len(s.lifetimes) == 0 {
		empty, err := summary.Build(&recording.Recording{Name: c.nameOf(s), Exits: c.pods.exits(s)}, judging.Options)
		if err != nil {
			return out, err
		}
		out.Process = report.Judge(empty, judging)
		out.Risks = risks(&out.Process)
		out.unjudged = cmp.Or(s.unjudged, "No reading of this service fell on a step of the query. Try a shorter --window.")
		out.Notes.Add(report.OnInput, "%s", out.unjudged)
		out.NextCommand = out.nextCommand(&instance{})
		return out, nil
	}

	r := c.findRollout(s)
	if r != nil {
		out.Rollout = &r.Rollout
	}
	explained := s.judgeLeaks(out.Rollout, c.data.end)
	if r != nil {
		r.BeganLeak = r.BeganLeak && slices.ContainsFunc(r.after, func(l *lifetime) bool { return leaks(l.summary) })
	}
	uneven, err := c.fitToBudget(s, limit, out.Rollout)
	if err != nil {
		return out, err
	}
	all := s.lifetimes
	subject, process := chooseSubject(all, judging)
	out.Process, out.Instance, out.Risks = process, subject.instance.name(), risks(&process)
	out.Notes.AddAll(report.OnInput, explained)
	out.describeBudget(limit, uneven)
	if out.Recommendation != nil && leaks(out.Summary) {
		out.withhold("No setting cures a leak.")
	}
	if !out.Summary.Has(summary.Cycles) && len(out.Findings) == 0 {
		out.unjudged = "Its series do not show the collector's work. Keep all of go_* and process_* in its scrape."
	}
	out.findOutliers(s, all)
	out.describe(s, subject, all, c.end)
	out.predictGain(s, c.data.step)
	out.findSpare()
	out.NextCommand = out.nextCommand(subject.instance)
	return out, nil
}

// fitToBudget gives each process the service's smallest limit and its worst peaks. But where those peaks were
// reached under a larger limit, and do not fit the smallest, the service is uneven: each keeps its own.
func (c *collector) fitToBudget(s *service, limit budget, r *summary.Rollout) (uneven bool, err error) {
	const near = 0.8
	facts := summary.Service{
		Watched: c.data.end.Sub(c.data.start()), Rollout: r, WeekPeak: s.weekPeak,
		Settled: limit.candidates == 1 && limit.largest == limit.size,
	}
	if n := len(s.running); n > 0 {
		facts.Watched = s.running[n-1].Time().Sub(s.running[0].Time())
	}
	for _, in := range s.all {
		if own := c.pods.container(s, in); own != nil {
			facts.WorkingSet = max(facts.WorkingSet, own.workingSet)
			facts.Settled = facts.Settled && !own.onceKilled && own.limitAt(c.data.start().Add(c.data.step).UnixMilli()) == limit.size &&
				own.largestLimit() == limit.size
			uneven = uneven || limit.container != "" && own.largestLimit() > limit.size && float64(in.size) > near*float64(limit.size)
		}
	}
	if !uneven {
		err = sizeByPeaks(s, s.lifetimes)
	}
	for _, l := range s.lifetimes {
		size := limit.size
		if own := c.pods.container(s, l.instance); uneven && own != nil && own.from != "" {
			if size = own.limit(); !l.running {
				size = own.largestLimit()
			}
		}
		if l.summary = l.summary.Within(facts); size > 0 {
			l.summary = l.summary.With(summary.MemoryBudget, quantity.Exact(float64(size), limit.from))
		}
	}
	return uneven, err
}

func (out *Service) describeBudget(limit budget, uneven bool) {
	const whose = "the budget is that of container %s"
	switch {
	case limit.candidates > 1:
		out.Notes.Add(report.OnInput, "The metrics do not say which container the process is in, so "+whose+
			", the smallest that could hold it.", limit.container)
	case limit.viaProxy != "":
		out.Notes.Add(report.OnInput, "Its metrics come through %s, so "+whose+".", limit.viaProxy, limit.container)
	}
	if uneven && out.Recommendation != nil {
		out.withhold("No one setting fits all of its pods.")
	}
	if uneven {
		out.Notes.Add(report.OnInput, "Its pods had different limits, and some used more than the smallest, %v, allows. Each is judged "+
			"by its own. Tell them apart with --by, such as --by cluster,job, or with a shorter --window.", limit.size)
	}
}

func (out *Service) withhold(why string) {
	out.Recommendation = nil
	out.Notes = slices.DeleteFunc(out.Notes, func(n report.Note) bool { return n.Topic == report.OnAdvice })
	out.Notes.Add(report.OnAdvice, "%s", why)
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

var hostAndPort = regexp.MustCompile(`^[\w.:\[\]-]+:\d+$`)

// nextCommand is empty for a service that needs nothing.
func (out *Service) nextCommand(in *instance) string {
	switch {
	case out.Verdict == report.Healthy:
		return ""
	case out.Summary.Growing() && !out.Summary.GoroutineTrend.Is(summary.Rising):
		return "gctriage heap --duration 1m PID"
	}
	command, url := "gctriage analyze ", "URL"
	if budget := out.Summary.Get(summary.MemoryBudget); budget != nil {
		command += "--memory " + units.Bytes(budget.Value).Env() + " "
	}
	if address := in.labels["instance"]; in.up && !in.behindProxy() && !in.relayed() && hostAndPort.MatchString(address) {
		url = safetext.Shell("http://" + address)
	}
	return command + url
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
		if l != typical && len(l.scrapes) < 2 && !leaks(l.summary) {
			continue
		}
		p := report.Judge(l.summary, options)
		if l == typical {
			subject, process = l, p
			continue
		}
		order := cmp.Compare(len(risks(&p)), len(risks(&process)))
		// After a rollout, the new version is what runs.
		if order == 0 && l.running && !subject.running && len(l.scrapes) >= summary.TrendCycles/2 {
			order = 1
		} else if order == 0 && 2*l.weight() > typical.weight() && (l.running || !subject.running) {
			// Budgets differ only in an uneven service, for which the smallest stands.
			order = cmp.Or(cmp.Compare(subject.summary.Get(summary.MemoryBudget).Or(0), l.summary.Get(summary.MemoryBudget).Or(0)),
				report.WorstFirst(process.Verdict, p.Verdict),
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
		if worst.instance == nil || median <= 0 || worst.value <= factor*median {
			return
		}
		o := Outlier{worst.instance.name(), measure, worst.value / median}
		out.Outliers = append(out.Outliers, o)
		out.Notes.Add(report.OnInput, "%v", o)
	}
	compare("peak heap goal", s.peaks[goal], s.medianGoal, largerHeap)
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
	out.KubernetesEnv = envOf(best)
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
