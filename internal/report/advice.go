package report

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

func (p *Process) predict(opts Options) {
	if p.Model == nil {
		if len(opts.WhatIfs) > 0 {
			p.Notes.Add(OnAnalysis, "No what-if can be predicted without cycles and a live heap: add a GC log, an execution trace or two scrapes of /metrics.")
		}
		return
	}
	if len(opts.WhatIfs) == 0 {
		p.Predictions = p.Model.Ladder()
	}
	for _, whatIf := range opts.WhatIfs {
		p.Predictions = append(p.Predictions, p.Model.Predict(whatIf.over(p.Model.Setting())))
	}
	if s := p.Summary; !s.Has(summary.GOGC) {
		p.Notes.Add(OnAnalysis, "No source shows GOGC, so predictions assume that the recording ran at 100. If it did not, pass --gogc.")
	}
	if s := p.Summary; p.Model.LeavesOutWaiting() {
		p.Notes.Add(OnAnalysis, "The recorded mark CPU of %s includes waiting for a CPU. Predictions leave that out, and start from about %s.",
			s.Text(summary.MarkCPU), summary.MarkCPU.Format(p.Model.MarkCPU().Value))
	}
	if s := p.Summary; p.Model.Predict(s.Setting()).Tight && !p.Found("limit-thrash") {
		p.Notes.Add(OnAnalysis, "The memory limit of %s is tight: within 1.5 times the live heap of %s. A little more live data could make the collector thrash.",
			s.Text(summary.MemoryLimit), s.Text(summary.LivePeak))
	}
}

// recommend asks the model only where a setting is what the findings call for.
func (p *Process) recommend(goal model.Goal) {
	s := p.Summary
	if goal == "" {
		goal = model.GoalCPU
	}
	costly := p.Cost != nil && (p.Cost.Matters || p.Cost.Unsure)
	slow := p.Found("assist-pressure") || goal == model.GoalLatency && p.Found("long-pause")
	endangered := p.Found("oom-risk") || p.Found("limit-thrash")
	switch {
	case !costly && !slow && !endangered && goal != model.GoalMemory:
		return
	case p.Model == nil:
		p.Notes.Add(OnAdvice, "A setting needs cycles and a live heap: add a GC log, an execution trace or two scrapes of /metrics.")
		return
	case s.Governed:
		p.Notes.Add(OnAdvice, "The governor steers this process, so change its configuration, not GOGC.")
		return
	case !endangered && (p.excerpt() || !s.Has(summary.MarkCPU) && s.Value(summary.Cycles) < summary.TrendCycles):
		p.Notes.Add(OnAdvice, "A setting should not rest on so few cycles. Record for longer.")
		return
	}
	advice := p.Model.Recommend(goal)
	p.Recommendation = advice.Best
	for _, note := range advice.Notes {
		p.Notes.Add(OnAdvice, "%s", note)
	}
	if advice.Best == nil {
		return
	}
	if advice.Best.Tight {
		for _, note := range advice.Best.Warnings {
			p.Notes.Add(OnAdvice, "%s", note)
		}
	}
	switch {
	case advice.Marginal:
		p.Notes.Add(OnAdvice, "In so short a run, the page faults of a larger heap may cancel the saving and add wall time. Measure first, with gctriage tune.")
	case goal == model.GoalCPU && marksAside(s) && advice.Best.MarkCPU.Value < p.Model.MarkCPU().Value:
		p.Notes.Add(OnAdvice, "Marking ran on a spare processor, so this may save CPU and yet not shorten the run. gctriage tune measures both.")
	}
	if low, high, varies := liveRange(s); varies && goal != model.GoalMemory {
		p.Notes.Add(OnAdvice,
			"The live heap varies from %v to %v, and a fixed GOGC must fit the peak. gctriage's governor package, in place of these variables, adapts as it moves.", low, high)
	}
}

// marksAside reports whether a program worked from start to end without waiting
// for the collector. Fewer cycles then save it no time, and the page faults of a
// larger heap cost it some: 12% for a Markdown converter that saved 5% of its CPU.
func marksAside(s *summary.Summary) bool {
	const busy, spare, fewAssists = 0.8, 0.5, 0.25
	if !s.Timeline.FromStart() || !s.Has(summary.ProcessCPU, summary.Duration, summary.Procs, summary.AssistShare) {
		return false
	}
	cores := s.Value(summary.ProcessCPU) / s.Value(summary.Duration)
	return cores >= busy && cores <= s.Value(summary.Procs)-spare && s.Value(summary.AssistShare) < fewAssists
}

// A swing smaller than this costs too little memory to be worth a dependency.
const wideSwing, leastSwing = 3, 32 * units.MiB

// liveRange reports whether the live heap swings widely once start-up is over.
func liveRange(s *summary.Summary) (low, high units.Bytes, varies bool) {
	low, high = units.Bytes(s.Value(summary.LiveHeap)), units.Bytes(s.Value(summary.LivePeak))
	if t := s.Timeline; t.Gives(gc.HasHeap) && len(t.Cycles) >= 2*summary.TrendCycles {
		later := t.Recent(len(t.Cycles) / 2)
		low = units.Bytes(later.Median(func(c *gc.Cycle) float64 { return float64(c.Live()) }))
	}
	return low, high, high >= wideSwing*low && high-low >= leastSwing
}
