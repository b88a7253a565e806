package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A clause says what changed: "it uses" "23% less CPU". The verb has its subject, unless that is a benchmark.
type clause struct{ benchmark, verb, object string }

// A wording is how a figure's change is put. Without a noun, both values are given.
type wording struct {
	verb, noun string
	// counted nouns are plurals, and the change of a size is an amount.
	counted, size bool
}

const itUses = "it uses"

var (
	wordings = map[summary.Key]wording{
		summary.ProcessCPU:      {verb: itUses, noun: "CPU"},
		summary.MarkCPU:         {verb: "GC uses", noun: "CPU"},
		summary.UsedCPUShare:    {verb: "GC's share of the CPU is"},
		summary.CapacityShare:   {verb: "GC's share of the CPU capacity is"},
		summary.PeakRSS:         {verb: itUses, noun: "memory", size: true},
		summary.HeapPeak:        {verb: itUses, noun: "heap memory", size: true},
		summary.LiveHeap:        {verb: itUses, noun: "live heap", size: true},
		summary.P99:             {verb: "request p99 is"},
		summary.P50:             {verb: "request p50 is"},
		summary.PauseMax:        {verb: "the longest pause is"},
		summary.Duration:        {verb: "it takes", noun: "time"},
		summary.RequestRate:     {verb: "it serves", noun: "requests a second", counted: true},
		summary.Cycles:          {verb: "GC runs", noun: "collections", counted: true},
		summary.Allocated:       {verb: "it allocates", noun: "bytes", counted: true},
		summary.BytesPerRequest: {verb: "a request allocates", noun: "bytes", counted: true},
	}
	benchmarkWordings = map[summary.Key]wording{
		summary.BytesPerRequest:       {verb: "allocates", noun: "bytes", counted: true},
		summary.AllocationsPerRequest: {verb: "makes", noun: "allocations", counted: true},
		summary.SecondsPerRequest:     {verb: "takes", noun: "time"},
	}
)

// clause words the row's change, with the figures that its table shows.
func (r Row) clause() clause {
	w := wordings[r.Key]
	if r.Benchmark != "" {
		w = benchmarkWordings[r.Key]
	}
	before, after := r.printed()
	ratio, known := r.ratio()
	if r.BeforePerRequest != nil && w.noun != "" {
		w.noun += " per request"
	} else if known && r.smallerChange() != *r.Change && w.noun != "" {
		ratio, w.noun = 1+*r.perSecond, w.noun+" per second"
	}
	less, much := "less", "much"
	if w.counted {
		less, much = "fewer", "many"
	}
	say := func(format string, args ...any) clause {
		return clause{r.Benchmark, w.verb, fmt.Sprintf(format, args...)}
	}
	switch {
	case w.noun != "" && (r.heeded() == Same || ratio == 1):
		return say("the same %s", w.noun)
	case w.noun == "" || !known || ratio == 0:
		if w.noun != "" || w.verb == "" {
			w.verb = strings.TrimSpace(strings.TrimPrefix(r.Label(), r.Benchmark)) + " is"
		}
		return say("%s instead of %s", after.text, before.text)
	case w.size && ratio > 1:
		return say("%v more %s", units.Bytes(r.difference()), w.noun)
	case w.size:
		return say("%v less %s", units.Bytes(r.difference()), w.noun)
	case ratio >= 2:
		return say("%s times as %s %s", units.Number(ratio), much, w.noun)
	case ratio > 1:
		return say("%s more %s", percentOff(ratio), w.noun)
	case ratio < nearlyNothing:
		return say("over 99%% %s %s", less, w.noun)
	}
	return say("%s %s %s", percentOff(ratio), less, w.noun)
}

// after is the clause without the words that it shares with the one before it.
func (c clause) after(previous clause) string {
	switch {
	case c.benchmark != previous.benchmark:
		return strings.TrimSpace(c.benchmark + " " + c.verb + " " + c.object)
	case c.verb == previous.verb:
		return c.object
	}
	return c.verb + " " + c.object
}

