package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/inspect"
	"github.com/gctriage/gctriage/internal/command/analyze"
	"github.com/gctriage/gctriage/internal/command/watch"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A watchRun is the flags of watch, and what they lead to.
type watchRun struct {
	gatherer
	config             watch.Config
	listen             string
	duration, interval time.Duration
	out                *output[report.Report]
	server             *watch.Server
	captureDir         string
	captureLimit       units.Bytes
	runsCommand        bool
}

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch {SOURCE | --pid N | -- COMMAND...}",
		Short: "Follow a running process on a live page",
		Long: `Watch follows a running process. It prints each finding when it appears, and
serves the HTML report, updated each second. Ctrl-C prints the final report.

The source is a service's URL, a GODEBUG=gctrace=1 log that is still growing, or
- for standard input. With -- COMMAND, gctriage runs the program with the GC log
on. --pid reads a running process, alone or together with its URL.

--capture DIR saves a bundle of evidence when a problem begins, and when the
process ends. gctriage analyze DIR then reads them all as one report.`,
		Example: `  gctriage watch --memory 512MiB http://127.0.0.1:6060
  sudo gctriage watch --pid 4121
  gctriage watch --memory 512MiB --capture incidents http://127.0.0.1:6060
  gctriage watch /var/log/app.log
  kubectl logs -f deploy/api | gctriage watch --memory 2Gi -
  gctriage watch --listen 7070 -o report.html -- ./server`,
	}
	r := &watchRun{gatherer: gatherer{app: a}}
	analysisFlags(cmd, &r.options)
	flags := cmd.Flags()
	flags.StringVar(&r.options.SourceDir, "src", "", "the program's source `directory`, to show allocating lines")
	flags.StringVar(&r.listen, "listen", "127.0.0.1:0",
		"serve the page on this `address`, or on this port of 127.0.0.1; port 0 is any free one")
	flags.DurationVar(&r.config.Window, "window", time.Hour, "how much of the past to keep and judge")
	flags.DurationVar(&r.duration, "duration", 0, "stop after this long (default: at Ctrl-C)")
	flags.DurationVar(&r.interval, "interval", 0,
		"how often to read a URL or a process (default: 1s, or less often if a reading pauses it)")
	r.captureFlags(cmd)
	r.endpoint.registerAccess(cmd)
	r.pidFlag(cmd)
	r.saveFlag(cmd)
	r.out = newDocumentOutput(a, cmd, analyze.Document, writers[report.Report]{formatHTML: analyze.WritePage})

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sources, command, err := r.splitCommand(cmd, args)
		if err != nil {
			return err
		}
		if err := r.checkWatch(sources); err != nil {
			return err
		}
		if r.server, err = watch.Listen(r.listen); err != nil {
			return err
		}
		defer r.server.Close()
		if err := r.openCaptures(cmd); err != nil {
			return err
		}
		if command != nil {
			return r.command(cmd.Context(), command)
		}
		return r.source(cmd.Context(), sources)
	}
	return cmd
}

const (
	leastWatchWindow   = 10 * time.Second
	leastWatchInterval = 100 * time.Millisecond
)

func (r *watchRun) checkWatch(sources []string) error {
	switch {
	case len(sources) > 1:
		return errors.New("watch follows one source; for a service with two ports, use --metrics-url and --pprof-url")
	case r.pid > 0 && len(sources) == 1 && !isEndpoint(sources[0]):
		return errors.New("watch follows a process alone or with its URL; for its log too, use gctriage analyze")
	case r.config.Window < leastWatchWindow:
		return fmt.Errorf("--window must be at least %v, such as 15m; got %v", leastWatchWindow, r.config.Window)
	case r.duration < 0:
		return fmt.Errorf("--duration must be positive, such as 10m; got %v", r.duration)
	case r.interval != 0 && (r.interval < leastWatchInterval || r.interval > r.config.Window):
		return fmt.Errorf("--interval must be from %v to the --window, such as 5s; got %v", leastWatchInterval, r.interval)
	}
	return cmp.Or(r.out.prepare(sources...), r.check(sources))
}

// during serves the page while follow runs, which --duration bounds.
func (r *watchRun) during(ctx context.Context, follow func(context.Context, *watch.Watcher)) *watch.Watcher {
	r.config.Options = r.options
	line := r.app.newProgress()
	r.config.Announce = func(e watch.Event) { r.app.announce(line, e) }
	w := watch.New(r.config)
	r.server.Serve(w)
	r.app.warn("watching %s at %s (Ctrl-C to stop)", r.config.Name, r.server.URL)
	if r.server.Exposed {
		r.app.warn("the page has no password, and other machines can reach it; an SSH tunnel to 127.0.0.1 is safer")
	}
	if line.terminal && !r.runsCommand { // whose own output would be drawn over
		defer line.follow(w.Status)()
	}
	ctx, stop := context.WithCancel(ctx)
	if r.duration > 0 {
		defer time.AfterFunc(r.duration, stop).Stop()
	}
	var refreshing sync.WaitGroup
	refreshing.Go(func() { w.Run(ctx) })
	refreshing.Go(func() {
		w.Capture(ctx)
		stop()
	})
	follow(ctx, w)
	stop()
	refreshing.Wait()
	w.Finish()
	return w
}

