package summary

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
)

// A noter lists what is doubtful about a summary, once all of it is chosen.
type noter struct {
	*chooser
	s     *Summary
	notes []string
}

func notesOn(c *chooser, s *Summary) []string {
	n := &noter{chooser: c, s: s, notes: slices.Clone(c.Notes)}
	n.onUsage()
	n.onSystem()
	n.onLog()
	n.onStatedSetting()
	n.onScrapes()
	n.onTrace()
	n.onRequests()
	n.onCPUProfile()
	n.when(c.setting.doubt != "", "%s", c.setting.doubt)
	n.onHeapProfile()
	n.onGoroutines()
	n.onGoals()
	n.when(c.opts.windowed() && c.Log == nil,
		"An uptime for --since or --until selects cycles from a GC log. There is none here, so everything was used.")
	return n.notes
}

func (n *noter) add(format string, args ...any) { n.when(true, format, args...) }

func (n *noter) when(holds bool, format string, args ...any) {
	if holds {
		n.notes = append(n.notes, fmt.Sprintf(format, args...))
	}
}

func (n *noter) onUsage() {
	n.when(n.Usage != nil && n.cut(),
		"Peak RSS and contention are of the whole run. Process CPU cannot be cut to the window, and is left out.")
	n.when(n.came(Cycles, usage), "No collection ran: the program allocated little, or has the collector off.")
}

func (n *noter) onLog() {
	t := n.logged
	if t.Tick > 0 {
		n.add("The log's clock is too coarse for the collector, as on Windows: %s of %s show no pause. "+
			"Times are rough or unknown; counts and sizes are right. A CPU profile shows the cost.",
			units.Count(int64(countUnpaused(t.Cycles))), units.Plural(len(t.Cycles), "cycle"))
	}
	if busy := n.s.Busy; busy != nil {
		n.add("Three quarters of the cycles ran in a busy period of %s, so the averages are too low. "+
			"See it alone with --since %.0fs --until %.0fs.",
			units.Seconds(busy.ToSeconds-busy.FromSeconds), math.Floor(busy.FromSeconds), math.Ceil(busy.ToSeconds))
	}
	// On a wide machine a share that raises no alarm can still be much CPU.
	const muchCores, smallShare = 0.25, 0.02
	if cores := n.s.MarkCores(); n.came(MarkCPU, log) && cores.AtLeast(muchCores) {
		n.when(!n.get(CapacityShare).AtLeast(smallShare) && n.get(ProcessCPU) == nil,
			"Marking keeps %.2g cores busy. That is little of %s processors, but much if the process uses, "+
				"or is allowed, only a few. A CPU profile shows which.", cores.Value, n.s.Text(Procs))
	}
	missing := t.Span() - len(t.Cycles)
	n.when(missing > 0, "The log lacks %s of its %s. Totals are scaled up from the rest, "+
		"and the longest pause may be among the missing.", units.Count(int64(missing)), units.Plural(t.Span(), "cycle"))
}

func (n *noter) onStatedSetting() {
	const rounding = 0.01 // as between 1G and 954MiB
	for _, key := range []Key{GOGC, MemoryLimit} {
		if given, own := flags.offer(n.chooser, key), scrapes.offer(n.chooser, key); given != nil && own != nil {
			n.when(math.Abs(given.Value-own.Value) > rounding*math.Abs(own.Value),
				"The process itself reports %s=%s, so that is used instead "+
					"of %s.", key.Info().Label, n.s.Text(key), given.From)
		}
	}
	n.when(n.retuned(), "GOGC changed between the scrapes, so the program sets it itself. "+
		"The report shows the last value.")
}

