package heap

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

type tops = []*snapshot.Holder

func TestWhatGrew(t *testing.T) {
	x := func(b units.Bytes, children ...*snapshot.Holder) *snapshot.Holder {
		return holder("main.x", "X", b, children...)
	}
	y := func(b units.Bytes) *snapshot.Holder { return holder(".y", "Y", b) }
	z := func(b units.Bytes) *snapshot.Holder { return holder(".z", "Z", b) }
	other := func(typ string, b units.Bytes) *snapshot.Holder { return holder("main.other", typ, b) }
	kept := func(b units.Bytes) *snapshot.Holder { return holder("main.a", "*main.T", b) }
	shared := holder("main.b", "*main.T", 20*mib)
	entries := func(b units.Bytes) *snapshot.Holder { return x(b, holder(snapshot.Elements, "E", b, y(b/2), z(b/2))) }
	for _, test := range []struct {
		name          string
		before, after tops
		paths         string
		headline      string
	}{
		{"a cache", tops{server(20 * mib)}, tops{server(60 * mib)}, body, body + " grew by 36 MiB in 60 s."},
		{"nothing", tops{server(20 * mib)}, tops{server(20 * mib)}, "", "Nothing grew in 60 s"},
		{"shrinking", tops{server(60 * mib)}, tops{server(20 * mib)}, "", "Nothing grew"},
		{"a new holder", nil, tops{x(mib)}, "main.x", "grew by 1 MiB"},
		{"too little", nil, tops{x(mib - 1)}, "", "Nothing grew"},
		{"1% of itself", tops{x(200 * mib)}, tops{x(202 * mib)}, "main.x", ""},
		{"under 1% of itself", tops{x(200 * mib)}, tops{x(202*mib - 1)}, "", "too soon to tell"},
		{"beside a large cache", tops{server(900*mib, y(mib))}, tops{server(900*mib, y(3*mib))}, "main.server → .y",
			""},
		{"most in a field", nil, tops{x(10*mib, y(8*mib))}, "main.x → .y", ""},
		{"some in a field", nil, tops{x(10*mib, y(8*mib-1))}, "main.x", ""},
		{"two fields", nil, tops{x(10*mib, y(4*mib), z(6*mib))}, "main.x → .z; main.x → .y", ""},
		{"two fields of entries", tops{entries(10 * mib)}, tops{entries(30 * mib)}, "main.x → elements", ""},
		{"hidden in the total", tops{x(mib), other("O", 90*mib)}, tops{x(21 * mib)}, "main.x", ""},
		{"too small to list", nil, tops{holder(snapshot.Others, "", 9*mib)}, "", "no single holder explains it"},
		{"moved", tops{other("X", 50*mib)}, tops{x(20 * mib), other("X", 30*mib)}, "", "only moved"},
		{"moved beside a leak", tops{other("X", 20*mib)}, tops{x(21 * mib), y(15 * mib)}, ".y", ""},
		{"more than moved", tops{other("X", 20*mib)}, tops{x(22 * mib), y(15 * mib)}, "main.x; .y", ""},
		{"a pool", nil, tops{x(9*mib, holder(snapshot.PoolItems, "T", 9*mib, y(9*mib)))}, "",
			"Only pools grew in 60 s, by 9 MiB"},
		{"beside a pool", nil, tops{x(9*mib, holder(snapshot.PoolItems, "T", 7*mib), y(2*mib))}, "main.x → .y", ""},
		{"moved within a type", tops{kept(30 * mib)}, tops{kept(19 * mib), shared, y(15 * mib)}, ".y", ""},
		{"new within a type", tops{kept(30 * mib)}, tops{kept(20 * mib), shared, y(15 * mib)}, "main.b; .y", ""},
		{"half is new", tops{other("X", 10*mib)}, tops{x(20 * mib)}, "main.x", ""},
		{"under half is new", tops{other("X", 11*mib)}, tops{x(20 * mib)}, "", "no single holder explains it"},
	} {
		r := compared(t, heapOf(test.before...), later(test.after...))
		if got := strings.ReplaceAll(found(r), "heap-growth warning ", ""); got != test.paths {
			t.Errorf("%s: got %q, want %q", test.name, got, test.paths)
		}
		wantIn(t, r.Headline, test.headline)
	}
}

func TestGrowthAdvice(t *testing.T) {
	r := compared(t, heapOf(server(20*mib)), later(server(60*mib)))
	wantIn(t, r.Findings[0].Message+r.Findings[0].Advice, "36 MiB a minute", "adds to main.server → .cache. Remove")
	r = compared(t, heapOf(waiting(5, 0, mib, 0)), later(waiting(15, 0, 3*mib, 0)))
	wantIn(t, r.Findings[0].Advice, "goroutines in main.wait went from 5 to 15")
	r = compared(t, heapOf(waiting(5, 0, mib, 0)), later(waiting(14, 0, 3*mib, 0)))
	wantIn(t, r.Findings[0].Advice, "Find the code that adds to it")
	// One tenant in 100 is new, and their logs are 9% new, or 11%.
	tenants := func(count int64, logs units.Bytes) *snapshot.Holder {
		values := holder(snapshot.MapValues, "*main.Tenant", logs, holder(".log", "[]uint8", logs))
		values.Retained.Objects += count
		return holder("main.tenants", "M", logs, values)
	}
	r = compared(t, heapOf(tenants(99, 91*mib)), later(tenants(100, 100*mib)))
	wantIn(t, r.Findings[0].Advice, "adds to main.tenants.")
	r = compared(t, heapOf(tenants(99, 89*mib)), later(tenants(100, 100*mib)))
	wantIn(t, r.Findings[0].Advice, "adds to it.")
	wantIn(t, rate(mib, 1800)+rate(mib, 1801), "34.1 KiB a minute", "2 MiB an hour")
}

