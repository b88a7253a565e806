package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/command/check"
	"github.com/gctriage/gctriage/internal/rules"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check {SOURCE... | --pid N | -- COMMAND...}",
		Short: "Fail a CI job when a program breaks its GC budget",
		Long: `Check compares a recording with your limits, and exits with 1 if one is
broken or cannot be measured. gctriage explain keys lists the keys.

For benchmarks, the keys B/op, allocs/op and ns/op limit each one, and
NAME:KEY limits only that one.`,
		Example: `  gctriage check app.log --max pause_max_seconds=5ms --fail-on critical
  gctriage check --requests 5000 --max allocated_bytes_per_request=20KiB -- ./loadtest
  gctriage check bench.txt --max allocs/op=0 --max BenchmarkParse/long:allocs/op=24
  gctriage check --budget gc-budget.json -- go test -run TestImport ./importer`,
	}
	var (
		fromFlags check.Budget
		path      string
	)
	g := a.newGatherer(cmd)
	recordingFlags(cmd, &g.options.Options)
	requestsFlag(cmd, &g.options.Requests)
	flags := cmd.Flags()
	for bound, usage := range map[check.Bound]string{check.Max: "above", check.Min: "below"} {
		flags.Func(string(bound), "fail "+usage+" this `KEY=VALUE`; repeatable", func(text string) error {
			at := strings.LastIndexByte(text, '=') // a benchmark's name may have one too
			if at < 0 {
				return errors.New("write it like pause_max_seconds=5ms")
			}
			limit, err := check.ParseLimit(bound, strings.TrimSpace(text[:at]), text[at+1:])
			fromFlags.Add(limit)
			return err
		})
	}
	choiceFlag(cmd, "fail-on", "fail on a finding of this `severity` or worse: info, warning or critical",
		&fromFlags.FailOn, rules.Severities...)
	flags.StringVar(&path, "budget", "", "read limits from this JSON `file`; flags override it")
	g.pidFlag(cmd)
	g.saveFlag(cmd)
	out := newDocumentOutput(a, cmd, (*check.Result).Document)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sources, command, err := g.splitCommand(cmd, args)
		if err != nil {
			return err
		}
		b, err := mergeBudget(path, fromFlags)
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
		result := b.Check(r)
		if err := cmp.Or(out.write(result), g.failed); err != nil || result.Passed {
			return err
		}
		return failure{errors.New("the budget is not met")}
	}
	return cmd
}

// mergeBudget lays the flags over the file. An empty budget is an error, since it
// would pass anything.
func mergeBudget(path string, fromFlags check.Budget) (b check.Budget, err error) {
	if path != "" {
		if b, err = check.Load(path); err != nil {
			return b, err
		}
	}
	for _, limit := range fromFlags.Limits {
		b.Add(limit)
	}
	b.FailOn = cmp.Or(fromFlags.FailOn, b.FailOn)
	if len(b.Limits) == 0 && b.FailOn == "" {
		return b, errors.New("there is nothing to check; give --max, --min, --fail-on or a --budget that holds limits")
	}
	return b, nil
}
