package report

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

const needsModel = "cycles and a live heap: add a GC log, an execution trace or two scrapes of /metrics."

// predict gives the what-ifs that were asked for, or else the ladder, and notes what
// they assume.
func (p *Process) predict(whatIfs []WhatIf) {
	if p.Model == nil {
		if len(whatIfs) > 0 {
			p.Notes.Add(OnInput, "No what-if can be predicted without "+needsModel)
		}
		return
	}
	if p.WhatIfAsked = len(whatIfs) > 0; !p.WhatIfAsked {
		p.Predictions = p.Model.Ladder()
	}
	for _, whatIf := range whatIfs {
		prediction := p.Model.Predict(whatIf.over(p.Model.Setting()))
		p.Predictions = append(p.Predictions, prediction)
		for _, warning := range prediction.Warnings {
			p.Notes.Add(OnWhatIf, "%v: %s", prediction.Setting, warning)
		}
	}
	if !p.Summary.Has(summary.GOGC) {
		p.Notes.Add(OnPrediction, "No source shows GOGC, so predictions assume that the recording ran at 100. "+
			"If it did not, pass --gogc.")
	}
	if p.Model.OnCPU() < 1 && !p.Model.Guessed() {
		p.Notes.Add(OnPrediction, "The recorded mark CPU of %s includes waiting for a CPU. "+
			"Predictions leave that out, and start from about %s.",
			p.Summary.Text(summary.MarkCPU), summary.MarkCPU.Format(p.Model.MarkCPU().Value))
	}
}

// calling is the first finding that declares a remedy, or nil.
func (p *Process) calling(remedy rules.Remedy) *rules.Finding {
	if i := slices.IndexFunc(p.Findings, func(f rules.Finding) bool { return f.Setting == remedy }); i >= 0 {
		return &p.Findings[i]
	}
	return nil
}

// recommend asks the model only where a setting is what the findings call for.
func (p *Process) recommend(asked model.Goal) {
	s, goal := p.Summary, cmp.Or(asked, model.GoalCPU)
	if f := p.calling(rules.Helps); asked == "" && f != nil && f.Leads {
		goal = model.GoalLatency
	}
	beside := p.calling(rules.OnRequest)
	if beside != nil &&
		(asked == model.GoalCPU || asked == model.GoalMemory || asked == "" && beside.Severity == rules.Info) {
		beside = nil
	}
	costly := p.Cost != nil && (p.Cost.Matters || p.Cost.Unsure && s.Has(summary.ProcessCPU))
	helps := p.calling(rules.Helps) != nil || goal == model.GoalLatency && p.calling(rules.ForLatency) != nil
	urgent := p.calling(rules.Urgent) != nil
	thin := p.excerpt() || !s.Has(summary.MarkCPU) && s.Get(summary.Cycles).Below(summary.TrendCycles)
	against, wary, rising := p.calling(rules.RuledOut), p.calling(rules.NotHigher), s.HeapTrend.Is(summary.Unsure)
	switch {
	case against != nil || wary != nil && !urgent:
		p.Notes.Add(OnAdvice, "%s", cmp.Or(against, wary).WhyNoSetting)
	case beside != nil && !urgent && costly:
		p.Notes.Add(OnAdvice, "%s For one that saves CPU, pass --goal cpu.", beside.WhyNoSetting)
	case beside != nil && !urgent:
		p.Notes.Add(OnAdvice, "%s", beside.WhyNoSetting)
	case asked == model.GoalLatency && rules.TailIsShort(s) && !urgent:
		p.Notes.Add(OnAdvice, "The requests' p99 is only %s, so a setting has little to gain.", s.Text(summary.P99))
	case rising && !urgent:
		p.Notes.Add(OnAdvice, "No setting is advised until a leak is ruled out.")
	case s.Get(summary.Cycles).AtMost(0) && s.Ended.ByKill():
		// There is nothing to model, and the finding says what to do.
	case !costly && !helps && !urgent && goal != model.GoalMemory:
		if asked == model.GoalCPU && p.Verdict != Healthy {
			p.Notes.Add(OnAdvice, "No setting is advised, since nothing shows that GC takes much CPU.")
		}
	case p.Model == nil:
		p.Notes.Add(OnAdvice, "A setting needs "+needsModel)
	case s.Governed:
		p.Notes.Add(OnAdvice, "The governor controls this process, so change its configuration, not GOGC.")
	case thin && !urgent:
		p.Notes.Add(OnAdvice, "There are too few collections to choose a setting.")
	default:
		// A SIGKILL without a reason, of any run, may have been for memory.
		killed := slices.ContainsFunc(s.Exits.All, func(e recording.Exit) bool { return e.Cause >= recording.Killed })
		p.advise(goal, wary == nil && !rising && !s.Ended.ByKill() && !killed)
	}
}

