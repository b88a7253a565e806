package traceback

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// These bound one dump's different stacks. Large services have a few thousand, of 2 KiB each.
const (
	maxStacks   = 100_000
	maxDistinct = 64 * units.MiB
)

var errTooVaried = fmt.Errorf("the goroutine dump has more than %s different stacks, or %v of them; give a part of it",
	units.Count(maxStacks), maxDistinct)

// A tally counts goroutines by their stacks, in memory that does not grow with their number.
type tally struct {
	stacks []*counted
	index  map[string]*counted // by stackText.rows
	frames frames
	size   units.Bytes
	// main says that goroutine 1 was among them.
	main bool
	err  error
}

type counted struct {
	recording.GoroutineSample
	lowestID, highestID int64
	// parent is that of the first.
	parent      int64
	otherParent bool
}

func (t *tally) add(s *stackText, n int64) {
	key := s.rows
	if s.leaked {
		key = append(key, '\n')
	}
	c := t.index[string(key)]
	if c == nil {
		if t.size += units.Bytes(len(key)); t.size > maxDistinct || len(t.stacks) == maxStacks {
			t.err = errTooVaried
			return
		}
		if t.index == nil {
			t.index, t.frames = map[string]*counted{}, frames{}
		}
		text := string(key)
		c = &counted{GoroutineSample: t.sampleOf(text[:len(s.rows)]), lowestID: s.id, parent: s.parent}
		c.Leaked = s.leaked
		t.index[text], t.stacks = c, append(t.stacks, c)
	}
	c.Count += n
	c.lowestID, c.highestID = min(c.lowestID, s.id), max(c.highestID, s.id)
	c.otherParent = c.otherParent || s.parent != c.parent
	if s.waited > 0 {
		if c.Waits == nil {
			c.Waits = map[time.Duration]int64{}
		}
		c.Waits[s.waited] += n
	}
	t.main = t.main || s.id == 1
}

// goWrapper is the function that the compiler writes for a go statement with arguments.
// Only the tracebacks of a dying process show it.
var goWrapper = regexp.MustCompile(`\.gowrap\d+$`)

func (t *tally) sampleOf(text string) recording.GoroutineSample {
	rows := strings.Split(text, "\n")
	sample := recording.GoroutineSample{State: rows[0]}
	for _, row := range rows[1:] {
		switch f := t.frames.of(row[1:]); {
		case row[0] == creatorRow:
			sample.CreatedBy = f
		case !goWrapper.MatchString(f.Function):
			sample.Stack = append(sample.Stack, f)
		}
	}
	return sample
}

// samples leaves out the runtime's own goroutines.
func (t *tally) samples() (samples []recording.GoroutineSample) {
	// Each processor takes ids sixteen at a time, and the rest of the program takes some too.
	const idsPerGoroutine, spareIDs = 1.5, 64
	for _, c := range t.stacks {
		switch {
		case c.highestID == 0: // a profile has no ids, and has left those out already
		case c.lowestID != 1 && isRuntimes(c.Stack):
			continue
		case c.otherParent || float64(c.highestID-c.lowestID) >= idsPerGoroutine*float64(c.Count)+spareIDs:
			c.Start = recording.Apart
		default:
			c.Start = recording.Together
		}
		samples = append(samples, c.GoroutineSample)
	}
	return samples
}

func isRuntimes(stack []*recording.Frame) bool {
	return len(stack) > 0 && !slices.ContainsFunc(stack, func(f *recording.Frame) bool {
		return !strings.HasPrefix(f.Function, "runtime.") && !strings.HasPrefix(f.Function, "internal/runtime/")
	})
}

// frames has each "function file:line" once, for stacks to share.
type frames map[string]*recording.Frame

func (all frames) of(row string) *recording.Frame {
	if all[row] == nil {
		all[row] = new(frameOf(row))
	}
	return all[row]
}
