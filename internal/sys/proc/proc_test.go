package proc

import (
	"testing"
	"time"
)

func TestParseStat(t *testing.T) {
	const rest = " 7 9 9 0 -1 4194560 1 0 0 0 120 30 4 1 20 0 1 0 5000 1000 10 18446744073709551615 1 2" +
		" 140720000000000 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0 0 0 0 0 0 0 0 9\n"
	alive := Stat{
		Name: "a) S (b", Parent: 7, CPU: 1500 * time.Millisecond, ReapedCPU: 50 * time.Millisecond,
		Started: 50 * time.Second, Stack: 140720000000000, WaitStatus: 9,
	}
	dead := alive
	dead.Name, dead.Dead = "api", true
	for line, want := range map[string]Stat{
		"9 (a) S (b) S" + rest: alive,
		"9 (api) Z" + rest:     dead,
		"9 (api) S 7 9":        {},
		") S" + rest:           {},
		"":                     {},
	} {
		if got, ok := parseStat([]byte(line)); got != want || ok != (want != Stat{}) {
			t.Errorf("%q: got %+v, %v; want %+v", line, got, ok, want)
		}
	}
}

func TestExcept(t *testing.T) {
	before, now := Schedules{1: {10, 1}, 2: {20, 2}, 3: {30, 3}}, Schedules{2: {25, 2}}
	if got, want := before.Except(now), (Schedule{40, 4}); got != want {
		t.Errorf("the threads that ended: got %v, want %v", got, want)
	}
}