// advise takes the model's recommendation, and adds the caveats that only the findings
// and the whole summary show.
func (p *Process) advise(goal model.Goal, mayRaise bool) {
	advice := p.Model.Recommend(goal, mayRaise)
	p.Notes.AddAll(OnAdvice, advice.Notes)
	p.Notes.AddAll(OnReserve, advice.Reserves)
	if p.Recommendation = advice.Best; advice.Best == nil {
		return
	}
	p.Gain = p.gainOf(goal, *advice.Best)
	switch {
	case advice.Marginal:
		p.Notes.Add(OnAdvice, "The run is short, so a larger heap's page faults may cancel the saving "+
			"and add wall time. Measure first: gctriage tune")
	case goal == model.GoalCPU && marksAside(p.Summary) && advice.Best.MarkCPU.Value < p.Model.MarkCPU().Value:
		p.Notes.Add(OnAdvice, "GC ran on a spare processor, so the run may not get shorter. "+
			"gctriage tune measures that.")
	}
	if p.Summary.HeapTrend.InDoubt() {
		p.Notes.Add(OnAdvice, "The heap was still rising at the end. If that goes on, no setting will help.")
	}
	if low, high, varies := liveRange(p.Summary); varies && goal != model.GoalMemory {
		p.Notes.Add(OnReserve, "The live heap varies from %v to %v, and a fixed GOGC must fit the peak. "+
			"gctriage's governor package can adapt instead.", low, high)
	}
}

// Withhold takes back the recommendation, with its gain and its caveats, and says why there is none.
func (p *Process) Withhold(why string) {
	p.Recommendation, p.Gain = nil, nil
	p.Notes = slices.DeleteFunc(p.Notes, func(n Note) bool { return n.Topic == OnAdvice || n.Topic == OnReserve })
	p.Notes.Add(OnAdvice, "%s", why)
}

// marksAside reports whether a program worked from start to end without waiting
// for the collector. Fewer cycles then save it no time, and the page faults of a
// larger heap cost it some: 12% for a Markdown converter that saved 5% of its CPU.
func marksAside(s *summary.Summary) bool {
	const busy, spare, fewAssists = 0.8, 0.5, 0.25
	cores := quantity.Ratio(s.Get(summary.ProcessCPU), s.Get(summary.Duration))
	return s.Timeline.FromStart() && cores.AtLeast(busy) && s.Get(summary.Procs).AtLeast(cores.Value+spare) &&
		s.Get(summary.AssistShare).Below(fewAssists)
}

// A swing smaller than this costs too little memory to be worth a dependency.
const wideSwing, leastSwing = 3, 32 * units.MiB

// liveRange reports whether the live heap, which a model needs, swings widely
// once start-up is over.
func liveRange(s *summary.Summary) (low, high units.Bytes, varies bool) {
	last := s.Get(summary.LiveHeap).Value
	low, high = units.Bytes(last), units.Bytes(s.Get(summary.LivePeak).Or(last))
	if t := s.Timeline; t.Gives(gc.HasHeap) && len(t.Cycles) >= 2*summary.TrendCycles {
		later := t.Recent(len(t.Cycles) / 2)
		low = units.Bytes(later.Median(func(c *gc.Cycle) float64 { return float64(c.Live()) }))
	}
	return low, high, high >= wideSwing*low && high-low >= leastSwing
}
