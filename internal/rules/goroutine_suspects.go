package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

// One dump shows no growth, so the less its stacks say, the more goroutines must wait in one place.
const (
	// fewestStuck is for those that cannot wake, or have long waited where none should.
	fewestStuck = 50
	// fewestSuspect is above the usual pool of connections, and the requests in flight of most services.
	fewestSuspect = 100
	// fewestByNumber is above nearly every pool of workers or list of backends.
	fewestByNumber = 1000
	// A leak soon outnumbers the rest, though each leaked thing may have a few goroutines.
	// A controller's many idle watchers are spread over more places than that.
	leakShare = 0.25
	// A leak's goroutines began to wait at different times, and an idle pool's at one or two.
	fewestAges = 3
	// A shared pool has fewer idle connections than the server has clients.
	idlePerClient = 0.9
)

// A census is the goroutines of the last dump, counted by what may explain others.
type census struct {
	all   int64
	roles map[sites.Role]int64
	// handlers are at work for a server's clients, and connections wait for the network.
	handlers, connections int64
	// readers are the connections that may be those of a handler's client. A part of a dump may lack them.
	readers int64
	whole   bool
	// again says that there is an earlier dump, and steady that time has passed since with no rise.
	again, steady bool
}

func (in *input) census() *census {
	g := in.Goroutines
	c := &census{all: g.Totals[len(g.Totals)-1], roles: map[sites.Role]int64{}, again: len(g.Totals) > 1}
	c.steady = in.GoroutineTrend != nil && in.GoroutineTrend.Seconds >= 1 || c.again && in.Window == summary.OfScrapes
	c.whole = g.All != nil
	for _, group := range g.Groups {
		c.roles[group.Role] += group.Count
		switch {
		case group.Role == sites.OnNetwork:
			c.connections += group.Count
			if !group.OfConnection {
				c.readers += group.Count
			}
		case group.Serving && !blocked(group.Role):
			c.handlers += group.Count
		}
	}
	return c
}

func blocked(r sites.Role) bool {
	return r == sites.Sending || r == sites.Locking || r == sites.Forever
}

// clients counts each once: it has a goroutine of either kind, or one of both.
func (c *census) clients() int64 { return max(c.handlers, c.connections) }

func (c *census) beyondClients(n int64) bool { return n > summary.HelpersPerClient*c.clients() }

func (c *census) outnumbers(n int64) bool { return float64(n) >= leakShare*float64(c.all) }

// suspects are the groups of the last dump that look leaked, largest first.
func (in *input) suspects() []sites.GoroutineGroup {
	if in.Goroutines == nil {
		return nil
	}
	c := in.census()
	return slices.DeleteFunc(slices.Clone(in.Goroutines.Groups), func(g sites.GoroutineGroup) bool {
		return !c.suspect(&g)
	})
}

func (c *census) suspect(g *sites.GoroutineGroup) bool {
	n, long := g.Count, g.Waited(summary.LongWait)
	switch {
	case g.Role == sites.Forever:
		// An empty select is written on purpose, so a number that stays the same is meant too.
		return n >= fewestStuck && (!c.steady || !g.InEmptySelect())
	case blocked(g.Role) && long >= fewestStuck:
		return true
	case g.OfConnection && c.whole && (blocked(g.Role) || g.Role == sites.Waiting) && n-c.readers >= fewestSuspect:
		return true // handlers whose clients have left
	case c.steady && long < fewestStuck:
		return false
	}
	switch g.Role {
	case sites.Sending, sites.Locking:
		return n >= fewestSuspect && !isPool(g) && (c.beyondClients(n) || c.outnumbers(n))
	case sites.HTTPBody:
		return n-c.roles[sites.ReadingBody] >= fewestSuspect
	case sites.GRPCStream:
		return n-c.roles[sites.ReadingStream] >= fewestSuspect && c.beyondClients(n)
	case sites.HTTPConnection:
		idle := n - c.roles[sites.AwaitingReply]
		return idle >= fewestByNumber && float64(idle) >= idlePerClient*float64(c.clients())
	case sites.SQLRows, sites.SQLTx, sites.SQLDatabase:
		return n >= fewestSuspect && n > summary.HelpersPerClient*c.handlers
	case sites.ContextWatch:
		return n >= fewestSuspect && c.beyondClients(n)
	case sites.GRPCConnection:
		return n >= fewestByNumber
	case sites.Waiting, sites.Ticking:
		aged := long >= fewestSuspect && len(g.Waits) >= fewestAges && g.Start != recording.Together
		return !g.Serving && !isPool(g) && !startedAsPool(g) && c.beyondClients(n) && c.outnumbers(n) &&
			(n >= fewestByNumber && !c.again || aged)
	}
	return false
}

