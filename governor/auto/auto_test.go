package auto

import (
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/governor"
)

func TestEnvironment(t *testing.T) {
	if governor.Running() == nil && os.Getenv("GCTRIAGE_GOVERNOR") == "" {
		t.Error("the import started no governor")
	}
	file := filepath.Join(t.TempDir(), "gc.json")
	if err := os.WriteFile(file, []byte(`{"gogc": 400}`), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		state, memory, config string
		mode                  governor.Mode
		budget                int64
		said                  string
	}{
		{mode: governor.ModeAdaptive, said: "adaptive mode"},
		{memory: "2Gi", config: file, mode: governor.ModeFixed, budget: 2 << 30, said: "gogc=400"},
		{state: "observe", mode: governor.ModeAdaptive, said: "observe_only=true"},
		{state: "OFF", memory: "2Gi", mode: governor.ModeStopped},
		{state: "disabled", mode: governor.ModeStopped, said: "set it to on, observe or off"},
		{memory: "lots", mode: governor.ModeAdaptive, said: `ignoring GCTRIAGE_MEMORY: "lots" is not a size`},
		{memory: "512", mode: governor.ModeAdaptive, said: "ignoring GCTRIAGE_MEMORY: a budget of 512 B is too small"},
	} {
		governor.Running().Stop()
		t.Setenv("GCTRIAGE_GOVERNOR", test.state)
		t.Setenv("GCTRIAGE_MEMORY", test.memory)
		t.Setenv("GCTRIAGE_CONFIG", test.config)
		var said strings.Builder
		log.SetOutput(&said)
		if err := start(); err != nil {
			log.Print(err)
		}
		log.SetOutput(os.Stderr)
		g := governor.Running()
		if g.Status().Mode != test.mode || g.Config().Budget != test.budget || !strings.Contains(said.String(), test.said) {
			t.Errorf("%+v: got %+v, and the log %q", test, g.Status(), said.String())
		}
	}
}
