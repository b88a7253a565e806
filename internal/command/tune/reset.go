package tune

import (
	"context"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A resetter restores the program's state, and stops when ctx is done. An error means
// that it could not be started.
type resetter func(ctx context.Context) (resetResult, error)

// A resetResult is how the --reset command ended.
type resetResult struct {
	// problem is empty if it succeeded, and output the end of what it printed.
	problem, output string
	// leftovers says that it left processes running, which were stopped.
	leftovers bool
}

// shellReset is nil without a command.
func shellReset(command string) resetter {
	if command == "" {
		return nil
	}
	return func(ctx context.Context) (resetResult, error) {
		var output outputTail
		r, err := runShell(ctx, command, &output, &output)
		if err != nil {
			return resetResult{}, err
		}
		defer r.Close()
		result := resetResult{output: output.quoteEnd(), leftovers: r.Leftovers}
		if r.Err() != nil {
			result.problem = r.Exit.String()
		}
		return result, nil
	}
}

// A reset may take one part in resetParts of the time. Any slower, and too few runs
// would fit to prove anything.
const resetParts = 4

const leftoversNote = "The --reset command left processes running, which were stopped before each run. " +
	"Start what the program needs before you run tune, or through a service manager."

// resetState reports whether the next run may start. A reset that fails or hangs ends
// the experiment as Ctrl-C does, so that the runs so far are still reported.
func (e *experiment) resetState(ctx context.Context) (ready bool, err error) {
	if e.reset == nil {
		return true, nil
	}
	patience := e.Time / resetParts
	limit := min(patience, time.Until(e.deadline))
	resetCtx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r, err := e.reset(resetCtx)
	switch {
	case err != nil, ctx.Err() != nil, resetCtx.Err() != nil && limit < patience:
		return false, err
	case resetCtx.Err() != nil:
		r.problem = "did not finish within " + units.Seconds(patience.Seconds()) + ", a quarter of --time"
	case r.problem == "":
		if r.leftovers && !slices.Contains(e.notes, leftoversNote) {
			e.note(leftoversNote)
		}
		return true, nil
	}
	e.resetFailure = "before run " + units.Count(int64(len(e.runs)+1)) + ", the --reset command " + r.problem + r.output
	e.stop()
	return false, nil
}
