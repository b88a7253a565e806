package inspect

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
	"github.com/gctriage/gctriage/internal/sys/proc"
)

func TestAnotherProcessIsNotTakenForTheFirst(t *testing.T) {
	id := identity{7, proc.Stat{Started: time.Minute, Stack: 0x7000}}
	for _, test := range []struct {
		now   proc.Stat
		found bool
		want  state
	}{
		{id.first, true, running},
		{proc.Stat{Started: time.Minute}, true, running}, // it has given up its memory, or its rights
		{proc.Stat{Started: time.Minute, Dead: true}, true, zombie},
		{proc.Stat{Started: time.Minute, Stack: 0x8000}, true, replaced},
		{proc.Stat{Started: time.Hour, Stack: 0x7000}, true, gone},
		{proc.Stat{}, false, gone},
	} {
		if got := id.stateOf(test.now, test.found); got != test.want {
			t.Errorf("%+v: got state %d, want %d", test.now, got, test.want)
		}
	}
}

func TestEndOf(t *testing.T) {
	never, now, earlier := time.Time{}, time.Now().Add(time.Hour), time.Now().Add(-time.Minute)
	for name, test := range map[string]struct {
		status   *int
		lastKill time.Time
		counted  bool
		want     string
	}{
		"killed for memory":            {new(9), now, true, `{"signal":9,"for_memory":true}`},
		"the same, on an older kernel": {nil, now, false, `{"for_memory":true}`},
		"killed by someone":            {new(9), earlier, true, `{"signal":9,"for_memory":false}`},
		"killed, and its cgroup gone":  {new(9), never, false, `{"signal":9}`},
		"exits as its child is killed": {new(2 << 8), now, true, `{"exit_status":2,"for_memory":false}`},
		"dumps core":                   {new(0x80 | 6), never, false, `{"signal":6,"for_memory":false}`},
		"ends unseen":                  {nil, never, false, `{}`},
	} {
		if got, _ := json.Marshal(endOf(test.status, test.lastKill, test.counted)); string(got) != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestKillsAreCountedPastTheRemovalOfTheGroup(t *testing.T) {
	type kills = cgroup.Kills
	for name, test := range map[string]struct {
		own, parent   *kills
		counted, rose bool
		processes     int64
	}{
		"killed with its group":   {&kills{Signals: 2, Groups: 1}, &kills{Signals: 7, Groups: 1}, true, true, 1},
		"a neighbour is killed":   {&kills{}, &kills{Signals: 6}, true, false, 0},
		"killed, and removed":     {nil, &kills{Signals: 7, Groups: 1}, true, true, 1},
		"removed without a kill":  {nil, &kills{Signals: 5}, true, false, 0},
		"removed with its parent": {nil, nil, false, false, 0},
	} {
		var k killCount
		k.update(&kills{}, &kills{Signals: 5})
		counted := k.update(test.own, test.parent)
		if rose := !k.rose.IsZero(); counted != test.counted || rose != test.rose || *k.processes() != test.processes {
			t.Errorf("%s: got counted %t, rose %t and %d processes; want %+v",
				name, counted, rose, *k.processes(), test)
		}
	}
}

func TestSpread(t *testing.T) {
	for _, test := range []struct{ taken, want []int64 }{
		{nil, nil},
		{[]int64{0}, []int64{0}},
		{[]int64{0, 1}, []int64{0, 1}},
		{[]int64{0, 10, 11}, []int64{0, 11}},
		{[]int64{0, 1, 2, 3, 4, 6, 8, 11, 14, 17, 20, 23, 26, 29, 30}, []int64{0, 11, 20, 30}},
	} {
		var all []Profiles
		for _, second := range test.taken {
			all = append(all, Profiles{Taken: time.Unix(second, 0)})
		}
		var got []int64
		for _, p := range recording.Spread(all) {
			got = append(got, p.Taken.Unix())
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("of %v: got %v, want %v", test.taken, got, test.want)
		}
	}
}
