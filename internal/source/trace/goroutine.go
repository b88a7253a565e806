package trace

import (
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
)

// stackDepth is the most frames that the runtime records.
const stackDepth = 128

type goroutine struct {
	doing activity
	// inAssist holds while it waits for credit too, when it is not running.
	inAssist    bool
	assistStart time.Duration
	function    string              // where it began, once an assist has needed that
	group       *recording.Assisted // the one that has counted it
}

func (a *analysis) goroutine(id xtrace.GoID) *goroutine {
	g := a.goroutines[id]
	if g == nil {
		g = &goroutine{}
		a.goroutines[id] = g
	}
	return g
}

func (a *analysis) transition(t *xtrace.StateTransition) {
	from, to := t.Goroutine()
	id := t.Resource.Goroutine()
	// Each generation restates every goroutine's state: a worker that is still
	// running stays a worker.
	if from == to || from != xtrace.GoRunning && to != xtrace.GoRunning && to != xtrace.GoNotExist {
		return
	}
	g := a.goroutine(id)
	if g.inAssist && g.function == "" {
		g.function = entryFunction(t.Stack)
	}
	switch {
	case to == xtrace.GoNotExist:
		a.endAssist(g)
		a.turnTo(g, stopped)
		delete(a.goroutines, id)
	case to != xtrace.GoRunning:
		a.turnTo(g, stopped)
	case g.inAssist:
		a.turnTo(g, assisting)
	default:
		a.turnTo(g, mutating)
	}
}

// label follows a worker's start, and holds until it stops.
func (a *analysis) label(id xtrace.GoID, label string) {
	switch g := a.goroutine(id); {
	case g.doing == stopped:
	case label == "GC (dedicated)", label == "GC (fractional)":
		a.turnTo(g, marking)
	case label == "GC (idle)":
		a.turnTo(g, idleMarking)
	}
}

func (a *analysis) turnTo(g *goroutine, next activity) {
	previous := g.doing
	a.settle()
	a.doing[previous]--
	a.doing[next]++
	g.doing = next
	if previous > mutating || next > mutating {
		a.plot()
	}
}

func (a *analysis) beginAssist(g *goroutine, stack xtrace.Stack) {
	if g.inAssist {
		return
	}
	g.inAssist, g.assistStart = true, a.now
	if g.function == "" {
		g.function = entryFunction(stack)
	}
	if g.doing == mutating {
		a.turnTo(g, assisting)
	}
}

func (a *analysis) endAssist(g *goroutine) {
	if !g.inAssist {
		return
	}
	g.inAssist = false
	if g.doing == assisting {
		a.turnTo(g, mutating)
	}
	group := a.assisted[g.function]
	if group == nil {
		group = &recording.Assisted{Function: g.function}
		a.assisted[g.function] = group
	}
	if g.group != group {
		g.group = group
		group.Goroutines++
	}
	length := a.now - g.assistStart
	group.Assists++
	group.Total += length
	group.Longest = max(group.Longest, length)
}

// entryFunction is a stack's outermost function, or empty where that was cut off.
func entryFunction(stack xtrace.Stack) string {
	function, depth := "", 0
	for frame := range stack.Frames() {
		if frame.Func != "runtime.goexit" && frame.Func != "runtime.main" {
			function = frame.Func
		}
		depth++
	}
	if depth >= stackDepth {
		return ""
	}
	return function
}
