package rules

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// causes end the sentence "The usual cause is", and say what to do.
var causes = map[sites.Role]string{
	sites.Sending: "a channel that nobody reads, often because its reader timed out. " +
		"Give it a buffer, or select on ctx.Done() beside the send.",
	sites.Locking: "a lock that is never released, or is held too long. " +
		"Look for a return without Unlock, or a holder that is itself stuck.",
	sites.Forever: "a nil channel or an empty select, which waits forever. Make the channel, or return.",
	sites.Ticking: "a loop on a ticker or timer that nothing ends. " +
		"Ticker.Stop does not end it: select on ctx.Done() too, and cancel that context.",
	sites.HTTPBody: "an HTTP response body that is never closed, which keeps its connection open. " +
		"Call resp.Body.Close() on every path, also after a bad status.",
	sites.HTTPConnection: "a new Transport for each request, which leaves an idle HTTP connection behind. " +
		"Share one http.Transport, and set its IdleConnTimeout.",
	sites.ContextWatch: "a context that is never cancelled. Call the cancel function of WithCancel or WithTimeout.",
	sites.SQLRows:      "sql.Rows that are never closed, and keep their connection. Defer rows.Close().",
	sites.SQLTx:        "an SQL transaction that is never ended, and keeps its connection. Defer tx.Rollback().",
	sites.SQLDatabase:  "an sql.DB that is opened for each use and never closed. Call sql.Open once, and share it.",
	sites.GRPCConnection: "a gRPC client connection that is never closed. " +
		"Share one ClientConn for each target, or Close it.",
	sites.GRPCStream: "a gRPC stream that is never ended. Cancel its context, or Recv until it fails.",
}

// stateCauses are for those whose role says little.
var stateCauses = map[string]string{
	"chan receive": "a channel that nobody sends on or closes. Close it when the work ends; " +
		"if it is ctx.Done(), cancel the context; if it is a ticker's, select on a context too.",
	"select": "a context that is never cancelled, or a ticker's loop that never ends. " +
		"Cancel the context, or Close what started them.",
	"sync.WaitGroup.Wait": "a WaitGroup that never reaches zero. Look for a missing Done, or a member that is stuck.",
	"IO wait":             "a connection that stays open. Close each when done, and set a deadline on it.",
}

// causeOf is that of the largest group that shows one.
func causeOf(groups []sites.GoroutineGroup) string {
	var byRole, byState string
	for _, g := range groups[:min(namedGroups, len(groups))] {
		byRole = cmp.Or(byRole, causes[g.Role])
		if g.State != nil && g.Role != sites.Supporting {
			byState = cmp.Or(byState, stateCauses[*g.State])
		}
	}
	return "The usual cause is " + cmp.Or(byRole, byState, "a channel that nobody reads or closes, "+
		"or a context that is never cancelled. Make sure that each one can end.")
}

// mayServeClients reports whether more clients would, with no mistake, mean more of such goroutines.
func mayServeClients(g *sites.GoroutineGroup) bool {
	return g.Role == sites.Waiting || g.Role == sites.OnNetwork || g.Role == sites.Ticking || g.Serving
}

const namedGroups = 3

func countWaiting(g *sites.GoroutineGroup) string {
	if g.Count == 1 {
		return "1 waits"
	}
	return units.Count(g.Count) + " wait"
}

// describeGroups is a sentence on the first few, each of which begins as count says.
func describeGroups(groups []sites.GoroutineGroup, count func(*sites.GoroutineGroup) string) string {
	at := func(p sites.Place) string {
		return fmt.Sprintf("%s at %s:%d", blame.ShortName(p.Function), path.Base(p.File), p.Line)
	}
	var parts []string
	for _, g := range groups[:min(namedGroups, len(groups))] {
		place, caller := g.Place, g.Caller
		// Every wait for the network is in the same function.
		if caller != nil && strings.HasPrefix(place.Function, "internal/poll.") {
			place, caller = *caller, nil
		}
		text := count(&g) + " in " + at(place)
		if g.State != nil {
			text += " (" + *g.State + ")"
		}
		if caller != nil {
			text += ", under " + at(*caller)
		}
		if g.LongestWaitSeconds != nil {
			text += ", for up to " + units.Seconds(*g.LongestWaitSeconds)
		}
		if g.GoStatement != nil {
			text += ", started by " + at(*g.GoStatement)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ". ") + "."
}
