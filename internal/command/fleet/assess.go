package fleet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/safetext"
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
		out.unjudged = cmp.Or(s.unjudged, "The query missed all of its few readings. Try a shorter --window.")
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
		out.Withhold("No setting fixes a leak.")
	}
	if !out.Summary.Has(summary.Cycles) && len(out.Findings) == 0 {
		out.unjudged = "Its metrics do not show the collector's work. Keep all of go_* and process_* in its scrape."
	}
	out.findOutliers(s, all)
	out.describe(s, subject, all, c.end)
	out.predictGain(s, c.data.step)
	out.findSpare()
	out.NextCommand = out.nextCommand(subject.instance)
	return out, nil
}

const heapCommand = "gctriage heap --duration 1m PID"

var hostAndPort = regexp.MustCompile(`^[\w.:\[\]-]+:\d+$`)

// nextCommand is empty for a service that needs nothing.
func (out *Service) nextCommand(in *instance) string {
	switch {
	case out.Verdict == report.Healthy:
		return ""
	case out.Summary.Growing() && !out.Summary.GoroutineTrend.Is(summary.Rising):
		return heapCommand
	}
	command, url := "gctriage analyze ", "URL"
	if budget := out.Summary.Get(summary.MemoryBudget); budget != nil {
		command += "--memory " + units.Bytes(budget.Value).Env() + " "
	}
	if address := in.labels["instance"]; in.up && !in.behindProxy() && !in.relayed() &&
		hostAndPort.MatchString(address) {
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
		// All share the service's peaks, but only the one that leaks shows why, and the fullest how soon.
		order := cmp.Or(cmp.Compare(leaked(l), leaked(subject)), cmp.Compare(len(risks(&p)), len(risks(&process))))
		// After a rollout, the new version is what runs.
		if order == 0 && l.running && !subject.running && len(l.scrapes) >= summary.TrendCycles/2 {
			order = 1
		} else if order == 0 && 2*l.weight() > typical.weight() && (l.running || !subject.running) {
			// Budgets differ only in an uneven service, for which the smallest stands.
			by := func(key summary.Key) int {
				return cmp.Compare(l.summary.Get(key).Or(0), subject.summary.Get(key).Or(0))
			}
			order = cmp.Or(-by(summary.MemoryBudget), report.WorstFirst(process.Verdict, p.Verdict), by(summary.LiveHeap))
		}
		if order > 0 {
			subject, process = l, p
		}
	}
	return subject, process
}

// leaked is the share of its budget that a process with a growing heap has filled, or its live heap without one.
// It is 0 where only goroutines leak, and -1 where nothing does.
func leaked(l *lifetime) float64 {
	switch s := l.summary; {
	case s.Growing():
		return s.Get(summary.LiveHeap).Or(0) / s.Get(summary.MemoryBudget).Or(1)
	case leaks(s):
		return 0
	}
	return -1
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
	return fmt.Sprintf("Instance %s differs: its %s is %s times the service's median.", o.Instance, o.Measure,
		units.Number(o.TimesMedian))
}

// lookback is how long Prometheus takes a series to be current.
const lookback = 5 * time.Minute

// describe says what the summary stands for.
func (out *Service) describe(s *service, subject *lifetime, all []*lifetime, end time.Time) {
	if s.seen > 1 {
		out.Notes.Add(report.OnInput, "Rates are those of instance %s; peaks are the worst of the %d instances seen.",
			out.Instance, s.seen)
	}
	restarts := -1
	for _, l := range all {
		if l.instance == subject.instance {
			restarts++
		}
	}
	if restarts > 0 {
		out.Notes.Add(report.OnInput, "The instance had %s in the window, and the figures cover only one run.",
			units.Plural(restarts, "restart"))
	}
	if ago := end.Sub(subject.end()); !subject.running || ago > lookback {
		out.Notes.Add(report.OnInput, "That process was last read %s before the window's end.",
			units.Seconds(ago.Seconds()))
	}
	if slices.ContainsFunc(all, func(l *lifetime) bool { return !sameSetting(l.summary, subject.summary) }) {
		out.Notes.Add(report.OnInput, "Other processes in the window ran under another GOGC or memory limit.")
	}
	if slices.ContainsFunc(all, func(l *lifetime) bool {
		return slices.ContainsFunc(l.instance.series[governorThrashing],
			func(p promapi.Point) bool { return p.Value == 1 })
	}) {
		out.Notes.Add(report.OnInput, "The governor reported thrashing in the window.")
	}
}
