package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/load"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Target is the command to tune.
type Target struct {
	Args []string
	// Input, if set, is a regular file that every run reads from its start.
	Input *os.File
	// Stdout and Stderr get the output of the first run alone.
	Stdout, Stderr io.Writer
	// Server is nil for a program that runs to its end.
	Server *Server
	// Reset, if set, is a shell command that runs before every run.
	Reset string
}

// stopGrace is short, since a server is stopped some thirty times.
const stopGrace = 2 * time.Second

// A launcher runs a target as a child process.
type launcher struct {
	Target
	memory units.Bytes
	server *serverLoad // nil for a batch program
}

// newLauncher refuses a --ready URL that answers already, since the load would then go
// to another process.
func newLauncher(ctx context.Context, target Target, memory units.Bytes) (*launcher, error) {
	if err := child.Check(target.Args); err != nil {
		return nil, err
	}
	b := &launcher{Target: target, memory: memory}
	if target.Server == nil {
		return b, nil
	}
	var err error
	if b.server, err = newServerLoad(*target.Server); err != nil {
		return nil, err
	}
	if load.IsReady(ctx, target.Server.Ready) {
		return nil, errors.New("something already answers at the --ready URL; stop it, since tune starts the server itself")
	}
	return b, nil
}

func settingInEnvironment() gc.Setting { return gc.FromEnv(os.Getenv("GOGC"), os.Getenv("GOMEMLIMIT")) }

// run is a runner. It gives a run that went wrong as a failure in the observation, not
// as an error.
func (b *launcher) run(ctx context.Context, t trial) (observation, error) {
	var stderr outputTail
	c := child.Command{Args: b.Args, Stderr: &stderr, MaxRSS: b.memory, Grace: stopGrace}
	o := observation{declared: settingInEnvironment(), values: map[Metric]float64{}}
	if t.setting != nil {
		c.Env, o.declared = t.setting.Env(), *t.setting
	}
	if t.pilot && b.Stderr != nil {
		c.Stdout, c.Stderr = b.Stdout, io.MultiWriter(&stderr, b.Stderr)
	}
	if b.Input != nil {
		if _, err := b.Input.Seek(0, io.SeekStart); err != nil {
			return o, fmt.Errorf("cannot read standard input again: %w", err)
		}
		c.Stdin = b.Input
	}
	p, err := child.Start(context.WithoutCancel(ctx), c)
	if err != nil {
		return o, err
	}
	// A run that is given up has nothing to finish, and may have hung.
	defer context.AfterFunc(ctx, p.Kill)()
	var w window
	if b.server != nil {
		w = b.server.drive(ctx, p)
		p.Stop()
	}
	r, err := p.Wait()
	if err != nil {
		return o, err
	}
	defer r.Close()

	switch {
	case r.OverBudget:
		o.failure = overBudget
	case ctx.Err() != nil && r.Stopped && !w.complete:
		o.failure, o.reason = unfinished, w.problem
	case w.exited, b.server == nil && r.Err() != nil:
		o.failure, o.reason = crashed, strings.TrimSpace(r.Exit.String()+" "+w.problem)+stderr.quote()
	case b.server != nil && !w.complete:
		o.failure, o.reason = crashed, w.problem
	}
	return o, b.measure(context.WithoutCancel(ctx), &o, r, w)
}

// measure fills in an observation. The figures of several programs, as under
// go test, are put together.
func (b *launcher) measure(ctx context.Context, o *observation, r *child.Result, w window) error {
	o.name = r.Evidence.Name
	for _, program := range r.Programs {
		u := program.Usage
		o.values[CPU] += max(u.CPU, time.Microsecond).Seconds()
		o.values[Duration] += u.Wall.Seconds()
		if u.PeakRSS != nil {
			o.values[PeakRSS] = max(o.values[PeakRSS], float64(*u.PeakRSS))
		}
	}
	if err := r.Unseen(); err != nil && o.failure != noFailure {
		return nil // the failure says more
	} else if err != nil {
		return err
	}
	recordings, err := source.Read(ctx, r.Evidence)
	if err != nil {
		return err
	}
	var cycles []gc.Cycle
	for _, rec := range recordings {
		s, err := summary.Build(rec, summary.Options{Memory: b.memory})
		if err != nil {
			return err
		}
		cycles = append(cycles, s.Timeline.Cycles...)
		if o.summary == nil || s.Get(summary.MarkCPU).Above(o.summary.Get(summary.MarkCPU).Or(0)) {
			u := cmp.Or(rec.Usage, &r.Programs[0].Usage) // the processes of one script share theirs
			o.summary, o.declared = s, gc.FromEnv(u.GOGC, u.GOMEMLIMIT)
		}
	}
	if w.complete {
		cycles = cycles[min(w.firstCycle, len(cycles)):min(w.endCycle, len(cycles))]
		o.requests = w.requests
		maps.Copy(o.values, w.values)
	}
	o.values[Cycles], o.values[MarkCPU], o.values[PauseMax] = float64(len(cycles)), 0, 0
	for _, c := range cycles {
		o.values[MarkCPU] += c.MarkCPU().Seconds()
		o.values[PauseMax] = max(o.values[PauseMax], c.LongestPause().Seconds())
	}
	return nil
}
