package report

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// A rule or the model that reads a missing key as a number would panic here.
func TestAnyKeyMayBeUnknown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	for i := range 2000 {
		s := &summary.Summary{}
		if i%2 == 0 {
			whole, _ := summary.Build(fixture.Service{Cycles: 1 + i%12}.Recording(), summary.Options{})
			s.Timeline = whole.Timeline
		}
		for _, info := range summary.Keys() {
			scale := map[quantity.Unit]float64{quantity.Bytes: 1 << 30, quantity.Share: 1}[info.Unit]
			if random.IntN(3) > 0 {
				s = s.With(info.Key, quantity.Exact(cmp.Or(scale, 100)*random.Float64(), "test"))
			}
		}
		if _, err := json.Marshal(Judge(s, Options{})); err != nil {
			t.Fatalf("summary %d: %v", i, err)
		}
	}
}

func TestALeakGetsNoSetting(t *testing.T) {
	service := fixture.Service{Live: fixture.Steady(30), Rate: 55, Price: 100 * time.Millisecond, Procs: 2, Cycles: 200}
	judge := func() Process {
		r, err := Analyze([]*recording.Recording{service.Recording()}, Options{Options: summary.Options{Memory: 8 * units.GiB}})
		if err != nil {
			t.Fatal(err)
		}
		return r.Processes[0]
	}
	if p := judge(); p.Recommendation == nil {
		t.Fatalf("the steady service got no setting: %q", p.Notes.Caveats())
	}
	service.Live = func(seconds float64) float64 { return 30 + (seconds-600)/5 }
	if p := judge(); p.Recommendation != nil || !strings.Contains(strings.Join(p.Notes.Caveats(), " "), "fixes a leak") {
		t.Errorf("the leaking one got %+v, with %q", p.Recommendation, p.Notes.Caveats())
	}
}

func TestInputNotesNameTheProcessThatTheyHoldFor(t *testing.T) {
	both, one := Note{OnInput, "Left out x."}, Note{OnInput, "Torn."}
	got := InputNotes([]Process{{Name: "a", Notes: Notes{{OnAdvice, "Try."}, both}}, {Name: "b", Notes: Notes{both, one}}})
	if want := []string{"Left out x.", "b: Torn."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
