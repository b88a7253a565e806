package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A feed is how the source has been speaking.
type feed struct {
	count int64
	last  time.Time
	// patience is the longest silence that is still normal for it.
	patience time.Duration
	// every is the time between readings; zero for a log.
	every time.Duration
	// problem is why nothing comes, where that is known.
	problem error
	ended   bool
}

const (
	leastPatience = 5 * time.Second
	// The runtime collects at least every two minutes, unless GOGC is off.
	mostPatience = 150 * time.Second
	// A silence is stale once it is this many of the source's usual intervals.
	missedIntervals = 4
)

// fail notes why the source gives nothing now.
func (w *Watcher) fail(problem error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.feed.problem = problem
}

// checkSilence updates the state, and returns the news of a change. The caller
// holds mu.
func (w *Watcher) checkSilence() []Event {
	before := w.state
	switch f := &w.feed; {
	case before == Finished:
	case f.ended:
		w.state = Ended
	case f.count == 0:
		w.state = Waiting
	case w.now().Sub(f.last) > f.patience:
		w.state = Stale
	default:
		w.state = Live
	}
	switch {
	case w.state == before:
	case w.state == Stale, w.state == Ended:
		return []Event{{Text: w.status()}}
	case before == Stale:
		return []Event{{Text: "Data is coming again."}}
	}
	return nil
}

// Status is one line on the watch: the newest process's verdict, while data comes.
func (w *Watcher) Status() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.state == Waiting && w.feed.count > 0 {
		return "Reading." // the first analysis is still to come
	}
	for _, p := range slices.Backward(w.processes) {
		if w.state == Live && p.result != nil {
			return fmt.Sprintf("%s so far. %s", strings.ToUpper(string(p.result.Verdict)), p.result.Headline)
		}
	}
	return w.status()
}

// status says in a sentence how the source is doing. The caller holds mu.
func (w *Watcher) status() string {
	f := &w.feed
	silence := units.Seconds(w.now().Sub(f.last).Round(time.Second).Seconds())
	switch {
	case w.state == Finished:
		return "The watch has ended. Its final report is in the terminal."
	case w.state == Ended && f.problem != nil:
		return fmt.Sprintf("The input stopped: %v. Ctrl-C prints the final report.", f.problem)
	case w.state == Ended:
		return "The input has ended. Ctrl-C prints the final report."
	case w.state == Stale && f.problem != nil:
		return fmt.Sprintf("The data is stale: nothing for %s (%v). Still trying.", silence, f.problem)
	case w.state == Stale && f.every > 0:
		return fmt.Sprintf("The data is stale: no answer for %s. Still trying.", silence)
	case w.state == Stale:
		return fmt.Sprintf("The data is stale: no GC line for %s. The process is idle, stuck or gone.", silence)
	case f.problem != nil:
		return fmt.Sprintf("The last attempt failed (%v). Still trying.", f.problem)
	case f.every > 0:
		return "Read every " + units.Seconds(f.every.Seconds()) + "."
	case w.state == Waiting:
		return "No GC line yet. The program must run with GODEBUG=gctrace=1, and collect."
	case w.now().Sub(f.last) >= 2*time.Second:
		return "The last collection was " + silence + " ago."
	}
	return "Each collection is shown when it ends."
}
