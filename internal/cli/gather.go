package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A gatherer turns a command's arguments into a report: files, standard input,
// URLs, a process id, or a command to run. Every command loads its sources through one.
type gatherer struct {
	app      *app
	endpoint endpointFlags
	pid      int // 0 without --pid
	options  report.Options
	savePath string
	// saveAccess is settled by check.
	saveAccess atomicfile.Access
	live       io.Writer // if set, gets a command's GC lines as they come
	// pasting says that the user types a source, which a status line would garble.
	pasting bool
	// failed is set once a command has run and failed. Its report still stands.
	failed error
	// leftOut has the files of no use among all that it has read.
	leftOut []recording.LeftOut
	// onFailure, if set, is then given the failure and the evidence, which it must not keep.
	onFailure func(error, evidence.Set)
}

func (a *app) newGatherer(cmd *cobra.Command) *gatherer {
	g := &gatherer{app: a}
	g.endpoint.register(cmd)
	return g
}

func (g *gatherer) saveFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&g.savePath, "save", "", "keep the raw evidence in this `file`, a bundle that is itself a source")
}

// splitCommand parts the sources from the command after "--".
func (g *gatherer) splitCommand(cmd *cobra.Command, args []string) (sources, command []string, err error) {
	dash := cmd.ArgsLenAtDash()
	switch {
	case dash < 0 && len(args) == 0 && g.pid == 0:
		err = fmt.Errorf("give a file, a URL, --pid N, - for standard input, or -- COMMAND (see %s --help)",
			cmd.CommandPath())
	case dash < 0:
		sources = args
	case dash == len(args):
		err = errors.New("no command after --; write it like -- ./server -port 8080")
	case dash > 0 || g.pid > 0:
		err = errors.New("give either sources or -- COMMAND, not both")
	default:
		command = args
	}
	return sources, command, err
}

// check finds the mistakes in the flags, before any long work.
func (g *gatherer) check(sources []string) error {
	o := g.options
	if o.Until > 0 && o.Since >= o.Until {
		return errors.New("--since is not before --until; both count from the process's start")
	}
	if clock.HasDate(o.SinceTime) && clock.HasDate(o.UntilTime) && clock.Sub(o.SinceTime, o.UntilTime) > 0 {
		return errors.New("--since is not before --until; swap them")
	}
	if o.SourceDir != "" {
		if _, err := srcfile.Open(o.SourceDir); err != nil {
			return fmt.Errorf("--src %w", err)
		}
	}
	if g.savePath != "" {
		if g.saveAccess = bundleAccess(sources); g.pid > 0 {
			g.saveAccess = atomicfile.Private
		}
		return atomicfile.Check(g.savePath, g.saveAccess)
	}
	return nil
}

// analyze reads the sources, or runs the command with its output to stdout.
func (g *gatherer) analyze(ctx context.Context, sources, command []string, stdout io.Writer) (report.Report, error) {
	var recordings []*recording.Recording
	err := g.check(sources)
	if err == nil && command != nil {
		recordings, err = g.run(ctx, command, stdout)
	} else if err == nil {
		recordings, err = g.read(ctx, sources...)
	}
	if err != nil {
		return report.Report{}, err
	}
	defer g.app.newProgress().during("Analysing")()
	r, err := report.Analyze(recordings, g.options)
	r.LeftOut = append(r.LeftOut, g.leftOut...)
	return r, err
}

// run measures a command in the foreground. One that fails still gives its recordings,
// if any Go program ran.
func (g *gatherer) run(ctx context.Context, command []string, stdout io.Writer) ([]*recording.Recording, error) {
	if isTerminal(g.app.stderr) && g.live == nil { // the command owns the terminal, so one plain line must do
		g.app.warn("running the command; the report follows when it ends, or after Ctrl-C")
	}
	run, err := child.Run(ctx, child.Command{
		Args: command, Stdin: g.app.stdin, Stdout: stdout, Stderr: g.app.stderr, Live: g.live, Foreground: true,
	})
	if err != nil {
		return nil, err
	}
	defer run.Close()
	if err := run.Err(); err != nil {
		g.failed = failure{err}
	}
	if err := run.Unseen(); err != nil {
		return nil, cmp.Or(g.failed, err)
	}
	if g.failed != nil && g.onFailure != nil {
		g.onFailure(g.failed, run.Evidence)
	}
	// ctx may be what ended the command, and its report is still wanted.
	return g.decode(context.WithoutCancel(ctx), run.Evidence)
}

// checkFiles reads the files beside a URL or a process on their own first, so that a bad one
// shows before a long capture and not after it. A pipe can be read only once.
func checkFiles(ctx context.Context, names []string) error {
	var set evidence.Set
	for _, name := range names {
		if !readableOnce(name) {
			set.Items = append(set.Items, evidence.File(name))
		}
	}
	if _, err := source.Read(ctx, set); !errors.Is(err, source.ErrNothing) {
		return err
	}
	return nil
}

// read takes files, "-", a URL and the process of --pid as evidence of one report.
func (g *gatherer) read(ctx context.Context, sources ...string) ([]*recording.Recording, error) {
	files := slices.DeleteFunc(slices.Clone(sources), isEndpoint)
	if urls := len(sources) - len(files); urls > 1 {
		return nil, errors.New("give one URL; for a service with two ports, use --metrics-url and --pprof-url")
	} else if urls == 1 || g.pid > 0 {
		if err := checkFiles(ctx, files); err != nil {
			return nil, err
		}
	}
	var set evidence.Set
	if g.pid > 0 && len(files) == len(sources) {
		var err error
		if set, err = g.captureProcess(ctx, ""); err != nil {
			return nil, err
		}
	}
	for i, name := range sources {
		switch {
		case slices.Contains(sources[:i], name):
		case isEndpoint(name):
			capture, err := g.capture(ctx, name)
			if err != nil {
				return nil, err
			}
			set.Name, set.Notes, set.Items = capture.Name, capture.Notes, append(set.Items, capture.Items...)
		default:
			if f, ok := g.app.stdin.(*os.File); ok && name == "-" && term.IsTerminal(int(f.Fd())) {
				g.app.warn("reading the terminal: paste the log, then press Ctrl-D")
				g.pasting = true
			}
			set.Items = append(set.Items, g.app.itemOf(name))
		}
	}
	return g.decode(ctx, set)
}

func (g *gatherer) capture(ctx context.Context, url string) (evidence.Set, error) {
	if g.pid > 0 {
		return g.captureProcess(ctx, url)
	}
	return g.app.captureEndpoint(ctx, url, &g.endpoint)
}

// decode reads the evidence and, once it has proved usable, saves it.
func (g *gatherer) decode(ctx context.Context, set evidence.Set) ([]*recording.Recording, error) {
	var save func(evidence.Set) error
	if g.savePath != "" {
		save = g.save
	}
	if !g.pasting {
		defer g.app.newProgress().during("Reading the evidence")()
	}
	result, err := source.Load(ctx, set, save)
	g.leftOut = append(g.leftOut, result.LeftOut...)
	return result.Recordings, err
}

// itemOf is the content of a path, or of standard input for "-".
func (a *app) itemOf(name string) evidence.Item {
	if name == "-" {
		return evidence.Stream("stdin", a.stdin)
	}
	item := evidence.File(name)
	item.Once = readableOnce(name)
	return item
}
