package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/command/vet"
	"github.com/gctriage/gctriage/internal/recording"
)

// coldShare is the share of a profile below which a finding is hidden.
const coldShare = 0.01

type vetFlags struct {
	opts           vet.Options
	profile        string
	all, diff, fix bool
	gatherer       gatherer
}

func (a *app) vetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vet [PACKAGES]",
		Short: "Find unnecessary allocations in source, rank them, and fix them",
		Long: `Vet finds allocations that a program does not need, in ./... unless you give
other packages. It needs the go command. Findings do not change its exit status.

Without --profile, it prints every finding as file:line:column. With a heap or
allocation profile, it shows the lines that allocate most on one screen, and
explains them even where no rule applies. --details lists every finding from 1%
of the profile up, with examples; --all adds the smaller ones.

A fix is automatic only if it does not change what the program does; the rest
is advice. With --profile, --diff and --fix cover the findings that --details
lists.`,
		Example: `  gctriage vet --profile allocs.pb.gz
  gctriage vet --profile http://127.0.0.1:6060 --diff ./internal/...
  gctriage vet --fix
  go vet -vettool="$(command -v gctriage)" ./...`,
	}
	f := &vetFlags{gatherer: gatherer{app: a}}
	f.register(cmd)
	details := detailsFlag(cmd)
	var out *output[*vet.Report]
	out = newOutput(a, cmd, writers[*vet.Report]{
		formatJSON:     writeJSON[*vet.Report],
		formatMarkdown: func(w io.Writer, r *vet.Report) error { return r.Markdown(w) },
		formatText: func(w io.Writer, r *vet.Report) error {
			if !f.diff {
				// Neither what a flag asked for nor what was rewritten may be cut from the list.
				return r.Text(w, out.styled(), *details || r.Profile != nil && (f.all || f.opts.LongLived || f.fix))
			}
			a.warn("%s", r.Outcome())
			return writeDiff(w, r.Diff, out.path == "" && isTerminal(a.stdout))
		},
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.HasSuffix(out.path, ".go") {
			return fmt.Errorf("-o %s would put a report in a Go file; choose another name", out.path)
		}
		if err := out.prepare(f.profile); err != nil {
			return err
		}
		opts, err := f.options(cmd.Context(), args)
		if err != nil {
			return err
		}
		r, err := a.runVet(cmd.Context(), opts)
		if err != nil {
			return err
		}
		for _, note := range r.Notes {
			a.warn("%s", note)
		}
		return out.write(r)
	}
	return cmd
}

// runVet shows progress only on a terminal: editors and CI read a linter's standard error too.
func (a *app) runVet(ctx context.Context, opts vet.Options) (*vet.Report, error) {
	if isTerminal(a.stderr) {
		begin, done := a.newProgress().steps("Starting")
		defer done()
		opts.Progress = begin
	}
	return vet.Run(ctx, opts)
}

func (f *vetFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.profile, "profile", "", "rank by this heap or allocation profile: a `file`, a bundle or a service's URL")
	choiceFlag(cmd, "sort", "rank by this `measure`: bytes (the default) or objects allocated, or live bytes",
		&f.opts.Sort, vet.ByBytes, vet.ByObjects, vet.ByLive)
	flags.BoolVar(&f.all, "all", false, "list every finding, including those below 1% of the profile")
	flags.BoolVar(&f.opts.LongLived, "long-lived", false,
		"report long-lived maps, slices and lists of pointers, of any size")
	flags.BoolVar(&f.diff, "diff", false, "print the automatic fixes as a patch, and change nothing")
	flags.BoolVar(&f.fix, "fix", false, "apply the automatic fixes")
	flags.StringVar(&f.opts.Tags, "tags", "", "build with this comma-separated `list` of tags")
	flags.StringVarP(&f.opts.Dir, "dir", "C", "", "look for the packages from this `directory`")
	f.gatherer.endpoint.registerAccess(cmd)
}

// options completes the flags' options, and reads the profile.
func (f *vetFlags) options(ctx context.Context, patterns []string) (vet.Options, error) {
	opts := f.opts
	opts.Patterns = patterns
	switch {
	case f.diff: // as with go vet, it wins over --fix
		opts.Mode = vet.Diff
	case f.fix:
		opts.Mode = vet.Fix
	}
	if !f.all {
		opts.MinShare = coldShare
	}
	if info, err := os.Stat(opts.Dir); opts.Dir != "" && (err != nil || !info.IsDir()) {
		return opts, fmt.Errorf("--dir %s is not a directory; give the root of the program's source", opts.Dir)
	}
	if f.profile == "" {
		if opts.Sort != "" {
			return opts, errors.New("--sort needs measurements; add --profile FILE")
		}
		return opts, nil
	}
	recordings, err := f.readProfile(ctx)
	if err == nil {
		opts.Profile, err = vet.NewProfile(recordings)
	}
	return opts, err
}

// readProfile takes only the heap profile from a service, which needs no wait.
func (f *vetFlags) readProfile(ctx context.Context) ([]*recording.Recording, error) {
	if !isEndpoint(f.profile) {
		return f.gatherer.read(ctx, f.profile)
	}
	options, err := f.gatherer.endpoint.options(f.profile)
	if err != nil {
		return nil, err
	}
	item, err := endpoint.Heap(ctx, options)
	if err != nil {
		return nil, err
	}
	return f.gatherer.decode(ctx, evidence.Set{Items: []evidence.Item{item}})
}

// writeDiff keeps a patch exact, except that a terminal gets no control
// characters from the source.
func writeDiff(w io.Writer, diff string, terminal bool) error {
	if terminal {
		var safe strings.Builder
		for line := range strings.Lines(diff) {
			fmt.Fprintln(&safe, safetext.Terminal(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
		diff = safe.String()
	}
	_, err := io.WriteString(w, diff)
	return err
}