// sentence joins what was gained with what was lost. Either may be empty, but not both.
func sentence(gains, losses []clause, asPrice bool) string {
	var text string
	var previous clause
	for i, c := range slices.Concat(gains, losses) {
		switch {
		case i == 0:
		case i != len(gains):
			text += " and "
		case asPrice && c.verb == itUses:
			text, previous = text+", for ", c
		default:
			text += ", but "
		}
		text, previous = text+c.after(previous), c
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// namedChanges bounds the gains of a headline, and its losses.
const namedChanges = 2

// changes has the row that moved most with this result, of each aspect that has one. The goal's is first.
func (c *Comparison) changes(result Result) (rows []Row) {
	aim, price := c.goal()
	for _, a := range append([]*aspect{aim, price}, aspects...) {
		if a == nil {
			continue
		}
		if moved := having(result, c.leads(a)); len(moved) > 0 {
			row := largest(moved)
			if !slices.ContainsFunc(rows, row.is) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func (r Row) is(other Row) bool { return r.Name == other.Name && r.Key == other.Key }

// largest is the benchmark that changed most. Rows of a process are best first already.
func largest(rows []Row) Row {
	if rows[0].Benchmark == "" {
		return rows[0]
	}
	return slices.MaxFunc(rows, func(a, b Row) int { return cmp.Compare(a.size(), b.size()) })
}

// size is the factor by which a row that both sides have changed.
func (r Row) size() float64 {
	before, after := r.printed()
	return factor(before.value, after.value)
}

// named are the rows with a result that the headline gives.
func (c *Comparison) named(result Result) []Row {
	rows := c.changes(result)
	if aim, _ := c.goal(); aim != nil && result == Better {
		// Other gains must not pass for the goal's.
		rows = slices.DeleteFunc(rows, func(r Row) bool { return !slices.ContainsFunc(c.leads(aim), r.is) })
	} else if rest := having(result, c.Rows); aim == nil && len(rows) == 0 && len(rest) > 0 {
		rows = []Row{rest[max(0, slices.IndexFunc(rest, func(r Row) bool { return wordings[r.Key].verb != "" }))]}
	}
	return rows[:min(namedChanges, len(rows))]
}

func clauses(rows []Row) (all []clause) {
	for _, r := range rows {
		all = append(all, r.clause())
	}
	return all
}

// describeTrade says in figures what was gained and what was paid. It needs the verdict of the figures.
func (c *Comparison) describeTrade() (sentences []string) {
	aim, price := c.goal()
	gains, losses := clauses(c.named(Better)), clauses(c.named(Worse))
	if c.leakGone() {
		sentences = append(sentences, "The leak is gone.")
	}
	if len(gains) > 0 {
		losses = append(losses, c.possiblePrices()...)
	} else if reached := c.Verdict == Better; aim != nil && !reached && len(having(Worse, c.judged())) == 0 {
		sentences = append(sentences, c.describeMiss(aim))
	}
	switch {
	case len(gains)+len(losses) > 0:
		sentences = append(sentences, sentence(gains, losses, aim != nil))
	case len(sentences) > 0:
	case c.Verdict == Same:
		sentences = append(sentences, "No figure changed enough to matter.")
	case c.sameAllocation():
		sentences = append(sentences, "Allocation is the same, and no change in time is confirmed.")
	default:
		sentences = append(sentences, "No change is confirmed.")
	}
	better, worse := len(c.With(Better)), len(c.With(Worse))
	if !c.OfProcesses() && len(c.Rows) > mostRows && better+worse > len(gains)+len(losses) {
		sentences = append(sentences, fmt.Sprintf("Of %s, %d got better and %d worse.",
			units.Plural(len(c.Rows), "figure"), better, worse))
	}
	if aim != nil && c.Verdict == Better && len(c.leads(price)) == 0 {
		sentences = append(sentences, fmt.Sprintf("Its price in %s is not known.", price.name))
	}
	return sentences
}

// possible are the rises in a process's CPU and memory that are not confirmed. A gain needs proof, but
// a price must be told even where it is in doubt.
func (c *Comparison) possible() (rows []Row) {
	for _, r := range having(Inconclusive, slices.Concat(c.leads(cpu), c.leads(memory))) {
		slight := r.size() < times.repeated || wordings[r.Key].size && r.difference() < sizes.floor
		if r.Benchmark == "" && r.leans() == Worse && !slight {
			rows = append(rows, r)
		}
	}
	return rows
}

func (c *Comparison) possiblePrices() []clause {
	prices := clauses(c.possible())
	for i := range prices {
		prices[i].object = "perhaps " + prices[i].object
	}
	return prices
}

// describeMiss is for a goal that is neither better nor worse.
func (c *Comparison) describeMiss(aim *aspect) string {
	rows := c.leads(aim)
	unsure := having(Inconclusive, rows)
	switch {
	case len(rows) == 0:
		return fmt.Sprintf("These sources do not measure %s on both sides.", aim.name)
	case len(unsure) == 0:
		return fmt.Sprintf("There is no change in %s.", aim.name)
	case largest(unsure).leans() == Same:
		return fmt.Sprintf("These runs cannot show a change in %s.", aim.name)
	}
	return "In these runs " + largest(unsure).clause().after(clause{}) + ", but that may be chance."
}

// sameAllocation reports whether every benchmark's counts are known, and unchanged.
func (c *Comparison) sameAllocation() bool {
	return !c.OfProcesses() && len(having(Same, c.leads(memory))) == len(memory.ofBenchmarks)*c.Benchmarks
}

// suspect is a row that looks far worse, is not confirmed, and is not in the headline; or nil.
func (c *Comparison) suspect() *Row {
	aim, _ := c.goal()
	var told []Row
	if len(c.named(Better)) > 0 {
		told = c.possible()
	} else if aim != nil {
		told = c.leads(aim)
	}
	for _, r := range c.Rows {
		// A log's length is no time taken, and its own percentage is too coarse to double.
		telling := !r.byChance && r.Key != summary.Duration && r.Key != summary.LifetimeShare
		if r.Suspect && telling && !slices.ContainsFunc(told, r.is) {
			return &r
		}
	}
	return nil
}
