package governor

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/probe"
	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	mib = int64(units.MiB)
	gib = int64(units.GiB)
)

// found is what each test's process runs with before its governor starts.
var found = control.Settings{GOGC: 77, Limit: 100 * units.GiB}

// logBook collects a governor's log.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBook) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBook) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// rig is a process's surroundings: a log, and a cgroup tree of its own.
type rig struct {
	*testing.T
	log  logBook
	root string
}

func newRig(t *testing.T) *rig {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	t.Setenv("GCTRIAGE_CAPTURE", "")
	gogc, limit := debug.SetGCPercent(found.GOGC), debug.SetMemoryLimit(int64(found.Limit))
	t.Cleanup(func() {
		debug.SetGCPercent(gogc)
		debug.SetMemoryLimit(limit)
	})
	return &rig{T: t, root: t.TempDir()}
}

func (r *rig) write(name, text string) string {
	r.Helper()
	path := filepath.Join(r.root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		r.Fatal(err)
	}
	return path
}

func (r *rig) cgroup(limit, pinned int64) {
	r.write("proc/self/cgroup", "0::/\n")
	r.write("proc/self/mountinfo", "30 24 0:26 / /cg rw - cgroup2 cgroup2 rw\n")
	r.write("cg/memory.max", strconv.FormatInt(limit, 10))
	r.write("cg/memory.current", strconv.FormatInt(pinned, 10))
	r.write("cg/memory.stat", "anon "+strconv.FormatInt(pinned, 10))
}

// start starts a governor that, unless config has an Interval, ticks only on step.
func (r *rig) start(config Config) *Governor {
	r.Helper()
	if config.Interval == 0 {
		config.Interval = 24 * time.Hour
	}
	config.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	g, err := start(config, r.root)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(g.Stop)
	return g
}

// step runs one whole tick.
func step(g *Governor) {
	g.turn.Lock()
	defer g.turn.Unlock()
	g.loop.fullReadAt = time.Time{}
	g.tick()
}

func (r *rig) update(g *Governor, change func(*Config)) {
	r.Helper()
	config := g.Config()
	change(&config)
	if err := g.Update(config); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantInForce(gogc int, limit int64) {
	r.Helper()
	if got, want := probe.InForce(), (control.Settings{GOGC: gogc, Limit: units.Bytes(limit)}); got != want {
		r.Errorf("in force: got %+v, want %+v", got, want)
	}
}

// wantLimitNear allows for the test's own non-Go memory, which the race
// detector makes large.
func (r *rig) wantLimitNear(want int64) {
	r.Helper()
	if got := int64(probe.InForce().Limit); got > want || got < want-gib {
		r.Errorf("got a limit of %v, want about %v", units.Bytes(got), units.Bytes(want))
	}
}

func (r *rig) wantLogged(text string, times int) {
	r.Helper()
	if got := strings.Count(r.log.String(), text); got != times {
		r.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &r.log)
	}
}

func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("no %s after a minute; status %+v", what, Running().Status())
		}
	}
}

func TestLifecycle(t *testing.T) {
	r := newRig(t)
	g := r.start(Config{GOGC: 30, MemoryLimit: 2 * gib})
	r.wantInForce(30, 2*gib)
	if _, err := Start(Config{}); !errors.Is(err, ErrRunning) || Running() != g {
		t.Errorf("a second Start: got %v, want ErrRunning and the first still running", err)
	}

	r.update(g, func(c *Config) { c.GOGC, c.MemoryLimit = 400, 0 })
	r.wantInForce(400, int64(found.Limit))
	if err := g.Update(Config{GOGC: -1}); err == nil || g.Config().GOGC != 400 {
		t.Errorf("an invalid Update: got %v and %+v, want an error and no change", err, g.Config())
	}
	r.update(g, func(c *Config) { c.GOGC, c.Budget = 0, 10*gib })
	r.wantLimitNear(9 * gib)
	if s := g.Status(); s.Mode != ModeAdaptive || s.GOGC < 100 || s.Budget != 10*gib || s.Pressure != PressureLow {
		t.Errorf("got %+v, want adaptive mode at low pressure", s)
	}

	g.Stop()
	r.wantInForce(found.GOGC, int64(found.Limit))
	if err := g.Update(Config{}); !errors.Is(err, ErrStopped) || Running() != nil || g.Status().Mode != ModeStopped {
		t.Errorf("after Stop: got %v and %+v", err, g.Status())
	}
	r.wantLogged("fixed mode", 1)
	r.wantLogged("adaptive mode", 1)
	r.wantLogged("\n", 3)

	second := r.start(Config{GOGC: 200})
	g.Stop()
	if r.wantInForce(200, int64(found.Limit)); Running() != second {
		t.Error("stopping an old handle stopped the new governor")
	}
}

