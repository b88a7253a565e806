package trigger

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

var start = time.Unix(1_700_000_000, 0)

const testCooldown = 5 * time.Minute

// firings shows some triggers one thing each second, and lists the seconds that called for a capture.
func firings(seconds int, show func(t *Set, now time.Time, second int)) (fired []int) {
	t := New(testCooldown)
	for second := range seconds {
		if show(t, start.Add(time.Duration(second)*time.Second), second); t.Take() != nil {
			fired = append(fired, second)
		}
	}
	return fired
}

// steps gives each value from its second until the next one's.
func steps[T any](values map[int]T) func(second int) T {
	var value T
	return func(second int) T {
		if next, changes := values[second]; changes {
			value = next
		}
		return value
	}
}

func TestMemoryTriggers(t *testing.T) {
	rising := func(from, rate int) func(int) int {
		return func(second int) int { return min(from+rate*second, 790) }
	}
	for name, c := range map[string]struct {
		used func(second int) int
		want []int
	}{
		"just below each": {steps(map[int]int{0: 799, 10: 800, 20: 899, 30: 900, 40: 949, 50: 950, 60: 999}),
			[]int{10, 30, 50}},
		"swinging":      {func(second int) int { return 780 + 40*(second%2) }, []int{1}},
		"one step":      {steps(map[int]int{0: 100, 10: 700}), nil},
		"too slow":      {rising(100, 13), nil},
		"15 s from it":  {rising(100, 20), []int{30}},
		"fast, and far": {rising(0, 100), []int{5}},
	} {
		got := firings(600, func(t *Set, now time.Time, second int) {
			t.SeeMemory(Memory{now, "RSS", units.Bytes(c.used(second)), 1000})
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: fired at %v, want %v", name, got, c.want)
		}
	}
	unknown := func(t *Set, now time.Time, _ int) { t.SeeMemory(Memory{now, "RSS", units.GiB, 0}) }
	if got := firings(9, unknown); got != nil {
		t.Errorf("fired at %v without a budget", got)
	}
}

func TestWhatIsAJump(t *testing.T) {
	type milliseconds = map[int]float64
	for name, c := range map[string]struct {
		pauses milliseconds
		want   []int
	}{
		"a burst":           {milliseconds{0: 0.1, 20: 10, 30: 0.1}, []int{21}},
		"under the floor":   {milliseconds{0: 0.1, 20: 9.9}, nil},
		"eight times":       {milliseconds{0: 4, 20: 32}, []int{21}},
		"not quite":         {milliseconds{0: 4, 20: 31}, nil},
		"always slow":       {milliseconds{0: 50}, nil},
		"single ones":       {milliseconds{0: 0.1, 20: 50, 21: 0.1, 23: 50, 24: 0.1}, nil},
		"two of three":      {milliseconds{0: 0.1, 20: 50, 21: 0.1, 22: 50, 23: 0.1}, []int{22}},
		"a short baseline":  {milliseconds{0: 0.1, 4: 50}, []int{5}},
		"too short":         {milliseconds{0: 0.1, 1: 50}, nil},
		"in the cool-down":  {milliseconds{0: 0.1, 20: 50, 30: 0.1, 310: 50, 320: 0.1}, []int{21}},
		"after it":          {milliseconds{0: 0.1, 20: 50, 30: 0.1, 330: 50, 340: 0.1}, []int{21, 331}},
		"a lasting change":  {milliseconds{0: 0.1, 400: 50}, []int{401}},
		"a forgotten start": {milliseconds{0: 50, 300: 0.1, 700: 50}, []int{701}},
	} {
		pause := steps(c.pauses)
		got := firings(1000, func(t *Set, now time.Time, second int) {
			t.sample(now, series{signal: pauseLength}, pause(second)/1000)
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: fired at %v, want %v", name, got, c.want)
		}
	}
}

// buckets has client_golang's bounds, with some quick events and some of over 10 ms.
func buckets(quick, slow int) []recording.PauseBucket {
	return []recording.PauseBucket{
		{UpTo: 917 * time.Microsecond, Count: int64(quick)}, {UpTo: 10486 * time.Microsecond, Count: int64(quick)},
		{UpTo: math.MaxInt64, Count: int64(quick + slow)},
	}
}

func TestJumpsInEachKindOfCounter(t *testing.T) {
	const ms = time.Millisecond
	type scrape = recording.Scrape
	// Each is given the seconds so far, and how many of them were in the burst.
	pauses := func(cycles int, each time.Duration) func(all, bad int) scrape {
		return func(all, bad int) scrape {
			total := time.Duration(all) + time.Duration(bad*cycles)*each
			return scrape{Cycles: new(int64(all * cycles)), PauseTotal: &total}
		}
	}
	waits := func(quick, slow int) func(all, bad int) scrape {
		return func(all, bad int) scrape { return scrape{SchedulingBuckets: buckets(quick*all, slow*bad)} }
	}
	threads := func(wait time.Duration) func(_, bad int) scrape {
		return func(_, bad int) scrape {
			return scrape{System: &recording.System{Waiting: new(time.Duration(bad) * wait)}}
		}
	}
	locks := func(wait time.Duration) func(_, bad int) scrape {
		return func(_, bad int) scrape { return scrape{LockWait: new(time.Duration(bad) * wait)} }
	}
	among := func(add func(s *scrape, bad int)) func(all, bad int) scrape {
		return func(all, bad int) scrape {
			s := pauses(50, 0)(all, bad)
			s.PauseTotal = new(time.Duration(all) * ms)
			add(&s, bad)
			return s
		}
	}
	for name, c := range map[string]struct {
		read func(all, bad int) scrape
		want recording.Trigger
	}{
		"long pauses":  {pauses(1, 10*ms), recording.OnPauses},
		"many pauses":  {pauses(50, ms), recording.OnPauses},
		"fewer pauses": {pauses(49, ms), ""},
		"a histogram": {among(func(s *scrape, bad int) { s.PauseBuckets = buckets(int(*s.Cycles), bad) }),
			recording.OnPauses},
		"a summary": {among(func(s *scrape, bad int) { s.RecentPauseMax = new(time.Duration(bad) * 11 * ms) }),
			recording.OnPauses},
		"a ring": {among(func(s *scrape, bad int) {
			s.RecentPauses = []recording.CyclePause{{Pause: time.Duration(min(bad, 1)) * 11 * ms}}
		}), recording.OnPauses},
		"slow waits":         {waits(100, 5), recording.OnScheduling},
		"too few slow waits": {waits(100, 4), ""},
		"1% of the waits":    {waits(990, 10), recording.OnScheduling},
		"under 1%":           {waits(1200, 10), ""},
		"threads":            {threads(500 * ms), recording.OnScheduling},
		"fewer threads":      {threads(490 * ms), ""},
		"locks":              {locks(500 * ms), recording.OnLocks},
		"fewer locks":        {locks(490 * ms), ""},
	} {
		for _, capturing := range []bool{false, true} {
			tr, want := New(testCooldown), c.want
			for second := range 20 {
				s := c.read(second, max(0, second-10))
				s.Taken = start.Add(time.Duration(second) * time.Second)
				if tr.SeeCounters(&s); capturing && second == 10 {
					tr.OwnUntil = start.Add(time.Hour)
				}
			}
			if capturing && want == recording.OnScheduling {
				want = ""
			}
			if got := tr.Take(); (want == "") != (got == nil) || got != nil && got[0].Trigger != want {
				t.Errorf("%s, capturing %t: got %v, want %q", name, capturing, got, want)
			}
		}
	}
}