var (
	// A library's pool grows as work comes, so its goroutines do not begin together.
	poolName   = regexp.MustCompile(`(?i)pool|/ants[/.]|\)\.serverWorker$`)
	workerName = regexp.MustCompile(`(?i)worker|queue|consumer|executor`)
	// starterName is the functions that run once, or that are named as if they did.
	starterName = regexp.MustCompile(`^main\.main$|\.(init|New|new|Start|start|Run)[\w.]*$`)
)

// isPool goes by the names on the stack. Workers that many goroutines started may be a pool for each request.
func isPool(g *sites.GoroutineGroup) bool {
	named := func(name *regexp.Regexp) bool {
		return name.MatchString(g.Function) || g.Caller != nil && name.MatchString(g.Caller.Function)
	}
	return named(poolName) || g.Start != recording.Apart && named(workerName)
}

func startedAsPool(g *sites.GoroutineGroup) bool {
	return g.Start == recording.Together && starterName.MatchString(*g.CreatedBy)
}

func goroutinesSuspected(in *input) *Finding {
	groups := in.suspects()
	if len(groups) == 0 {
		return nil
	}
	if role := groups[0].Role; role == sites.HTTPBody || role == sites.HTTPConnection {
		for _, g := range in.Goroutines.Groups {
			if strings.HasSuffix(g.Function, "(*persistConn).writeLoop") { // each connection's other half
				groups = append(groups, g)
			}
		}
	}
	var count int64
	for _, g := range groups {
		count += g.Count
	}
	f := &Finding{
		Severity: Warning, Headline: "Goroutines may be leaking. One dump suggests it, but cannot prove it.",
		Message: describeGroups(groups, countWaiting),
		Evidence: in.evidence(summary.Goroutines, summary.Stacks).
			with("suspect_goroutines", float64(count), quantity.Measured, "goroutine profile"),
		Advice: causeOf(groups) + " " + in.settleGoroutines(),
	}
	if in.Has(summary.Goroutines) {
		f.Message = "It has " + in.Text(summary.Goroutines) + " goroutines. " + f.Message
	}
	if in.GoroutineTrend != nil {
		f.Headline = "Goroutines may be leaking: many are stuck, though no steady rise was seen."
	}
	return f
}

// settleGoroutines is the one command that tells a leak from a large number.
func (in *input) settleGoroutines() string {
	const command = "gctriage analyze --pid PID --duration 5m"
	if in.Ended != summary.NotSeen || in.Exits.Own != nil {
		return "To confirm it, watch the next run: " + command
	}
	return "To confirm it, see whether they rise: " + command
}

// noteOnGoroutines says why a large number was not called a leak.
func noteOnGoroutines(in *input) string {
	g := in.Goroutines
	switch {
	case g == nil:
		return ""
	case in.GoroutineTrend.InDoubt() && len(in.Piling) > 0:
		return "Goroutines rose by " + units.Count(int64(in.GoroutineTrend.Last-in.GoroutineTrend.First)) +
			", together with the server's open connections. If no more clients came, " +
			"idle connections are never closed: set IdleTimeout, or a read deadline."
	case g.Leaked != nil:
		return "The goroutineleak profile shows no leak. It cannot see goroutines that wait for the network " +
			"or a timer, nor those whose channel or lock is still reachable."
	case in.GoroutineTrend != nil || len(g.Groups) == 0 || g.Groups[0].Count < fewestSuspect ||
		g.Groups[0].Role == sites.Busy:
		return ""
	}
	c, unproved := in.census(), ""
	if c.all >= fewestByNumber {
		unproved = "Nothing proves that the " + units.Count(c.all) + " goroutines leak: they may be serving real clients. "
	}
	for _, group := range g.Groups {
		if _, known := causes[group.Role]; known && group.Count >= fewestSuspect && !mayServeClients(&group) {
			one := []sites.GoroutineGroup{group}
			return unproved + describeGroups(one, countWaiting) + " That may be a pool, or work in flight. " +
				"It is a leak only if their number rises. " + causeOf(one)
		}
	}
	if c.beyondClients(g.Groups[0].Count) {
		return describeGroups(g.Groups[:1], countWaiting) +
			" That may be a pool. One dump cannot show whether their number rises."
	}
	return "About " + units.Count(c.clients()) + " goroutines serve clients or wait for the network, " +
		"and the other large groups may be their helpers. That is not a leak, unless there are far fewer clients."
}