func TestHoldersAreKnownAgain(t *testing.T) {
	for _, test := range []struct {
		before, after [2]string
		same          bool
	}{
		{[2]string{"main.x", "(48-byte objects)"}, [2]string{"main.x", "*main.T"}, true},
		{[2]string{"", "(48-byte objects)"}, [2]string{"", "*main.T"}, true},
		{[2]string{"main.run.func1", ""}, [2]string{"main.run.func2.1", ""}, true},
		{[2]string{"a.com/db.x", "[]uint8"}, [2]string{"a.com/db/v2.x", "[]uint8"}, true},
		{[2]string{"main.old", "*main.Cache"}, [2]string{"main.new", "*main.Cache"}, true},
		{[2]string{"main.old", "[]uint8"}, [2]string{"main.new", "[]uint8"}, false},
	} {
		r := compared(t, heapOf(holder(test.before[0], test.before[1], 5*mib)),
			later(holder(test.after[0], test.after[1], 7*mib)))
		if same := len(r.Holders) == 1 && *r.Holders[0].Growth == 2*mib; same != test.same {
			t.Errorf("%q and %q: matched is %v", test.before, test.after, same)
		}
	}
}

func TestWhatVanishedIsListed(t *testing.T) {
	r := compared(t, heapOf(server(20*mib), holder("main.x", "X", mib)), later(holder("main.x", "X", mib)))
	gone := r.Holders[1]
	if gone.Bytes != 0 || *gone.Growth != -20*mib || *gone.Children[0].Growth != -20*mib ||
		*r.Types[1].Growth != -20*mib {
		t.Errorf("got %+v, and the types %+v", gone, r.Types)
	}
	wantIn(t, r.Screen().String(), "0 B -18 MiB "+body)
}

func TestBases(t *testing.T) {
	type base = snapshot.Snapshot
	renamed := func(own units.Bytes) func(*base) {
		return func(b *base) {
			*b = *heapOf(server(20*mib), holder("main.x", "X", own))
			b.Program.Name, b.Program.BuildID = "db", "b"
		}
	}
	for want, change := range map[string]func(*base){
		"refused: db, a different program": renamed(20*mib + 1),
		"noted: another build, db":         renamed(20 * mib),
		"noted: another build, api":        func(b *base) { b.Program.BuildID = "b" },
		"noted: another process, PID 8":    func(b *base) { b.Program.PID = 8 },
		"noted: the same --exe":            func(b *base) { b.Program.Names = snapshot.Stripped },
		"refused: 59 min newer":            func(b *base) { b.Taken = b.Taken.Add(time.Hour) },
		"noted: seems to be the newer":     func(b *base) { b.Taken, b.Stopped = b.Taken.Add(time.Hour), nil },
		"noted: the same snapshot":         func(b *base) { b.Taken = b.Taken.Add(time.Minute) },
		"noted: In the base: A doubt.":     func(b *base) { b.Notes = []string{"A doubt."} },
	} {
		b := heapOf(server(20 * mib))
		change(b)
		how, words, _ := strings.Cut(want, ": ")
		r, err := Compare(b, later(server(20*mib)))
		if (err != nil) != (how == "refused") {
			t.Errorf("%s: the error is %v", want, err)
		} else if err != nil {
			wantIn(t, err.Error(), words)
		} else {
			wantIn(t, strings.Join(r.Notes, " "), words)
		}
	}
	if r := compared(t, heapOf(server(mib)), later(server(mib))); len(r.Notes) > 0 {
		t.Errorf("a sound base has the notes %q", r.Notes)
	}
}

func TestFollow(t *testing.T) {
	first, second := heapOf(server(20*mib)), later(server(60*mib))
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct {
		ctx    context.Context
		wait   time.Duration
		ended  bool
		err    error
		latest *snapshot.Snapshot
		want   string
	}{
		{t.Context(), time.Millisecond, false, nil, second, "grew by 36 MiB"},
		{interrupted, time.Hour, false, nil, second, "came early"},
		{t.Context(), time.Hour, true, nil, first, "growth is unknown: the process ended"},
		{t.Context(), time.Millisecond, false, errors.New("too large"), first, "the second failed: too large"},
	} {
		r, latest := Process{
			Read:  func() (*snapshot.Snapshot, error) { return second, test.err },
			Ended: func() bool { return test.ended }, Progress: func(string) {},
		}.Follow(test.ctx, first, test.wait)
		wantIn(t, r.Screen().String(), test.want)
		if latest != test.latest || (r.Summary.Growth == nil) != (latest == first) {
			t.Errorf("%s: the wrong snapshot, or a growth of %v", test.want, r.Summary.Growth)
		}
	}
}

func TestSmallChangesAreNotListed(t *testing.T) {
	for small, rows := range map[units.Bytes]int{30 * mib: 2, 29 * mib: 1} {
		r := compared(t, heapOf(), later(holder("main.x", "X", 970*mib), holder("main.y", "Y", small)))
		if got := len(r.changedRows(screen)); got != rows {
			t.Errorf("with %v: got %d rows, want %d", small, got, rows)
		}
	}
}