func TestStopRestoresGOGCOff(t *testing.T) {
	r := newRig(t)
	debug.SetGCPercent(-1)
	r.start(Config{}).Stop()
	r.wantInForce(-1, int64(found.Limit))
}

func TestNilGovernorIsStopped(t *testing.T) {
	newRig(t)
	g := Running()
	g.Stop()
	if s := g.Status(); s.Mode != ModeStopped || s.GOGC != found.GOGC || g.Pressure() != PressureUnknown || !errors.Is(g.Update(g.Config()), ErrStopped) {
		t.Errorf("got %+v", s)
	}
}

func TestInvalidConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"budget of 512 B is too small":  {Budget: 512},
		"memory limit of -1 B":          {MemoryLimit: -1},
		"never turns the collector off": {GOGC: -1},
		"GOGC is 100001":                {GOGC: 100_001},
		"headroom is NaN":               {Headroom: math.NaN()},
		"headroom is -1":                {Headroom: -1},
		"negative":                      {Ramp: -time.Second},
		"interval of 5ns":               {Interval: 5},
	} {
		if g, err := Start(config); err == nil || !strings.Contains(err.Error(), want) || Running() != nil {
			t.Errorf("%+v: got %v, want %q", config, err, want)
			g.Stop()
		}
	}
}

func TestEnvironmentIsLeftAlone(t *testing.T) {
	r := newRig(t)
	t.Setenv("GOGC", "77")
	t.Setenv("GOMEMLIMIT", "100GiB")
	g := r.start(Config{Budget: 10 * gib})
	r.wantInForce(found.GOGC, int64(found.Limit))
	r.wantLogged("left_alone=gogc,memory_limit", 1)
	r.wantLogged("above the budget", 1)

	r.update(g, func(c *Config) { c.OverrideEnv = true })
	if r.wantLimitNear(9 * gib); probe.InForce().GOGC < 100 {
		t.Errorf("with OverrideEnv got %+v", probe.InForce())
	}
	r.update(g, func(c *Config) { c.OverrideEnv, c.GOGC = false, 300 })
	r.wantInForce(300, int64(found.Limit))

	// What was never the governor's is not its to restore.
	debug.SetMemoryLimit(5 * gib)
	g.Stop()
	r.wantInForce(found.GOGC, 5*gib)
}

func TestObserveOnly(t *testing.T) {
	r := newRig(t)
	r.cgroup(10*gib, 10*gib)
	g := r.start(Config{GOGC: 400, ObserveOnly: true})
	r.wantInForce(found.GOGC, int64(found.Limit))
	if s := g.Status(); s.GOGC != 400 || s.MemoryLimit > gib || s.Pressure != PressureCritical || s.Adjustments+s.Releases != 0 || !Admit() {
		t.Errorf("got %+v, want decisions reported and none acted on", s)
	}
	r.update(g, func(c *Config) { c.ObserveOnly, c.MemoryLimit = false, gib })
	r.wantInForce(400, gib)
	r.update(g, func(c *Config) { c.ObserveOnly = true })
	r.wantInForce(found.GOGC, int64(found.Limit))
	r.wantLogged("observe_only=true", 2)
}