func (n *noter) onScrapes() {
	if s := latest(n.Scrapes, func(s *recording.Scrape) bool { return s.PeakRSS != nil && s.Sys != nil }); s != nil {
		const largeExecutable = 64 * units.MiB
		n.when(*s.PeakRSS > *s.Sys+largeExecutable, "MaxRSS is %v, but Go has never had more than %v. "+
			"The rest is memory outside Go, or that of the program that launched this one. /metrics shows which.", *s.PeakRSS, *s.Sys)
	}
	n.onExporter()
	w := n.counters
	if w == nil {
		return
	}
	if n.counted() == nil {
		const alike = 0.05
		if logged, counted := n.get(Cycles), scrapes.offer(n.chooser, Cycles); logged != nil && counted != nil {
			n.when(!w.lifetime && math.Abs(counted.Value-logged.Value) > alike*counted.Value,
				"Totals are of the log, with its %s; %s ran between the scrapes. "+
					"For that window, leave the log out, or cut it with --since and --until.",
				units.Plural(int(logged.Value), "cycle"), units.Count(int64(counted.Value)))
		}
		return
	}
	if n.came(Requests, scrapes) {
		n.add("Requests are counted by the service's %s. If that is not all of its work, pass --requests.",
			n.get(Requests).From)
	}
	const cure = "Give the service's URL to get exact times."
	switch duration := n.get(Duration); {
	case w.lifetime && w.last.Refresh > 0:
		n.add("There is one fresh reading of the counters, so totals run from the start of the process. "+
			"OpenTelemetry repeats its figures for %s: read them for a minute or more to see how it runs now.",
			units.Seconds(w.last.Refresh.Seconds()))
	case w.lifetime:
		n.add("There is one reading of the counters, so totals run from the start of the process. " +
			"Two readings, some time apart, show how it runs now.")
	case duration == nil && w.last.From == recording.Printed:
		n.add("These MemStats have no times, so rates are unknown, and a rise cannot be told from start-up. " +
			"Fetch the log with timestamps.")
	case duration == nil:
		n.add("These scrapes have no timestamps, so rates are unknown. " + cure)
	case duration.High > 2*duration.Low && w.last.Refresh == 0:
		n.add("These scrapes have no timestamps, and may be %s to %s apart, so rates are not known yet. "+
			"Counts and sizes are right. "+cure, units.Seconds(duration.Low), units.Seconds(duration.High))
	}
	if cycle := w.last.LimiterCycle; cycle != nil && w.first.Cycles != nil && *cycle > *w.first.Cycles {
		n.add("The runtime's GC CPU limiter was on in cycle %d: collection had passed half of the CPU, "+
			"and the heap was allowed past its goal.", *cycle)
	}
}

// onExporter says what the last scrape's exporter leaves out, where nothing else gives it.
func (n *noter) onExporter() {
	if len(n.Scrapes) == 0 || n.Log != nil {
		return
	}
	s := &n.Scrapes[len(n.Scrapes)-1]
	r := s.Rounding
	most := max(r.HeapAlloc, r.Goal, r.Sys, r.HeapInUse, r.HeapIdle, r.HeapReleased, r.StackInUse)
	n.when(most > 0, "The sizes were printed rounded, and may be wrong by up to %v. MB is read as MiB.", most)
	n.when(s.Refresh > 0 && s.Held != nil && n.get(MarkCPU) == nil && s.GCCPU == nil,
		"OpenTelemetry gives the collector's cost only with "+
			"OTEL_GO_X_RUNTIME_METRICS_OPTIN=go.cpu.time,go.memory.gc.cycles, in recent releases.")
	n.when(s.Refresh > 0 && n.get(PeakRSS) == nil,
		"OpenTelemetry's runtime metrics have no RSS or process CPU. --pid adds them.")
}

func (n *noter) onTrace() {
	t := n.Trace
	if t == nil {
		return
	}
	n.when(n.window == OfTrace && t.Ended < fewCycles,
		"The trace holds %s in %s, too few to show how often the collector runs. Record for longer, or add /metrics.",
		units.Plural(t.Ended, "cycle"), units.Seconds(t.Duration.Seconds()))
	// Under a thousandth of the time, they are nobody's problem.
	if n.get(OtherPauseTotal).Above(max(t.Pauses.Total, t.Duration/1000).Seconds()) {
		worst := n.s.OtherPauses[0]
		n.add("In the trace, the world stopped longer for other reasons than for the collector: %s for %q, %s in all. "+
			"No GC setting changes those.", units.Plural(worst.Count, "time"), worst.Reason, units.Seconds(worst.Seconds))
	}
}

func (n *noter) onCPUProfile() {
	switch p := n.CPU; {
	case p == nil:
	case p.Total == 0:
		n.add("The CPU profile is empty: the process was idle. Take it under load.")
	case p.Listing != nil:
		share := func(part time.Duration) string { return units.Percent(part.Seconds() / p.Total.Seconds()) }
		if marking := p.Listing.Marking; marking.Least == 0 {
			n.add("No row of the CPU listing is the collector's marking. It may be left out, or no cycle ran.")
		} else if marking.Most > marking.Least {
			n.add("The rows of the CPU listing show that marking took at least %s, and at most %s.",
				share(marking.Least), share(marking.Most))
		}
		n.add("A listing of pprof leaves rows out. Give the CPU profile itself: the file that pprof read, " +
			"or curl -o cpu.pb.gz HOST/debug/pprof/profile.")
	case !enoughSamples(p):
		n.add("The CPU profile has only %s, so its shares are rough. Take it for longer, or under load.",
			units.Plural(int(p.Samples), "sample"))
	case n.betweenCycles():
		n.when(!n.s.Has(UsedCPUShare) && !n.get(Cycles).AtMost(0), "No collection ran in %s, so it cannot show what "+
			"the collector costs: cycles can be two minutes apart. Take a longer one, with "+
			"/debug/pprof/profile?seconds=150.", n.s.Describe(OfCPUProfile))
	default:
		n.when(p.Duration > 0 && quantity.Ratio(n.get(Duration), n.get(Cycles)).Above(p.Duration.Seconds()),
			"Cycles came further apart than the CPU profile is long, so its shares depend on whether it caught one.")
		const muchTracing = 0.05
		tracing := p.Tracing.Seconds() / p.Total.Seconds()
		n.when(tracing >= muchTracing, "An execution trace was running, and took %s of the CPU profile. "+
			"The other shares are that much too low.", units.Percent(tracing))
	}
}

