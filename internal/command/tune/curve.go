package tune

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// A curve is the model's prediction at each step of GOGC that is safe. The
// model knows the collector; what a second of marking or a new page costs this
// program on this machine is fitted to the runs.
type curve struct {
	model   *model.Model
	now     model.Prediction
	options []*option // by rising GOGC
	// cpu is the pilot's. window is the share of the model's work that the
	// metrics cover, which leaves out a server's warm-up.
	cpu, window float64
	// The fitted weights of an option's mark and fault terms.
	markWeight, faultWeight float64
}

// An option is one point of the curve.
type option struct {
	model.Prediction
	// mark and fault are the change in marking, and the cost of touching more
	// memory, each as a share of the baseline's CPU.
	mark, fault float64
}

const (
	// The model's price of new memory is that of a virtual machine, which errs on
	// the safe side for advice that nobody measures.
	usualFaultWeight = 0.5
	// Sweeping, barriers and waking workers come and go with marking, so a
	// second of it usually stands for somewhat more.
	usualMarkWeight = 1.2
	// The doubts are how far the weights differ between programs. That of faults is
	// wide, since new pages cost one machine nothing and another four times the usual.
	markDoubt, faultDoubt = 0.6, 0.8
	// misfit is how far a true point may lie from the fitted curve.
	misfit = 0.03
)

// newCurve returns nil where the pilot allows no model.
func newCurve(pilot observation, budget units.Bytes) *curve {
	s := pilot.summary
	m := model.New(s)
	if m == nil {
		return nil
	}
	m = m.ForTrials()
	c := &curve{
		model: m, now: m.Predict(m.Setting()), cpu: pilot.values[CPU],
		window: 1, markWeight: usualMarkWeight, faultWeight: usualFaultWeight,
	}
	if all := s.Get(summary.Cycles); all.Above(0) && pilot.values[Cycles] > 0 {
		c.window = pilot.values[Cycles] / all.Value
	}
	for _, p := range m.SafeSettings(float64(budget)) {
		c.options = append(c.options, c.option(p))
	}
	return c
}

// effectiveGOGC counts off as higher than any step.
func effectiveGOGC(s gc.Setting) int {
	if s.GOGC == gc.Off {
		return 2 * gc.HighestStep
	}
	return max(s.GOGC, 1)
}

func (c *curve) option(p model.Prediction) *option {
	return &option{
		Prediction: p,
		mark:       (p.MarkCPU.Value - c.now.MarkCPU.Value) * c.window / c.cpu,
		fault:      (p.PeakRSS.Value - c.now.PeakRSS.Value) * model.FaultSeconds / c.cpu,
	}
}

// leastCPU keeps a prediction positive where the log overstates marking.
const leastCPU = 0.05

// cpuRatio is the predicted CPU time ÷ the baseline's.
func (c *curve) cpuRatio(o *option) float64 {
	return max(1+c.markWeight*o.mark+c.faultWeight*o.fault, leastCPU)
}

// A point is an option's measured CPU time, on any scale, with its relative variance.
type point struct {
	option        *option
	cpu, variance float64
}

// refit moves the weights towards the points, as far as their noise warrants:
// least squares, with the usual weights as a prior. It returns the baseline's
// CPU time on the points' scale, to which every point contributes.
func (c *curve) refit(points []point) (level float64) {
	level = points[0].cpu
	// The level and the two weights are solved in turn, until they have settled.
	for range 100 {
		var sum, weights float64
		for _, p := range points {
			w := 1 / (p.variance + misfit*misfit)
			sum, weights = sum+w*math.Log(p.cpu/c.cpuRatio(p.option)), weights+w
		}
		level = math.Exp(sum / weights)
		solve := func(weight *float64, term func(*option) float64, usual, doubt float64) {
			top, bottom := usual/(doubt*doubt), 1/(doubt*doubt)
			for _, p := range points {
				ratio, x := p.cpu/level, term(p.option)
				w := 1 / ((p.variance + misfit*misfit) * ratio * ratio)
				rest := 1 + c.markWeight*p.option.mark + c.faultWeight*p.option.fault - *weight*x
				top, bottom = top+w*x*(ratio-rest), bottom+w*x*x
			}
			*weight = max(top/bottom, 0)
		}
		solve(&c.markWeight, func(o *option) float64 { return o.mark }, usualMarkWeight, markDoubt)
		solve(&c.faultWeight, func(o *option) float64 { return o.fault }, usualFaultWeight, faultDoubt)
	}
	return level
}

// predicted gives an option's figures in the terms in which runs are measured.
func (c *curve) predicted(o *option, baselineCPU float64) map[Metric]quantity.Quantity {
	cycles := o.Cycles.Times(c.window)
	cycles.Value, cycles.Low, cycles.High = math.Round(cycles.Value), math.Floor(cycles.Low), math.Ceil(cycles.High)
	ratio := c.cpuRatio(o)
	doubt := math.Hypot(markDoubt*o.mark, faultDoubt*o.fault) + misfit
	cpu := quantity.Between(ratio, max(ratio-doubt, leastCPU), ratio+doubt, quantity.Predicted, o.Cycles.From)
	return map[Metric]quantity.Quantity{
		Cycles: cycles, MarkCPU: o.MarkCPU.Times(c.window), PeakRSS: o.PeakRSS, CPU: cpu.Times(baselineCPU),
	}
}

// alike reports whether two options would run so nearly the same that trying
// both is a waste.
func alike(a, b *option) bool {
	near := func(x, y, share float64) bool { return math.Abs(x-y) <= share*max(x, y) }
	return near(a.Cycles.Value, b.Cycles.Value, 0.15) && near(a.PeakRSS.Value, b.PeakRSS.Value, 0.08)
}

// largeStep is the factor in GOGC from which a change is rolled out in stages.
const largeStep = 4

// rollout doubles GOGC up to a setting, with its limit in place from the start.
func (c *curve) rollout(to gc.Setting) (stages []Stage) {
	from := effectiveGOGC(c.now.Setting)
	if to.GOGC < largeStep*from {
		return nil
	}
	const limitGoverns = 0.95
	last := c.model.Predict(to)
	for gogc := from; gogc < to.GOGC; {
		// A last step of less than half as much again is not worth a stage.
		if gogc *= 2; 3*gogc > 2*to.GOGC {
			gogc = to.GOGC
		}
		p := c.model.Predict(gc.Setting{GOGC: gogc, Limit: to.Limit})
		if gogc < to.GOGC && p.SustainedRSS.Value >= limitGoverns*last.SustainedRSS.Value {
			continue // the limit makes this stage the same as the last
		}
		stage := Stage{Setting: p.Setting, RSS: *p.SustainedRSS}
		if p.Cycles.Value > 0 && c.now.MarkCPU.Value > 0 {
			stage.Spacing, stage.MarkShare = new(c.now.Cycles.Value/p.Cycles.Value), new(p.MarkCPU.Value/c.now.MarkCPU.Value)
		}
		stages = append(stages, stage)
	}
	return stages
}
