//go:build linux

package heap_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

// secret goes into the command line, the environment, and the heap's keys, strings and buffers.
const secret = "hunter2"

func (s suite) testOutputs(t *testing.T) {
	cmd := exec.Command(s.program, "-secret", secret)
	cmd.Env = []string{"TOKEN=" + secret}
	p, dir := start(t, cmd), t.TempDir()
	saved := filepath.Join(dir, "snapshot")
	live := s.report(t, "--save", saved, pid(p))
	p.Close()
	if again := s.report(t, saved); !reflect.DeepEqual(again.Holders, live.Holders) {
		t.Errorf("the snapshot gives\n%sbut the process gave\n%s", describe(again), describe(live))
	}
	for _, format := range []string{"text", "json", "html", "pprof"} {
		if o := s.heap(t, "--format", format, "-o", filepath.Join(dir, format), saved); o.status != 0 {
			t.Fatalf("%s: %+v", format, o)
		}
	}
	for _, name := range []string{"snapshot", "text", "json", "html", "pprof"} {
		// The holder's name shows that the search can read the file.
		if text := unpack(t, filepath.Join(dir, name)); strings.Contains(text, secret) {
			t.Errorf("%s holds the program's data", name)
		} else if !strings.Contains(text, "main.pool") {
			t.Errorf("%s does not name the largest holder: %.200q", name, text)
		}
	}
	checkProfile(t, filepath.Join(dir, "pprof"), p.Truth)
}

// unpack reads a file that may be compressed.
func unpack(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if packed, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
		data, err = io.ReadAll(packed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func checkProfile(t *testing.T, path string, truth planted.Truth) {
	top := harness.Output(t, "go", "tool", "pprof", "-top", "-cum", path)
	if !bytes.Contains(top, []byte("main.chain")) {
		t.Errorf("pprof shows no main.chain:\n%s", top)
	}
	p, err := profile.ParseData([]byte(unpack(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	shown, err := p.SampleIndexByName("")
	if err != nil {
		t.Fatal(err)
	}
	var total float64
	for _, sample := range p.Sample {
		total += float64(sample.Value[shown])
	}
	if planted.Error(total, truth.Live) > totalError {
		t.Errorf("the profile adds up to %.0f, want %.0f", total, truth.Live)
	}
}

func (s suite) testGrowth(t *testing.T) {
	for _, n := range []names{dwarf, stripped} {
		program := build(t, planted.Build{Flags: n.flags()})
		t.Run("base/"+string(n), func(t *testing.T) {
			p, saved := start(t, exec.Command(program, "-shape=service")), filepath.Join(t.TempDir(), "before")
			if h := s.report(t, "--save", saved, pid(p)).Holders[0]; h.Growth != nil {
				t.Errorf("got a growth of %v from one snapshot, want null", *h.Growth)
			}
			grown := grow(t, p)
			checkGrowth(t, s.report(t, "--base", saved, pid(p)), p.Holders[0], grown, n)
		})
	}
	t.Run("duration", func(t *testing.T) {
		p := start(t, exec.Command(s.program, "-shape=service"))
		stopped := watchStops(t, p)
		wait := launch(t, s.command("--duration=3s", pid(p))...)
		harness.Eventually(t, "first snapshot", patience, stopped)
		grown := grow(t, p)
		checkGrowth(t, wait().report(t), p.Holders[0], grown, dwarf)
	})
}

func grow(t *testing.T, p *planted.Process) float64 {
	t.Helper()
	status, err := p.Grow()
	if err != nil {
		t.Fatal(err)
	}
	return status.Grown
}

// checkGrowth expects all the growth in the cache, and none elsewhere.
func checkGrowth(t *testing.T, r planted.Report, cache planted.Plant, grown float64, n names) {
	t.Helper()
	cache.Bytes += grown
	if h := r.Find(cache, n != stripped); h.Growth == nil {
		t.Fatalf("got no growth for the cache in\n%s", describe(r))
	} else if planted.Error(*h.Growth, grown) > holderError {
		t.Errorf("the cache: got a growth of %.0f, want %.0f", *h.Growth, grown)
	}
	var changed float64
	for _, h := range r.Holders {
		if h.Growth != nil {
			changed += math.Abs(*h.Growth)
		}
	}
	if planted.Error(changed, grown) > holderError {
		t.Errorf("the holders changed by %.0f bytes in all, want %.0f", changed, grown)
	}
}
