// Package latency says how long a trace's requests took, and what the slowest spent their
// time on. It names the user's lines, and judges nothing.
package latency

import (
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

const from = "trace"

// Latency is what one trace shows. Its JSON is promised to users' scripts.
type Latency struct {
	// Requests is nil where none were found, which does not mean that there were none.
	Requests *quantity.Quantity `json:"requests"`
	// Timing is from the start of each handler.
	Timing
	// WithQueue is from when the process woke for each request; nil without requests.
	WithQueue *Timing  `json:"with_queue"`
	Servers   []string `json:"servers"`
	// Groups are given where the requests leave out most of the process's work.
	Groups []Group `json:"groups"`

	// Length is the trace's.
	Length time.Duration `json:"-"`
	// Stuck is the requests that had long been waiting at the end; nil without any, or with too few to matter.
	Stuck *Stuck `json:"-"`
	// Throttled is the least share of CPU periods that were throttled; nil where nothing shows a quota.
	Throttled *quantity.Quantity `json:"-"`
	// Collecting is the collector's share of the time that goroutines ran.
	Collecting float64 `json:"-"`
	// ClosedLoop says that clients send a request as soon as their last is answered.
	ClosedLoop bool `json:"-"`
	// LongPolls, Streams and Tasks count what was left out.
	LongPolls, Streams, Tasks int `json:"-"`
	// PollsAt is the line at which the long polls mostly waited. It may be nil.
	PollsAt *string `json:"-"`
}

// A Timing is the requests' lengths. Its quantities are nil without requests.
type Timing struct {
	P50 *quantity.Quantity `json:"p50_seconds"`
	P99 *quantity.Quantity `json:"p99_seconds"`
	// P99WithoutGC is nil too where the prediction is known to fail.
	P99WithoutGC *quantity.Quantity `json:"p99_without_gc_seconds"`
	// Tail splits the time of the Slow slowest, largest first.
	Tail []Row `json:"tail"`
	Slow int   `json:"slow_requests"`
	// Agreeing is the share of those whose own main cause leads to the same verdict as that of all.
	Agreeing float64 `json:"-"`
	// Bars have all the requests, by rising length.
	Bars    []Bar     `json:"-"`
	Slowest []Request `json:"-"`
}

// A Bar is requests of about one length.
type Bar struct {
	Seconds float64
	Count   int
	Shares  map[Cause]float64
}

// A Request is one of the slowest, on the trace's clock.
type Request struct {
	Start, Length time.Duration
	Steps         []Step
	// Marking is when the collector marked meanwhile, counted from Start.
	Marking []recording.Span
}

// A Step is a stretch of a request.
type Step struct {
	Length time.Duration
	Cause  Cause
	Where  string // may be empty
}

// Stuck are requests that had not ended.
type Stuck struct {
	Count   int
	Longest time.Duration
	Row
}

// Measure is nil for a trace that cannot show requests. throttled is the system's own count
// of the share of throttled periods, if there is one. modules are as for blame.NewOwner.
func Measure(t *recording.Trace, throttled *quantity.Quantity, modules ...string) *Latency {
	if t == nil || t.Requests == nil {
		return nil
	}
	r := t.Requests
	l := &Latency{
		Timing: Timing{Tail: []Row{}}, Servers: append([]string{}, r.Servers...), Groups: []Group{}, Length: t.Duration,
		Throttled: throttledShare(r.Thaws, t.Duration), LongPolls: r.LongPolls, Streams: r.Streams, Tasks: r.Tasks,
		Collecting: r.Collecting.Seconds() / max(r.Running, 1).Seconds(),
	}
	if throttled.AtMost(0) {
		l.Throttled = nil
	}
	samples := make([]recording.HeapSample, len(r.Stacks))
	for i, stack := range r.Stacks {
		samples[i].Stack = stack
	}
	s := &splitter{
		stacks: r.Stacks, marking: t.Marking, owner: blame.NewOwner(samples, modules...),
		throttled: l.Throttled != nil || throttled.AtLeast(leastThrottled),
	}
	if n := count(r.Handler.Lengths); n > 0 {
		l.Requests, l.ClosedLoop = new(quantity.Exact(float64(n), from)), 2*r.BackToBack > n
		l.Timing, l.WithQueue = s.timing(r.Handler), new(s.timing(r.Whole))
	}
	if l.Requests == nil || float64(r.Serving) < leastServing*float64(r.Running-r.Collecting) {
		l.Groups = s.groups(r.Groups)
	}
	l.PollsAt, l.Stuck = mostOf(r.PollWaits, s.where), s.stuck(r.Unfinished, count(r.Handler.Lengths))
	return l
}

// stuck gives the unfinished requests of the main cause. One at a lock is a fault, but a few slow
// calls are usual: those count only where they would have been the tail.
func (s *splitter) stuck(unfinished []recording.Request, finished int) *Stuck {
	if len(unfinished) < tailOf(finished) {
		unfinished = slices.DeleteFunc(slices.Clone(unfinished), func(r recording.Request) bool {
			return r.Stretches[0].Use != recording.Lock
		})
	}
	if len(unfinished) == 0 {
		return nil
	}
	stuck := &Stuck{Row: s.rows(stretchesOf(unfinished))[0]}
	for _, request := range unfinished {
		if s.cause(request.Stretches[0].Use) == stuck.Cause {
			stuck.Count, stuck.Longest = stuck.Count+1, max(stuck.Longest, request.Length)
		}
	}
	return stuck
}

// Accepting, reading and answering are outside a request. Around a handler that does
// almost nothing, they take up to nine tenths of a server's time.
const leastServing = 0.05

// HidesP99 reports whether the true p99 is among the stuck requests, and so above that of the rest.
func (l *Latency) HidesP99() bool {
	return l.Stuck != nil && l.Requests.AtMost(float64(l.Stuck.Count)/tailShare) &&
		l.P99.Below(l.Stuck.Longest.Seconds()/2)
}

// Withhold takes the predictions back.
func (l *Latency) Withhold() {
	if l.P99WithoutGC = nil; l.WithQueue != nil {
		l.WithQueue.P99WithoutGC = nil
	}
}

const (
	// The tail is the slowest hundredth, but enough that no one request decides.
	tailShare, leastTail = 0.01, 5
	shownSlowest         = 8
	// Under load, predictions erred by under a fifth of the earlier p99, nearly always too low.
	predictionError = 0.25
)

func tailOf(requests int) int { return max(leastTail, int(math.Ceil(tailShare*float64(requests)))) }

func (s *splitter) timing(t recording.Timing) Timing {
	tail := t.Slowest[:min(len(t.Slowest), tailOf(count(t.Lengths)))]
	p99, without := percentile(t.Lengths, 0.99), percentile(t.WithoutGC, 0.99)
	without, doubt := min(without, p99), predictionError*p99
	predicted := quantity.Between(without, max(0, without-doubt), min(p99, without+doubt), quantity.Predicted, from)
	timing := Timing{
		P50: new(quantity.Exact(percentile(t.Lengths, 0.5), from)), P99: new(quantity.Exact(p99, from)),
		P99WithoutGC: &predicted, Tail: s.rows(stretchesOf(tail)), Slow: len(tail),
	}
	for _, request := range tail {
		if own := s.rows(request.Stretches); len(own) > 0 && s.agrees(own[0].Cause, timing.Tail) {
			timing.Agreeing += 1 / float64(len(tail))
		}
	}
	for _, b := range t.Lengths {
		timing.Bars = append(timing.Bars, Bar{meanSeconds(b), b.Count, s.shares(&b.Spent)})
	}
	for _, request := range t.Slowest[:min(len(t.Slowest), shownSlowest)] {
		timing.Slowest = append(timing.Slowest,
			Request{request.Start, request.Length, s.steps(request.Stretches), s.markingIn(request)})
	}
	return timing
}

// agrees allows for two causes at once, neither the collector. Under a quota, all ways of wanting a CPU are one.
func (s *splitter) agrees(own Cause, tail []Row) bool {
	wantsCPU := func(c Cause) bool { return c == Throttled || c == Scheduler || c == GC }
	main := tail[0].Cause
	return own == main || own != GC && main != GC && own == tail[1].Cause ||
		s.throttled && wantsCPU(own) && wantsCPU(main)
}

func stretchesOf(requests []recording.Request) (all []recording.Stretch) {
	for _, r := range requests {
		all = append(all, r.Stretches...)
	}
	return all
}

func count(buckets []recording.LengthBucket) (n int) {
	for _, b := range buckets {
		n += b.Count
	}
	return n
}

// percentile goes by nearest rank, in seconds. There must be a request.
func percentile(buckets []recording.LengthBucket, share float64) float64 {
	rank, i := int(math.Ceil(share*float64(count(buckets)))), 0
	for ; rank > buckets[i].Count; i++ {
		rank -= buckets[i].Count
	}
	return meanSeconds(buckets[i])
}

func meanSeconds(b recording.LengthBucket) float64 {
	return b.Spent.Total().Seconds() / float64(b.Count)
}
