package compare

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// An aspect is something that users pay for, with the figures that show it.
type aspect struct {
	name string
	// direct figures measure it. The indirect ones, best first, measure a part of it.
	direct, indirect, ofBenchmarks []summary.Key
	// record says how to get a direct figure.
	record string
}

const recordProcess = "record each side with gctriage analyze --save FILE, from a URL or from -- COMMAND."

var (
	cpu = &aspect{
		name:   "CPU",
		direct: []summary.Key{summary.ProcessCPU},
		indirect: []summary.Key{
			summary.MarkCPU, summary.UsedCPUShare, summary.ProfileMemoryShare, summary.CapacityShare,
		},
		ofBenchmarks: []summary.Key{summary.SecondsPerRequest},
		record:       recordProcess,
	}
	memory = &aspect{
		name:         "memory",
		direct:       []summary.Key{summary.PeakRSS},
		indirect:     []summary.Key{summary.HeapPeak, summary.LiveHeap},
		ofBenchmarks: []summary.Key{summary.BytesPerRequest, summary.AllocationsPerRequest},
		record:       recordProcess,
	}
	// Pauses are no measure of it: requests wait far longer in GC assists, and for other things.
	latency = &aspect{
		name:         "request latency",
		direct:       []summary.Key{summary.P99, summary.P50},
		ofBenchmarks: []summary.Key{summary.SecondsPerRequest},
		record: "record each side under load with gctriage analyze --save FILE URL, " +
			"which takes a trace from pprof.",
	}
	speed = &aspect{indirect: []summary.Key{summary.RequestRate, summary.Duration}}
	pause = &aspect{direct: []summary.Key{summary.PauseMax}}

	// aspects are in the order in which a headline names them.
	aspects = []*aspect{cpu, memory, latency, speed, pause}

	// goals gives what each one improves, and what usually pays for it.
	goals = map[model.Goal]struct{ aim, price *aspect }{
		model.GoalCPU: {cpu, memory}, model.GoalMemory: {memory, cpu}, model.GoalLatency: {latency, memory},
	}
)

// JudgeBy takes the verdict from one goal, with the other figures as its price.
func (c *Comparison) JudgeBy(goal model.Goal) {
	if c.Goal = &goal; goal == model.GoalCPU {
		c.explainCPU()
	}
	c.conclude()
}

// aim and price are nil without a goal.
func (c *Comparison) goal() (aim, price *aspect) {
	if c.Goal == nil {
		return nil, nil
	}
	return goals[*c.Goal].aim, goals[*c.Goal].price
}

// Sweeping and allocating cost about twice as much again as marking, and change with it.
const markingPart = 1.0 / 3

// explainCPU accepts a change in the process's CPU that is too small to stand by itself,
// where a confirmed change in marking accounts for it. Nor does one run's equal CPU disprove such a change.
func (c *Comparison) explainCPU() {
	whole, mark := c.shared(summary.ProcessCPU), c.shared(summary.MarkCPU)
	if whole == nil || mark == nil || whole.decided() || !mark.decided() || whole.Change == nil {
		return
	}
	if whole.Result == Same && !whole.tested() && c.matters(*mark) {
		whole.Result = Inconclusive
	}
	agrees := whole.leans() == mark.Result && factor(1, 1+whole.smallerChange()) >= times.repeated
	if agrees && c.onCPU()*mark.difference() >= markingPart*whole.difference() {
		whole.Result, whole.Suspect = mark.Result, false
		c.method = append(c.method, "The change in process CPU counts because the change in mark CPU explains it.")
		c.Notes = append(c.Notes, c.method[len(c.method)-1])
	}
}

// onCPU is the least share of mark CPU that was work in any run. The rest was waiting for a CPU.
func (c *Comparison) onCPU() float64 {
	least := 1.0
	for _, run := range slices.Concat(c.Before.Runs, c.After.Runs) {
		least = min(least, run.Summary.OnCPU())
	}
	return least
}

// shared is a row of the process that both sides have, or nil.
func (c *Comparison) shared(key summary.Key) *Row {
	for i, r := range c.Rows {
		if r.Benchmark == "" && r.Key == key && r.Before != nil && r.After != nil {
			return &c.Rows[i]
		}
	}
	return nil
}

// leads are the rows that speak for an aspect. There is none where it was not measured.
func (c *Comparison) leads(a *aspect) (rows []Row) {
	for _, r := range c.Rows {
		if r.Benchmark != "" && slices.Contains(a.ofBenchmarks, r.Key) && r.Before != nil && r.After != nil {
			rows = append(rows, r)
		}
	}
	direct, indirect := c.allShared(a.direct), c.allShared(a.indirect)
	if len(direct) > 1 {
		return append(rows, direct...)
	}
	known := slices.Concat(direct, indirect)
	if known == nil {
		return rows
	}
	// A part may speak for the whole only where the whole is in doubt, and moved the same way.
	best := known[0]
	for _, part := range known[1:] {
		if best.heeded() == Inconclusive && part.decided() && part.Result == best.leans() && c.matters(part) {
			best = part
		}
	}
	return append(rows, best)
}

func (c *Comparison) allShared(keys []summary.Key) (rows []Row) {
	for _, key := range keys {
		if r := c.shared(key); r != nil {
			rows = append(rows, *r)
		}
	}
	return rows
}

// matters is false for a change in the collector's CPU that is lost in the CPU of the process.
func (c *Comparison) matters(part Row) bool {
	whole, mark := c.shared(summary.ProcessCPU), c.shared(summary.MarkCPU)
	if whole == nil || mark == nil || !slices.Contains(cpu.indirect, part.Key) {
		return true
	}
	before, _ := whole.printed()
	return c.onCPU()*mark.difference() >= (times.same-1)*before.value
}

// heeded is the row's result as far as a verdict may rely on it.
func (r Row) heeded() Result {
	// Equal totals of unequal recordings show nothing.
	unequal := r.Result == Same && r.perSecond != nil && factor(1, 1+*r.perSecond) > times.repeated
	if r.byChance || unequal {
		return Inconclusive
	}
	return r.Result
}

func (r Row) decided() bool { return r.heeded() == Better || r.heeded() == Worse }

// leans is the way that a row moved, confirmed or not. It is Same where it moved no one way.
func (r Row) leans() Result {
	before, after := r.printed()
	rose := after.value > before.value
	moreIsBetter := slices.ContainsFunc(measures, func(m measure) bool { return m.key == r.Key && m.moreIsBetter })
	switch {
	case r.byChance, before.value == after.value, r.perSecond != nil && *r.perSecond > 0 != rose:
		return Same
	case rose == moreIsBetter:
		return Better
	}
	return Worse
}

func (r Row) difference() float64 {
	before, after := r.printed()
	return math.Abs(after.value - before.value)
}

// smallerChange is that of a total or of its rate. The row must have a change.
func (r Row) smallerChange() float64 {
	if r.perSecond != nil && math.Abs(*r.perSecond) < math.Abs(*r.Change) {
		return *r.perSecond
	}
	return *r.Change
}

// having selects the rows on whose result a verdict may rely.
func having(result Result, rows []Row) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.heeded() != result })
}
