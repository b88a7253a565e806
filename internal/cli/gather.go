package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A gatherer turns a command's arguments into recordings: files, standard
// input, URLs, or a command to run.
type gatherer struct {
	app      *app
	endpoint endpointFlags
	savePath string
	live     io.Writer // if set, gets a command's GC lines as they come
}

func (a *app) newGatherer(cmd *cobra.Command) *gatherer {
	g := &gatherer{app: a}
	g.endpoint.register(cmd)
	return g
}

func (g *gatherer) saveFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&g.savePath, "save", "", "keep the raw evidence in this `file`, a bundle that is itself a source")
}

// An observation is what was gathered.
type observation struct {
	recordings []*recording.Recording
	// failed is set where a command ran and failed. Its report still stands.
	failed error
}

// splitCommand parts the sources from the command after "--".
func splitCommand(cmd *cobra.Command, args []string) (sources, command []string, err error) {
	dash := cmd.ArgsLenAtDash()
	switch {
	case dash < 0 && len(args) == 0:
		err = fmt.Errorf("give a file, a URL, - for standard input, or -- COMMAND (see %s --help)", cmd.CommandPath())
	case dash < 0:
		sources = args
	case dash == len(args):
		err = errors.New("no command after --; write it like -- ./server -port 8080")
	case dash > 0:
		err = errors.New("give either sources or -- COMMAND, not both")
	default:
		command = args
	}
	return sources, command, err
}

// observe reads the sources, or runs the command with its output to stdout.
func (g *gatherer) observe(ctx context.Context, sources, command []string, stdout io.Writer) (observation, error) {
	if g.savePath != "" {
		if err := checkDestination(g.savePath, sources); err != nil {
			return observation{}, err
		}
	}
	if command == nil {
		recordings, err := g.read(ctx, sources...)
		return observation{recordings: recordings}, err
	}
	run, err := child.Run(ctx, child.Command{Args: command, Stdin: g.app.stdin, Stdout: stdout, Stderr: g.app.stderr, Live: g.live, Foreground: true})
	if err != nil {
		return observation{}, err
	}
	defer run.Close()
	var o observation
	if err := run.Err(); err != nil {
		o.failed = failure{err}
	}
	if !slices.ContainsFunc(run.Programs, func(p child.Program) bool { return p.Log != nil || p.Usage.Traced }) {
		switch {
		case o.failed != nil:
			return o, o.failed
		case len(run.Evidence.Notes) > 0:
			return o, errors.New(strings.Join(run.Evidence.Notes, " "))
		}
		return o, errors.New("the command ran no Go program; give the program itself, or go run or go test")
	}
	// ctx may be what ended the command, and its report is still wanted.
	o.recordings, err = g.decode(context.WithoutCancel(ctx), run.Evidence)
	return o, err
}

// read takes files, "-" and URLs as evidence of one report.
func (g *gatherer) read(ctx context.Context, sources ...string) ([]*recording.Recording, error) {
	var set evidence.Set
	// A mistyped file should show before a long capture, not after it.
	for _, name := range sources {
		if _, err := os.Stat(name); errors.Is(err, os.ErrNotExist) && name != "-" && !isEndpoint(name) {
			return source.Read(ctx, evidence.Set{Items: []evidence.Item{evidence.File(name)}})
		}
	}
	if len(slices.DeleteFunc(slices.Clone(sources), func(name string) bool { return !isEndpoint(name) })) > 1 {
		return nil, errors.New("give one URL; for a service with two ports, use --metrics-url and --pprof-url")
	}
	for i, name := range sources {
		switch {
		case slices.Contains(sources[:i], name):
		case isEndpoint(name):
			capture, err := g.app.captureEndpoint(ctx, name, &g.endpoint)
			if err != nil {
				return nil, err
			}
			set.Name, set.Notes, set.Items = capture.Name, capture.Notes, append(set.Items, capture.Items...)
		case name == "-":
			if f, ok := g.app.stdin.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
				g.app.warn("reading the terminal: paste the log, then press Ctrl-D")
			}
			item := evidence.Stream("stdin", g.app.stdin)
			if g.savePath != "" {
				kept, remove, err := rereadable(item.Name, g.app.stdin)
				if err != nil {
					return nil, err
				}
				defer remove()
				item = kept
			}
			set.Items = append(set.Items, item)
		default:
			set.Items = append(set.Items, evidence.File(name))
		}
	}
	return g.decode(ctx, set)
}

// decode reads the evidence and, once it has proved usable, saves it.
func (g *gatherer) decode(ctx context.Context, set evidence.Set) ([]*recording.Recording, error) {
	recordings, err := source.Read(ctx, set)
	if err != nil || g.savePath == "" {
		return recordings, err
	}
	return recordings, atomicfile.Write(g.savePath, func(w io.Writer) error { return bundle.Write(w, set) })
}

// rereadable copies a stream aside as it is read, so that it can be saved too.
func rereadable(name string, r io.Reader) (item evidence.Item, remove func(), err error) {
	spool, err := os.CreateTemp("", "gctriage-")
	if err != nil {
		return item, nil, fmt.Errorf("cannot keep %s for --save: %w; set TMPDIR to a writable directory", name, err)
	}
	first := io.TeeReader(r, spool)
	item = evidence.Item{Name: name, Open: func() (io.ReadCloser, error) {
		if stream := first; stream != nil {
			first = nil
			return io.NopCloser(stream), nil
		}
		if _, err := io.Copy(spool, r); err != nil {
			return nil, err
		}
		return os.Open(spool.Name())
	}}
	return item, func() { spool.Close(); os.Remove(spool.Name()) }, nil
}