// command reports on the whole run, as analyze does: by then the system has
// measured the program too.
func (r *watchRun) command(ctx context.Context, command []string) error {
	if err := child.Check(command); err != nil {
		return err
	}
	r.config.Name, r.runsCommand = filepath.Base(command[0]), true
	var final report.Report
	var err error
	r.during(ctx, func(ctx context.Context, w *watch.Watcher) {
		log := w.Log()
		defer log.Close()
		r.live, r.onFailure = log, w.CommandFailed
		final, err = r.analyze(ctx, nil, command, r.out.childStdout())
	})
	if err != nil {
		return err
	}
	return cmp.Or(r.out.write(final), r.failed)
}

// source follows a URL, a process, a file or a pipe, and reports on what the window
// holds at the end.
func (r *watchRun) source(ctx context.Context, sources []string) (err error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	var target *inspect.Target
	if r.pid > 0 {
		if target, err = inspect.Open(r.pid); err != nil {
			return err
		}
		defer target.Close()
	}
	var follow func(context.Context, *watch.Watcher)
	if len(sources) == 0 || isEndpoint(sources[0]) {
		follow, err = r.poll(ctx, sources, target)
	} else {
		follow, err = r.open(sources[0])
	}
	if err != nil {
		return err
	}
	w := r.during(ctx, follow)
	final, err := w.Report()
	if err != nil {
		return err
	}
	analyze.ExplainSites(context.WithoutCancel(ctx), r.options.SourceDir, final)
	// Whichever of the two fails, the other is not lost.
	if err = r.out.write(final); errors.As(err, new(atomicfile.Interrupted)) {
		return err
	}
	return errors.Join(err, r.save(w.Evidence()))
}

// open checks a log and names it, and returns how to follow it.
func (r *watchRun) open(name string) (func(context.Context, *watch.Watcher), error) {
	stream := r.app.itemOf(name)
	switch info, err := os.Stat(name); {
	case name == "-":
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s: no such file; give a growing log, a URL, - for standard input, or -- COMMAND", name)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; give the log in it that is still growing", name)
	case info.Mode().IsRegular():
		r.config.Name = name
		f, err := openPlain(stream)
		if err != nil {
			return nil, err
		}
		f.Close()
		tail, err := watch.OpenTail(name)
		return func(ctx context.Context, w *watch.Watcher) { w.Follow(ctx, tail) }, err
	}
	r.config.Name = stream.Name
	open := func() (io.ReadCloser, error) { return openPlain(stream) }
	return func(ctx context.Context, w *watch.Watcher) { w.Read(ctx, open) }, nil
}

// openPlain refuses an archive, of which watch would see only the lines that
// happen to be plain. It waits for no more than the first bytes of a stream.
func openPlain(item evidence.Item) (io.ReadCloser, error) {
	from, err := item.Open()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(from)
	_, _ = buffered.Peek(1) // an error will show again when it is followed
	if head, _ := buffered.Peek(buffered.Buffered()); source.IsPacked(head) {
		from.Close()
		return nil, fmt.Errorf("%s is not a plain log, so it cannot be followed; use gctriage analyze", item.Name)
	}
	return struct {
		io.Reader
		io.Closer
	}{buffered, from}, nil
}

// dial finds a service's counters: at its URL if there is one, and in its process if that is not nil.
func (r *watchRun) dial(ctx context.Context, urls []string, target *inspect.Target) (*watch.Service, error) {
	if len(urls) == 0 {
		return watch.Inspect(ctx, target)
	}
	options, err := r.endpoint.options(urls[0])
	if err != nil {
		return nil, err
	}
	if target != nil {
		if err := checkServes(ctx, target, options); err != nil {
			return nil, err
		}
	}
	service, err := watch.Dial(ctx, options)
	if err == nil && target != nil {
		err = service.Add(ctx, target)
	}
	return service, err
}

// poll returns how to follow a service, and warns where reading it costs it a pause.
func (r *watchRun) poll(
	ctx context.Context, urls []string, target *inspect.Target,
) (func(context.Context, *watch.Watcher), error) {
	service, err := r.dial(ctx, urls, target)
	if err != nil {
		return nil, err
	}
	r.config.Name = service.Name
	if r.interval > 0 {
		service.Interval = r.interval
	} else if service.StopsTheWorld {
		r.app.warn("each reading briefly pauses the service, so --interval is %v", service.Interval)
	}
	return func(ctx context.Context, w *watch.Watcher) { w.Poll(ctx, service) }, nil
}

// announce keeps an event to one line in a pipe or a file, where people search by line.
func (a *app) announce(line *progress, e watch.Event) {
	if !line.terminal {
		a.warn("%v", e)
		return
	}
	// A failure of standard error has nowhere to be told.
	line.replace(func() { _ = e.WriteText(a.stderr, takesColour(a.stderr)) })
}
