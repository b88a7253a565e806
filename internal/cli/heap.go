package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/units"
	heapreport "github.com/gctriage/gctriage/internal/command/heap"
	"github.com/gctriage/gctriage/internal/heap"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// heapRun is the flags of heap, and its work.
type heapRun struct {
	*app
	options    heap.Options
	duration   time.Duration
	base, save string
	out        *output[*heapreport.Result]
	progress   *progress
}

func (a *app) heapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "heap {PID | CORE --exe FILE | SNAPSHOT}",
		Short: "Show what holds a process's memory, and what grew",
		Long: `Heap names the variables, fields and goroutines that keep memory alive.

It reads a running Go process on Linux, a core file, or a snapshot from --save.
The program needs no changes. A process is stopped briefly and never written to.
Reading one needs the right to trace it: usually root or SYS_PTRACE.

One snapshot shows what is large or wasted. To find a leak, use --duration or
--base: they compare two snapshots and show what grew. A snapshot has sizes,
types and names, and none of the program's data.

The report is one screen. --details adds every finding, more holders and the
types. --format pprof writes the holders for go tool pprof.`,
		Example: `  gctriage heap 4121
  gctriage heap --duration 1m 4121
  gctriage heap --save monday.heap 4121
  gctriage heap --base monday.heap -o heap.html 4121
  gctriage heap --exe ./server core.4121`,
	}
	h := &heapRun{app: a}
	flags := cmd.Flags()
	flags.StringVar(&h.options.Exe, "exe", "", "the executable `file` of a core, or an unstripped copy for a process")
	flags.DurationVar(&h.duration, "duration", 0, "read the process again after this `time`, and show what grew")
	flags.StringVar(&h.base, "base", "", "show what grew since this `snapshot`")
	flags.StringVar(&h.save, "save", "", "keep the snapshot in this `file`; with --duration, the later one")
	flags.DurationVar(&h.options.MaxStop, "max-stop", 2*time.Second,
		"refuse to stop the process for longer than this `time`")
	h.out = newDocumentOutput(a, cmd, (*heapreport.Result).Document, writers[*heapreport.Result]{
		formatText: h.writeText, formatHTML: heapreport.WritePage, formatPprof: heapreport.WriteProfile,
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give one PID, core file or snapshot; to compare two, give the earlier as --base")
		}
		return h.run(cmd.Context(), args[0])
	}
	return cmd
}

func (h *heapRun) writeText(w io.Writer, r *heapreport.Result) error {
	if details, _ := h.out.cmd.Flags().GetBool("details"); details {
		return r.Details().Text(w, h.out.styled())
	}
	return r.Screen().Text(w, h.out.styled())
}

func (h *heapRun) run(ctx context.Context, arg string) error {
	target, err := findHeapTarget(arg)
	if err != nil {
		return err
	}
	if err := h.check(target); err != nil {
		return err
	}
	h.progress = h.newProgress()
	h.progress.shown = time.Now() // so that the first line in a pipe is the one about the stop
	h.options.Progress = h.progress.show
	var base *snapshot.Snapshot
	if h.base != "" {
		if base, err = h.readSnapshot(h.base); err != nil {
			return fmt.Errorf("--base %w", err)
		}
	}
	latest, err := h.read(ctx, target)
	if err != nil {
		return err
	}
	var result *heapreport.Result
	var badBase error
	switch {
	case h.duration > 0:
		result, latest = h.follow(ctx, target, latest)
	case base == nil:
		result = heapreport.New(latest)
	default:
		if result, badBase = heapreport.Compare(base, latest); badBase != nil {
			if badBase = fmt.Errorf("--base %s: %w", h.base, badBase); target.kind == snapshotFile {
				return badBase
			}
			// The process has paid for this reading, so it is not thrown away.
			result = heapreport.New(latest, "Growth is unknown: "+badBase.Error()+".")
		}
	}
	var unsaved error
	if h.save != "" {
		if unsaved = latest.Save(h.save); errors.As(unsaved, new(atomicfile.Interrupted)) {
			return unsaved
		}
	}
	return cmp.Or(h.out.write(result), unsaved, badBase)
}

// check finds every mistake that it can before a process is stopped.
func (h *heapRun) check(target heapTarget) error {
	switch {
	case h.duration < 0:
		return errors.New("--duration cannot be negative; give a time such as 1m")
	case h.options.MaxStop <= 0:
		return errors.New("--max-stop must be above zero; give a time such as 500ms")
	case h.duration > 0 && h.base != "":
		return errors.New("--duration and --base each give the earlier snapshot; use one of them")
	case h.duration > 0 && target.kind != runningProcess:
		return errors.New("--duration needs the PID of a running process; to compare files, give the earlier as --base")
	case h.options.Exe != "" && target.kind == snapshotFile:
		return fmt.Errorf("%s is not a core file, and --exe cannot rename what is in a snapshot; "+
			"use --exe when taking the snapshot", target.path)
	case h.base == "-" && target.path == "-":
		return errors.New("standard input can give only one snapshot; name a file for the other")
	case h.save == "-":
		return errors.New("--save needs a file; for standard output give /dev/stdout, and -o for the report")
	}
	if h.options.Exe != "" {
		if _, err := os.Stat(h.options.Exe); err != nil {
			return fmt.Errorf("--exe: %w; give the program's executable file", err)
		}
	}
	if err := h.out.prepare(target.path, h.base, h.options.Exe); err != nil || h.save == "" {
		return err
	}
	return atomicfile.Check(h.save, atomicfile.Usual)
}

func (h *heapRun) read(ctx context.Context, target heapTarget) (s *snapshot.Snapshot, err error) {
	if target.kind == snapshotFile {
		return h.readSnapshot(target.path)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	defer h.progress.clear()
	options := h.options
	options.Announce = func(plan heap.Plan) {
		h.progress.clear()
		h.warn("stopping process %d for about %s (predicted), and using about %v to read it",
			target.pid, units.Seconds(plan.Stop.Seconds()), plan.Memory)
	}
	if target.kind == coreFile {
		s, err = heap.FromCore(ctx, target.path, options)
	} else {
		s, err = heap.FromProcess(ctx, target.pid, options)
	}
	if err != nil && ctx.Err() != nil {
		return nil, failure{errors.New("interrupted before the heap was read")}
	}
	return s, err
}

// follow waits for --duration. Ctrl-C ends the wait, and another the second reading.
func (h *heapRun) follow(ctx context.Context, target heapTarget, first *snapshot.Snapshot,
) (*heapreport.Result, *snapshot.Snapshot) {
	waiting, stop := interruptible(ctx)
	defer stop()
	defer h.progress.clear()
	// On Linux the handle stays with this process, even if its number is used again.
	process, err := os.FindProcess(target.pid)
	return heapreport.Process{
		Read:     func() (*snapshot.Snapshot, error) { return h.read(ctx, target) },
		Ended:    func() bool { return err != nil || errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone) },
		Progress: h.progress.show,
	}.Follow(waiting, first, h.duration)
}
