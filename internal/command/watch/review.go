package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// This file tells each process's triggers what the Watcher has seen. Its callers hold mu.

// budget is 0 where none is known.
func (w *Watcher) budget(p *process) units.Bytes {
	if p.result == nil {
		return w.Options.Memory
	}
	return units.Bytes(p.result.Summary.Get(summary.MemoryBudget).Or(0))
}

// reviewReading does not wait for the next analysis, since memory can go in a second.
func (w *Watcher) reviewReading(p *process, s *recording.Scrape) {
	if w.Captures == nil {
		return
	}
	if s.System != nil && s.System.End != nil {
		w.end(p, "The process has ended.")
		return
	}
	p.triggers.SeeCounters(s)
	// A process that is read in two ways is measured in one.
	best := s.From == recording.Process || p.triggers.Latest()[recording.Process] == nil
	if what, used := memoryOf(s); what != "" && best {
		p.triggers.SeeMemory(trigger.Memory{At: s.Taken, What: what, Used: used, Budget: w.budget(p)})
	}
	w.wakeCaptures(p)
}

// reviewCaptures follows each analysis, and returns the news of captures.
func (w *Watcher) reviewCaptures() []Event {
	if w.Captures == nil {
		return nil
	}
	for _, p := range w.processes {
		if p.result == nil || p.ended {
			continue
		}
		w.reviewCycles(p)
		// A capture after that of its silence would have nothing new, and would read as a sign of life.
		if p.captured != p.heard {
			seeFindings(p.triggers, w.now(), p.result.Findings)
		}
		w.reviewSilence(p)
		if w.feed.ended {
			w.end(p, "The log has ended, and the process may have too.")
		}
		w.wakeCaptures(p)
		if !w.captures.introduced {
			w.captures.introduced = true
			w.captures.news = append(w.captures.news, Event{Text: w.introduction(p)})
		}
	}
	news := w.captures.news
	w.captures.news = nil
	return news
}

func (w *Watcher) reviewCycles(p *process) {
	next, _ := slices.BinarySearchFunc(p.cycles, p.reviewed+1, func(c gc.Cycle, n uint32) int {
		return cmp.Compare(c.Number, n)
	})
	if next == len(p.cycles) {
		return
	}
	last := &p.cycles[len(p.cycles)-1]
	if p.reviewed = last.Number; next > 0 {
		p.triggers.SeeCycles(w.now(), &p.cycles[next-1], p.cycles[next:])
	}
	if last.Gives(gc.HasHeap) {
		used := last.HeapEnd + last.Stacks
		p.triggers.SeeMemory(trigger.Memory{At: w.now(), What: "The heap", Used: used, Budget: w.budget(p)})
	}
}

// reviewSilence is all that shows the death of a process that nothing restarts.
func (w *Watcher) reviewSilence(p *process) {
	patience, what := w.feed.patience, "The process has not answered"
	if len(p.cycles) > 0 {
		// A healthy process that falls idle is silent too, until the runtime's timer is due.
		if patience, what = mostPatience, "No GC line has come"; p.triggers.Saw(trigger.NearBudget) ||
			w.captures.finishing && p.triggers.SawAny() {
			patience = patienceAfter(p.cycles)
		}
	}
	length := w.now().Sub(p.heardAt)
	lastTry := w.captures.finishing && w.feed.problem != nil
	if p.captured == p.heard || length <= patience && !lastTry {
		return
	}
	if w.captures.finishing { // there is no later chance
		p.triggers.Forget(trigger.Silence)
	}
	p.triggers.See(w.now(), trigger.Silence, 1, recording.Reason{
		Trigger: recording.OnSilence,
		Message: fmt.Sprintf("%s for %s.", what, units.Seconds(length.Round(time.Second).Seconds())),
	})
}

// end queues the last capture of a process, while all that was kept of it is still there.
func (w *Watcher) end(p *process, message string) {
	if w.Captures == nil || p.ended {
		return
	}
	p.ended = true
	// One that was never analysed ran long ago in an old log, or is one of many behind a load balancer.
	byID := w.service != nil && w.service.target != nil && p.id == 1
	if p.result == nil && !byID || p.captured == p.heard {
		return
	}
	p.triggers.See(w.now(), trigger.Death, 1, recording.Reason{Trigger: recording.OnEnd, Message: message})
	w.captures.last = append(w.captures.last, w.prepare(p))
	w.wakeCaptures(p)
}

// introduction says what cannot be watched for, so that no capture is not taken for no trouble.
func (w *Watcher) introduction(p *process) string {
	var scheduling, locks bool
	for _, s := range p.triggers.Latest() {
		scheduling = scheduling || s.SchedulingBuckets != nil || s.System != nil && s.System.Waiting != nil
		locks = locks || s.LockWait != nil
	}
	var unseen []string
	if w.budget(p) == 0 {
		unseen = append(unseen, "memory near the budget (pass --memory)")
	}
	if !scheduling {
		unseen = append(unseen, "scheduling latency")
	}
	if !locks {
		unseen = append(unseen, "lock waits")
	}
	text := fmt.Sprintf("Captures go to %s.", w.Captures.Path)
	if unseen != nil {
		text += fmt.Sprintf(" With this source, none is taken for %s.", units.Either(unseen))
	}
	return text
}
