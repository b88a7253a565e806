package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/command/tune"
)

const defaultTuneTime = 2 * time.Minute

func (a *app) tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune --memory SIZE -- COMMAND...",
		Short: "Find a setting by running the program, and prove it",
		Long: `Tune runs a command about 30 times: unchanged (the baseline), and with other
values of GOGC and GOMEMLIMIT. It recommends a setting only if new runs confirm
the gain, and says what that costs. --details adds the figures of each setting,
and text to paste into a Dockerfile, Kubernetes or Go.

A batch program runs to its end. For a server, give --load-url, or --ready and
--load; tune starts it, warms it up, measures it and stops it. The command's
output is shown for the first run only. Ctrl-C prints the results so far.

Every run must start from the same state. If the program changes files or a
database, give --reset a command that restores them. Its time is not measured.`,
		Example: `  gctriage tune --memory 512MiB -- ./import data.json
  gctriage tune --memory 256MiB --goal memory -- go run ./cmd/report
  gctriage tune --memory 512MiB --reset 'cp seed.db app.db' -- ./migrate app.db
  gctriage tune --memory 1GiB --ready http://127.0.0.1:8080/healthz \
      --load-url 'http://127.0.0.1:8080/search?q=go' --requests 20000 -- ./server`,
	}
	var opts tune.Options
	var server serverFlags
	var reset string
	memoryFlag(cmd, &opts.Memory)
	goalFlag(cmd, &opts.Goal)
	cmd.Flags().DurationVar(&opts.Time, "time", defaultTuneTime, "stop after this `duration` at the latest")
	cmd.Flags().StringVar(&reset, "reset", "", "restore the program's state with this shell `command` before every run")
	server.register(cmd)
	out := newDocumentOutput(a, cmd, (*tune.Result).Document, writers[*tune.Result]{formatHTML: tune.WritePage})

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case cmd.ArgsLenAtDash() != 0 || len(args) == 0:
			return errors.New("tune runs a command; put it after --, as in: gctriage tune --memory 512MiB -- ./program")
		case opts.Memory == 0:
			return errors.New("tune needs to know how much memory the program may use; " +
				"add --memory with its container's limit, such as --memory 512MiB")
		case opts.Time <= 0:
			return errors.New("--time must be above zero; write it like 90s or 5m")
		}
		if err := out.prepare(); err != nil {
			return err
		}
		target := tune.Target{
			Args: args, Reset: reset, Input: regularFile(a.stdin), Stdout: out.childStdout(), Stderr: a.stderr,
		}
		if target.Server, err = server.server(cmd); err != nil {
			return err
		}
		if target.Server == nil && server.requests > 0 {
			a.warn("--requests is for servers, and is not used: every run of a batch program does the same work")
		}
		result, err := a.tune(cmd.Context(), target, opts)
		if err != nil {
			return err
		}
		if err := out.write(result); err != nil {
			return err
		}
		if err := result.Err(); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

// regularFile is standard input if it can be read once for each run, or nil.
func regularFile(stdin io.Reader) *os.File {
	if f, ok := stdin.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f
		}
	}
	return nil
}

// tune runs the experiment with a line of progress, until a signal ends it.
func (a *app) tune(ctx context.Context, target tune.Target, opts tune.Options) (*tune.Result, error) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	steps := make(chan tune.Step)
	var shown sync.WaitGroup
	shown.Go(func() { a.showSteps(steps) })
	opts.Progress = func(step tune.Step) { steps <- step }
	defer func() {
		close(steps)
		shown.Wait()
		stop()
	}()
	return tune.Tune(ctx, target, opts)
}

var phaseWords = map[tune.Phase]string{
	tune.PhasePilot: "measuring", tune.PhaseScreen: "trying", tune.PhaseConfirm: "confirming",
}

// showSteps counts the time down, until steps is closed.
func (a *app) showSteps(steps <-chan tune.Step) {
	// The first run's output shares the terminal, so no line is redrawn under it.
	pilot, later := &progress{w: a.stderr}, a.newProgress()
	defer later.clear()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for step, more := <-steps; more; {
		line := later
		if step.Phase == tune.PhasePilot {
			line = pilot
		}
		left := max(time.Until(step.Deadline), 0).Round(time.Second)
		line.show(fmt.Sprintf("run %d, at most %v left, %s: %s", step.Number, left, phaseWords[step.Phase], step.Setting))
		select {
		case step, more = <-steps:
		case <-tick.C:
		}
	}
}
