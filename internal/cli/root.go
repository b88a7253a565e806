// Package cli is the command line, a file per command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// version is set by the release script.
var version string

// app is what every command gets from the process.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// failure marks a failed gate or child command, which exits with 1. Any other
// error is wrong usage or unusable input, and exits with 2.
type failure struct{ error }

// Run carries out a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	a.warn("%s", strings.Join(strings.Fields(err.Error()), " "))
	if stopped, ok := errors.AsType[atomicfile.Interrupted](err); ok {
		return 128 + int(stopped.Signal) // as a shell reports a program that the signal ended
	}
	if errors.As(err, new(failure)) {
		return 1
	}
	return 2
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gctriage",
		Short: "Find out whether a Go program's memory or garbage collector is the problem",
		Example: `  gctriage demo
  gctriage analyze --memory 512MiB app.log
  gctriage analyze -- ./server
  gctriage analyze http://127.0.0.1:6060
  gctriage compare --goal memory before.zip after.zip`,
		Version:       fmt.Sprintf("%s (%s)", buildVersion(), runtime.Version()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("gctriage {{.Version}}\n")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		a.analyzeCommand(), a.heapCommand(), a.explainCommand(), a.tuneCommand(), a.compareCommand(),
		a.checkCommand(), a.watchCommand(), a.vetCommand(), a.fleetCommand(), a.demoCommand(),
	)
	return root
}

// interruptible gives a context that the first Ctrl-C ends, so that a command can
// still report. A second ends the program.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// warn prints one line on standard error.
func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "gctriage:", safetext.Terminal(fmt.Sprintf(format, args...)))
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}