func TestObservedRampStartsAfresh(t *testing.T) {
	r := newRig(t)
	g := r.start(Config{GOGC: 1600, Ramp: time.Nanosecond, ObserveOnly: true})
	r.eventually("end of the ramp", func() bool { step(g); return g.Status().GOGC == 1600 })
	r.update(g, func(c *Config) { c.ObserveOnly, c.Ramp = false, time.Hour })
	r.wantInForce(found.GOGC, int64(found.Limit))
}

func TestBudgetFollowsTheCgroup(t *testing.T) {
	r := newRig(t)
	r.cgroup(100*gib, 0)
	g := r.start(Config{})
	r.wantLimitNear(90 * gib)

	r.write("cg/memory.max", "nonsense")
	step(g)
	step(g)
	r.wantLimitNear(90 * gib)
	r.wantLogged("keeping the last budget", 1)

	r.cgroup(50*gib, 0)
	step(g)
	if r.wantLimitNear(45 * gib); len(g.Status().Faults) != 0 {
		t.Errorf("faults remain: %q", g.Status().Faults)
	}

	r.update(g, func(c *Config) { c.Budget = 200 * gib })
	r.wantLimitNear(180 * gib)
	r.wantLogged("above the cgroup's memory limit", 1)

	r.write("cg/memory.max", "max")
	r.update(g, func(c *Config) { c.Budget = 0 })
	if got := probe.InForce().Limit; got != found.Limit || g.Status().Budget != 0 {
		t.Errorf("with the budget lifted got a limit of %v, want the program's own", got)
	}
}

func TestNeighboursCountAgainstTheCgroupsBudget(t *testing.T) {
	r := newRig(t)
	r.cgroup(100*gib, 40*gib+512*mib)
	r.start(Config{})
	r.wantLimitNear(50 * gib)
}

func TestRivalIsOverruledAndToldOnce(t *testing.T) {
	r := newRig(t)
	g := r.start(Config{GOGC: 400})
	for range 3 {
		debug.SetGCPercent(10)
		step(g)
		step(g)
	}
	r.wantInForce(400, int64(found.Limit))
	r.wantLogged("other code has changed", 1)
}

var sink []byte

func TestAdaptsToTheRealRuntime(t *testing.T) {
	r := newRig(t)
	g := r.start(Config{Budget: 64 * gib, Interval: 10 * time.Millisecond})
	r.eventually("raised GOGC", func() bool {
		for range 1000 {
			sink = make([]byte, 4096)
		}
		return g.Status().GOGC >= 200
	})
	r.wantLogged("\n", 1)
}

func TestTickDoesNotAllocate(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere, opening the file allocates")
	}
	r := newRig(t)
	r.cgroup(100*gib, 0)
	for _, file := range []string{"", r.write("good", `{"gogc": 400, "ramp": "1m"}`), r.write("bad", "{"), filepath.Join(r.root, "missing")} {
		g := r.start(Config{File: file})
		if n := testing.AllocsPerRun(100, func() { step(g) }); n != 0 {
			t.Errorf("file %q: a tick allocates %v times, want 0", file, n)
		}
		g.Stop()
	}
}

func TestConcurrentUse(t *testing.T) {
	r := newRig(t)
	config := Config{Budget: 10 * gib, Interval: time.Millisecond, Logger: slog.New(slog.DiscardHandler)}
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for range 50 {
				g, err := start(config, r.root)
				if err != nil {
					g = Running()
				}
				fixed := config
				fixed.GOGC = 200 + i
				if err := g.Update(fixed); err != nil && !errors.Is(err, ErrStopped) {
					t.Error(err)
				}
				g.Status()
				Admit()
				g.Stop()
			}
		})
	}
	group.Wait()
	r.wantInForce(found.GOGC, int64(found.Limit))
}

func BenchmarkTick(b *testing.B) {
	g, err := Start(Config{Budget: gib, Interval: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	defer g.Stop()
	b.Run("full", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			step(g)
		}
	})
	b.Run("hurried", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			g.turn.Lock()
			g.tick()
			g.turn.Unlock()
		}
	})
}
