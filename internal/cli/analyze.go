package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/command/analyze"
	"github.com/gctriage/gctriage/internal/report"
)

func (a *app) analyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "analyze {SOURCE... | --pid N | -- COMMAND...}",
		Short: "Say whether memory or the collector is the problem, and what to do",
		Long: `Analyze gives a verdict, its evidence and what to do next, on one screen.
--details prints the rest.

A source is the URL of a running service, a GODEBUG=gctrace=1 log, a record of a
kill, a profile, a goroutine dump, an execution trace, a scrape of /metrics or
/debug/vars, a saved bundle, or - for standard input; or a folder, zip or tar of
such files. Its content decides its format.

With -- COMMAND, gctriage runs the program with the GC log on; for a server,
Ctrl-C ends it and reports. --pid reads a running process from /proc and from
its memory, alone or together with its URL or log.`,
		Example: `  gctriage analyze --memory 512MiB app.log
  kubectl logs deploy/api | gctriage analyze --memory 2Gi -
  gctriage analyze --memory 256MiB -- go run ./cmd/import
  gctriage analyze --src . --save incident.zip http://127.0.0.1:6060
  sudo gctriage analyze --pid 4121
  gctriage analyze --what-if GOGC=400,GOMEMLIMIT=1GiB app.log`,
	}
	g := a.newGatherer(cmd)
	analysisFlags(cmd, &g.options)
	cmd.Flags().StringVar(&g.options.SourceDir, "src", "", "the program's source `directory`, to show and explain allocating lines")
	g.pidFlag(cmd)
	g.saveFlag(cmd)
	out := newDocumentOutput(a, cmd, analyze.Document, writers[report.Report]{formatHTML: analyze.WritePage})

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sources, command, err := g.splitCommand(cmd, args)
		if err != nil {
			return err
		}
		if err := out.prepare(sources...); err != nil {
			return err
		}
		r, err := g.analyze(cmd.Context(), sources, command, out.childStdout())
		if err != nil {
			return err
		}
		done := a.newProgress().during("Compiling the source, to explain its allocations")
		analyze.ExplainSites(cmd.Context(), g.options.SourceDir, r)
		done()
		return cmp.Or(out.write(r), g.failed)
	}
	return cmd
}
