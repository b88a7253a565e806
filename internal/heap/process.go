package heap

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// FromProcess stops a process briefly, and reads its heap.
func FromProcess(ctx context.Context, pid int, o Options) (*snapshot.Snapshot, error) {
	target, err := process.Open(pid)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	s, err := fromProcess(ctx, target, target.WhileStopped, o)
	switch {
	case err == nil, errors.Is(err, process.ErrPermission):
		return s, err
	case errors.Is(err, goprog.ErrNotGo):
		err = fmt.Errorf("%w; if it only starts the service, as a shell does, give the service's own PID", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%w; it is running again, and a higher --max-stop allows more than %s", err,
			units.Seconds(o.MaxStop.Seconds()))
	case errors.Is(err, frozen.ErrTooLarge):
		err = fmt.Errorf("%w; %s", err, howToGetRoom)
	case errors.Is(err, frozen.ErrMismatch), errors.Is(err, process.ErrUnmapped):
		err = fmt.Errorf("%w; try again, and if it fails again, report it with the output of go version -m", err)
	}
	return nil, fmt.Errorf("process %d (%s): %w", target.PID, target.Name, err)
}

// A stopper is process.Process.WhileStopped.
type stopper func(longest time.Duration, work func([]process.Thread, time.Time) error) (time.Duration, error)

func fromProcess(ctx context.Context, target *process.Process, whileStopped stopper, o Options,
) (*snapshot.Snapshot, error) {
	defer volunteer()()
	if info, err := target.Exe.Stat(); err != nil {
		return nil, err
	} else if _, err := fit(overhead + units.Bytes(info.Size()/2)); err != nil { // its tables of functions and types
		return nil, err
	}
	o.progress("reading the executable")
	p, err := goprog.Open(target, target.Exe, target.Entry)
	if errors.Is(err, goprog.ErrOtherBuild) {
		return nil, errors.New("its memory does not match its executable, which may be packed or emulated")
	} else if err != nil {
		return nil, err
	}
	if o.Exe != "" {
		file, err := useNames(p, o.Exe)
		if err != nil {
			return nil, err
		}
		defer file.Close()
	}
	j, err := start(ctx, p, frozen.Source{Memory: target, Size: math.MaxInt64 / 4}, o)
	if err != nil {
		return nil, err
	}
	defer spareMemory()()
	o.progress("reserving memory for a copy")
	plan := Plan{Stop: j.reader.Prepare(ctx, j.survey), Memory: j.budget.need}
	if plan.Stop > o.MaxStop {
		return nil, fmt.Errorf("it would be stopped for about %s, which is over --max-stop %s; it was not stopped, "+
			"and a higher --max-stop allows that", units.Seconds(plan.Stop.Seconds()),
			units.Seconds(o.MaxStop.Seconds()))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	} else if o.Announce != nil {
		o.Announce(plan)
	}
	s := j.snapshot
	s.Program.Name, s.Program.PID, s.Taken, s.Totals.RSS = target.Name, target.PID, time.Now(), target.RSS()
	var h *frozen.Heap
	stopped, err := whileStopped(o.MaxStop, func(threads []process.Thread, deadline time.Time) (err error) {
		late := fmt.Errorf("copying took longer than predicted: %w", os.ErrDeadlineExceeded)
		ctx, cancel := context.WithDeadlineCause(ctx, deadline, late)
		defer cancel()
		h, err = j.reader.Copy(ctx, threads, j.budget.allowed)
		return err
	})
	if s.Stopped = &stopped; err != nil {
		return nil, err
	}
	return j.analyze(ctx, h)
}
