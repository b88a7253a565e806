package tune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/wait"
)

// resetting gives a program a reset that takes some time, and from its nth call on is bad.
func resetting(p *program, takes time.Duration, n int, bad resetter) (calls *int) {
	calls = new(int)
	p.reset = func(ctx context.Context) (resetResult, error) {
		if *calls++; bad != nil && *calls >= n {
			return bad(ctx)
		}
		wait.For(ctx, takes)
		return resetResult{}, nil
	}
	return calls
}

func failingReset(context.Context) (resetResult, error) {
	return resetResult{problem: "exited with status 5", output: ": locked"}, nil
}

func hangingReset(ctx context.Context) (resetResult, error) {
	<-ctx.Done()
	return resetResult{output: ": waiting"}, nil
}

func TestResetComesBeforeEveryRun(t *testing.T) {
	p, runs := typical(), 0
	// It takes longer than a run that has hung, so it must not count as part of one.
	calls := resetting(p, 10*time.Second, 0, nil)
	p.adjust = func(gc.Setting, map[Metric]float64) {
		if runs++; runs != *calls {
			t.Errorf("run %d came after %d resets", runs, *calls)
		}
	}
	p.noise = 0.01
	r := p.tune(t, 1, usualOptions)
	wantOutcome(t, r, Confirmed, "of its CPU, measured")
	if *calls != len(r.Runs) || r.Err() != nil {
		t.Errorf("%d resets for %d runs, error %v; want one for each", *calls, len(r.Runs), r.Err())
	}
}

func TestBadResetKeepsTheRunsSoFar(t *testing.T) {
	for want, bad := range map[string]resetter{
		"exited with status 5: locked":                             failingReset,
		"did not finish within 30 s, a quarter of --time: waiting": hangingReset,
	} {
		for _, n := range []int{1, 2, 7} {
			p := typical()
			calls := resetting(p, 0, n, bad)
			r := p.tune(t, 1, usualOptions)
			want := fmt.Sprintf("before run %d, the --reset command %s", n, want)
			wantOutcome(t, r, Failed, want)
			if len(r.Runs) != n-1 || *calls != n || fmt.Sprint(r.Err()) != want {
				t.Errorf("%d runs, %d resets, error %v; want it to stop %s", len(r.Runs), *calls, r.Err(), want)
			}
			formats(t, r)
		}
	}
}

func TestBadResetKeepsAProvedWinner(t *testing.T) {
	p := typical()
	p.noise = 0.005
	resetting(p, 0, len(p.tune(t, 1, usualOptions).Runs), failingReset)
	r := p.tune(t, 1, usualOptions)
	wantOutcome(t, r, Confirmed, "Tuning stopped early")
	if r.Err() == nil {
		t.Error("got no error")
	}
}

func TestResetThatMeetsTheDeadlineHasNotHung(t *testing.T) {
	p := typical()
	p.work = 15 // the seventh run starts with less than a quarter of the time left
	resetting(p, 0, 7, hangingReset)
	if r := p.tune(t, 1, usualOptions); r.Err() != nil || len(r.Runs) != 6 {
		t.Errorf("error %v after %d runs, want none after 6", r.Err(), len(r.Runs))
	}
}

func needShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
}

func TestShellReset(t *testing.T) {
	needShell(t)
	for command, want := range map[string]resetResult{
		"true":                       {},
		"sleep 60 >/dev/null 2>&1 &": {leftovers: true},
		"echo a; echo b; echo c >&2; echo d; false": {problem: "exited with status 1", output: ": b | c | d"},
	} {
		if got, err := shellReset(command)(t.Context()); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", command, got, err, want)
		}
	}
}

func TestInterruptionEndsAResetAndItsChildren(t *testing.T) {
	needShell(t)
	path := filepath.Join(t.TempDir(), "pid")
	ctx, cancel := context.WithCancel(t.Context())
	pid := 0
	go func() {
		for pid == 0 && wait.For(ctx, 10*time.Millisecond) {
			text, _ := os.ReadFile(path)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		}
		cancel()
	}()
	reset := fmt.Sprintf("trap '' TERM; sleep 600 & echo $! >'%s'; wait", path)
	r, err := Tune(ctx, Target{Args: []string{self(t), "count"}, Reset: reset}, usualOptions)
	if err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, r, Inconclusive, "interrupted")
	sleeper, err := os.FindProcess(pid)
	if err == nil && !errors.Is(sleeper.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		t.Errorf("the reset's child %d still runs", pid)
	}
}

func TestSignsOfState(t *testing.T) {
	growing := func(m Metric, factor float64) func(*program) {
		return func(p *program) {
			scale := 1.0
			p.adjust = func(_ gc.Setting, values map[Metric]float64) {
				values[m] *= scale
				scale *= factor
			}
		}
	}
	afterFirst := func(share float64) func(*program) {
		return func(p *program) {
			scale := 1.0
			p.adjust = func(_ gc.Setting, values map[Metric]float64) {
				values[Cycles] *= scale
				scale = share
			}
		}
	}
	failsLater := func(work float64) func(*program) {
		return func(p *program) {
			next := noFailure
			p.work, p.trouble = work, func(gc.Setting) (now failure) { now, next = next, crashed; return now }
		}
	}
	for name, test := range map[string]struct {
		change func(*program)
		says   string
	}{
		"steady":                      {func(*program) {}, ""},
		"memory grows":                {growing(PeakRSS, 1.03), "peak RSS changed"},
		"memory grows a little":       {growing(PeakRSS, 1.01), ""},
		"CPU time falls":              {growing(CPU, 0.95), "CPU time changed"},
		"the work is done once":       {afterFirst(0.4), "from 60 in its first run to 24"},
		"a little is done once":       {afterFirst(0.6), ""},
		"a second start fails":        {failsLater(0.5), "not a later one"},
		"the same, and time is short": {failsLater(14), "not a later one"},
	} {
		for _, advice := range []string{"with --reset 'COMMAND'", "Check that --reset restores"} {
			p := typical()
			if test.change(p); strings.HasPrefix(advice, "Check") {
				resetting(p, 0, 0, nil)
			}
			notes := strings.Join(p.tune(t, 1, usualOptions).Notes, " ")
			if !strings.Contains(notes, test.says) || strings.Contains(notes, advice) != (test.says != "") {
				t.Errorf("%s: got the notes %q, want %q", name, notes, test.says)
			}
		}
	}
}
