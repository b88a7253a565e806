package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// causes say what usually leaves goroutines in a role, and what to do.
var causes = map[sites.Role]string{
	sites.Sending: "Nobody reads the channel that they send on, as when its reader has timed out. " +
		"Give it a buffer, or select on ctx.Done() beside the send.",
	sites.Locking: "They wait for a lock that is never released, or is held too long. " +
		"Look for a return without Unlock, or a holder that is itself stuck.",
	sites.Forever: "They wait on a nil channel or in an empty select, which never ends. Make the channel, or return.",
	sites.Ticking: "Each looks like a loop on a ticker or timer that nothing ends. " +
		"Ticker.Stop does not end it: select on ctx.Done() too, and cancel that context.",
	sites.HTTPBody: "Each is an HTTP client's connection, whose response body was never closed. " +
		"Call resp.Body.Close() on every path, also after a bad status.",
	sites.HTTPConnection: "Each is an HTTP client's idle connection, as a new Transport for each request leaves behind. " +
		"Share one http.Transport, and set its IdleConnTimeout.",
	sites.ContextWatch: "Each watches a context that was never cancelled. Call the cancel function of WithCancel or WithTimeout.",
	sites.SQLRows:      "Each holds sql.Rows that were never closed, and their connection. Defer rows.Close().",
	sites.SQLTx:        "Each holds an SQL transaction that was never ended, and its connection. Defer tx.Rollback().",
	sites.SQLDatabase:  "Each belongs to an sql.DB that was never closed. Call sql.Open once, and share the result.",
	sites.GRPCConnection: "They belong to gRPC client connections that were never closed. " +
		"Share one ClientConn for each target, or Close it.",
	sites.GRPCStream: "Each belongs to a gRPC stream that was never ended. Cancel its context, or Recv until it fails.",
	sites.OnNetwork:  "They wait on connections that stay open. Close each when done, and set a deadline on it.",
}

// stateCauses are for those whose role says no more than that they wait.
var stateCauses = map[string]string{
	"chan receive": "Nobody sends on their channel, or closes it. Close it when the work ends; " +
		"if it is ctx.Done(), cancel the context; if it is a ticker's, select on a context too.",
	"select": "Nothing in their select ever ends them: usually a context that is never cancelled, " +
		"or a ticker's loop with no way out. Cancel the context, or Close what started them.",
	"sync.WaitGroup.Wait": "Their WaitGroup never reaches zero. Look for a missing Done, or a member that is stuck.",
}

// causeOf is that of the largest group that shows one. A server's connection is only the other end of something.
func causeOf(groups []sites.GoroutineGroup) string {
	for _, last := range []bool{false, true} {
		for _, g := range groups[:min(namedGroups, len(groups))] {
			if cause := causes[g.Role]; cause != "" && last == (g.Role == sites.OnNetwork) {
				return cause
			}
			if g.Role == sites.Waiting && g.State != nil && stateCauses[*g.State] != "" {
				return stateCauses[*g.State]
			}
		}
	}
	return "Give them a way out: cancel their context, close their channel, or set a deadline."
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
	return strings.Join(parts, "; ") + "."
}
