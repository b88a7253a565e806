package gclog

import (
	"regexp"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
)

// order weighs whether a log is oldest or newest first. A number that falls by
// one suggests the second; one that falls further is most often a restart.
type order struct {
	recent       [16]step
	seen         int
	up, down     int // cycles next to their successor or predecessor
	rises, falls int // any others
	// clock is positive if the first two timestamps rise, and negative if they fall.
	clock int
	stamp string
	dates
}

// dates follow the times of a log's first lines, which show its order where it has no cycles.
type dates struct {
	last                           time.Time
	dated, undated, earlier, later int
}

// wantsDates is false for a nil order, and once more lines would add nothing.
func (o *order) wantsDates() bool {
	const enough = 5
	return o != nil && o.later == 0 && o.earlier < enough && o.undated < enough && o.dated < openingLines
}

func (d *dates) add(t time.Time) {
	switch {
	case t.IsZero():
		d.undated++
		return
	case d.dated == 0:
	case clock.Sub(t, d.last) < 0:
		d.earlier++
	case clock.Sub(t, d.last) > 0:
		d.later++
	}
	d.last, d.dated = t, d.dated+1
}

// A step is a cycle, as far as it shows the order.
type step struct {
	position
	number int64
	start  time.Duration
}

var timestamp = regexp.MustCompile(`2\d{3}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d|\b1\d{9}(\d{3}){0,3}\b`)

// unknownStart is the start of a cycle that is torn.
const unknownStart time.Duration = -1

// observe takes the next cycle and its row. A nil order wants none.
func (o *order) observe(now step, row []byte) {
	if o == nil {
		return
	}
	if o.seen < len(o.recent) && o.clock == 0 {
		stamp := string(timestamp.Find(row[:min(len(row), 2*maxRecord)]))
		switch {
		case len(stamp) != len(o.stamp):
		case stamp > o.stamp:
			o.clock = 1
		case stamp < o.stamp:
			o.clock = -1
		}
		o.stamp = stamp
	}
	o.compare(now)
	o.recent[o.seen%len(o.recent)] = now
	o.seen++
}

// compare finds the nearest earlier cycle that says something about the order.
func (o *order) compare(now step) {
	nearest := true
	for back := 1; back <= min(o.seen, len(o.recent)); back++ {
		before := &o.recent[(o.seen-back)%len(o.recent)]
		if before.origin != now.origin {
			continue
		}
		if before.row == now.row && nearest {
			return // the lines of one entry are in order either way
		}
		untimed := now.start == unknownStart || before.start == unknownStart
		rose := now.number > before.number && (untimed || now.start >= before.start)
		fell := now.number < before.number && (untimed || now.start <= before.start)
		switch {
		case before.hint != now.hint && nearest:
			continue
		case rose && now.number == before.number+1:
			o.up++
			return
		case fell && now.number == before.number-1:
			o.down++
			return
		case rose && nearest:
			o.rises++
		case fell && nearest:
			o.falls++
		}
		nearest = false
	}
}

func (o *order) newestFirst() bool {
	if o.seen < 2 {
		return o.earlier > 0 && o.later == 0 && o.dated > 4*o.undated
	}
	if o.up+o.down > 1 && o.up != o.down {
		return o.down > o.up
	}
	if o.clock != 0 {
		return o.clock < 0 && o.down+o.falls >= o.up+o.rises
	}
	return o.up+o.rises == 0 && (o.down > 0 || o.falls > 1)
}

// settled reports whether more cycles could hardly change the answer.
func (o *order) settled() bool { return max(o.up-o.down, o.down-o.up) > 8 }