// onHeapProfile says how far a profile lags. The runtime publishes samples only
// as cycles finish, so those since the last one or two are missing.
func (n *noter) onHeapProfile() {
	const (
		cause      = "A heap profile advances only as cycles finish"
		cure       = cause + ". Take it over a longer window, or fetch heap?gc=1, which forces a cycle."
		enough     = 10 * sites.FewSamples
		sameWindow = 0.8
	)
	a, allocated := n.profiled.Allocations, n.get(Allocated)
	switch expected := n.expectedInProfile(); {
	case a == nil:
	case a.Program == 0 && allocated.Above(0):
		n.add("The allocation profile is empty, although %s were allocated (from %s), so the sites are unknown. "+cure,
			n.s.Text(Allocated), allocated.From)
	case a.Program == 0:
		n.add("The allocation profile is empty, which does not mean that nothing was allocated. " + cure)
	case a.Stalled && a.SinceStart():
		n.add(cause + ", and this one barely changed in the window. " +
			"The sites count from the start of the process instead, and may be out of date.")
	case expected.Above(2 * sites.Sampled(a.All(), a.Rate).High):
		n.add("The allocation profile is out of date: it holds %v of the %v or more that were allocated (from "+
			"%s). "+cure,
			a.All(), units.Bytes(expected.Value), expected.From)
	case a.Program < enough*a.Rate:
		n.add("The allocation profile has only about %s, so the sites' shares are rough.",
			units.Plural(int(max(1, a.Program/a.Rate)), "sample"))
	case a.SinceStart() && n.s.Has(Duration) && !n.timeline.FromStart() && !allocated.AtLeast(sameWindow*float64(a.All())):
		n.add("The sites count from the start of the process. " +
			"For the window alone, give two heap profiles, or allocs?seconds=N.")
	}
	n.notes = append(n.notes, n.profiled.Notes...)
	if g := n.profiled.Growth; g != nil && !n.s.Has(LiveHeap) {
		n.when(n.s.HeapTrend.Is(Level), "The live heap rose little or not at all in the difference of heap profiles.")
		n.add("A difference of heap profiles does not show how large the heap is. Add /debug/pprof/heap.")
	}
	n.when(n.profiled.MissingFile != "", "None of the sites' files, such as %s, is under %s. "+
		"Give --src the root of the source that was built.", n.profiled.MissingFile, n.opts.SourceDir)
}

// expectedInProfile is the least that other sources saw allocated in the time
// that the allocation profile covers, or nil.
func (n *noter) expectedInProfile() *quantity.Quantity {
	a, allocated, duration := n.profiled.Allocations, n.get(Allocated), n.get(Duration)
	counted := latest(n.Scrapes, func(s *recording.Scrape) bool { return s.Allocated != nil })
	switch {
	case a == nil:
	case a.SinceStart() && counted != nil:
		return new(quantity.Exact(float64(*counted.Allocated), string(counted.From)))
	case !a.SinceStart() && allocated != nil && duration != nil && !n.came(Allocated, heapProfile):
		return new(quantity.Exact(allocated.Low*a.Length.Seconds()/duration.High, allocated.From))
	}
	return nil
}

func (n *noter) onGoals() {
	fit := n.setting.fit
	if fit == nil {
		return
	}
	n.when(fit.varies,
		"The heap goals follow no single setting: it changed while the process ran. The report shows the last one.")
	n.when(fit.eitherWay && n.came(GOGC, goals), "GOGC seems to be %s, but may be higher under a memory limit. "+
		"Pass --gogc and --memlimit.", n.s.Text(GOGC))
	if given := stated.offer(n.chooser, GOGC); given != nil && given.Value != fit.gogc.Value {
		n.add("GOGC seems to be %s, not the %s that %s gives. Predictions start from %[2]s.",
			GOGC.Format(fit.gogc.Value), n.s.Text(GOGC), given.From)
	}
	n.when(n.overridden(), "The program seems to set GOGC or the memory limit itself. "+
		"If so, the environment has no effect: change it in the code or its configuration.")
}
