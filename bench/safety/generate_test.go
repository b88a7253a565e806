package main

import (
	"testing"

	"github.com/gctriage/gctriage/bench/safety/spec"
)

func TestWorkloadsAreFair(t *testing.T) {
	for n := range 2000 {
		w := generate(1, n)
		s := w.Spec
		if again := generate(1, n); again != w {
			t.Errorf("workload %d: got %s, then %s", n, mustJSON(w), mustJSON(again))
		}
		if outside := s.Outside.MiB() + plainExecutableMiB; w.Source != fromCommand && outside > w.ContainerMiB/4 {
			t.Errorf("%v: got %d MiB outside Go, want at most a quarter", w, outside)
		}
		if s.Burst.EverySteps*2+s.Burst.WaitSteps > s.Steps || s.Phase.PeriodSteps*2 > s.Steps {
			t.Errorf("%v: got %+v, want bursts and phases to recur", w, s)
		}
		has := map[kind]bool{
			steady:     s.Burst == spec.Burst{} && s.Phase == spec.Phase{} && s.Stacks == spec.Stacks{} && s.Outside.MiB() == 0,
			bursts:     s.Burst.MiB > 0,
			phases:     s.Phase.MiB > 0,
			mapped:     s.Outside.MappedMiB > 0,
			growth:     s.Outside.GrownMiB > 0,
			goroutines: s.Stacks.Goroutines > 0,
			executable: s.Outside.StaticMiB > 0,
			nearBudget: 2*s.LiveMiB+s.Outside.MiB() > w.ContainerMiB*45/100,
		}
		if !has[w.Kind] {
			t.Errorf("%v: got %+v, want the trait of its kind", w, s)
		}
	}
}

func TestEveryKindMeetsEverySource(t *testing.T) {
	pairs := map[string]bool{}
	want := len(kinds) * len(sources)
	for n := range want {
		w := generate(1, n)
		pairs[string(w.Kind)+string(w.Source)] = true
	}
	if len(pairs) != want {
		t.Errorf("got %d pairs, want %d", len(pairs), want)
	}
}
