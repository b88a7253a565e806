package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/compare"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare BEFORE AFTER",
		Short: "Show before and after, and say what really changed",
		Long: `Compare sets two sources side by side: files, bundles or URLs. Outputs of
go test -bench -benchmem are compared benchmark by benchmark.

For several runs a side, give a quoted pattern or a list with commas, or repeat
--before and --after. To join files that describe one run, put + between them.

With --goal, the verdict is that of the goal, and the other figures are its
price. It is never BETTER if the after side was killed, crashed, passed its
memory budget or has a new leak. For benchmarks, cpu and latency mean ns/op,
and memory means B/op and allocs/op.

--fail-on-regression exits with 1 if any figure is worse. With --goal it passes
where the verdict is BETTER, whatever got worse. Otherwise it fails if a figure
is worse, the after side is not safe, or the goal was not measured.`,
		Example: `  gctriage compare --requests 10000 before.log after.log
  gctriage compare --goal cpu --gogc 100,400 before.log after.log
  gctriage compare --requests 10000,18000 before.zip after.zip
  gctriage compare bench-main.txt bench-branch.txt
  gctriage compare --fail-on-regression --format markdown 'main-*.zip' 'branch-*.zip'
  gctriage compare old.log+old.allocs.pb.gz new.log+new.allocs.pb.gz`,
	}
	var (
		named    [2][]string
		requests []float64
		gate     bool
		goal     model.Goal
	)
	g := a.newGatherer(cmd)
	recordingFlags(cmd, &g.options.Options)
	ofSide := perSideFlags(cmd, &g.options.Options, "gogc", "memlimit", "memory", "go-version")
	choiceFlag(cmd, "goal", "judge by `what` the change was meant to improve: cpu, memory or latency",
		&goal, model.GoalCPU, model.GoalMemory, model.GoalLatency)
	flags := cmd.Flags()
	flags.StringArrayVar(&named[0], "before", nil, "a `source` of the before side; repeatable, instead of BEFORE")
	flags.StringArrayVar(&named[1], "after", nil, "a `source` of the after side; repeatable, instead of AFTER")
	flags.BoolVar(&gate, "fail-on-regression", false,
		"exit with 1 if any figure is worse; with --goal, not for the price of a gain")
	flags.Func("requests", "requests in each run: one `number` for both sides, or BEFORE,AFTER",
		func(text string) error {
			for part := range strings.SplitSeq(text, ",") {
				n, err := parseRequests(part)
				if requests = append(requests, n); err != nil || len(requests) > 2 || strings.HasPrefix(part, "0") {
					return errors.New("give one whole number for both sides, such as 10000, " +
						"or one for each, such as 10000,18000")
				}
			}
			return nil
		})
	out := newDocumentOutput(a, cmd, (*compare.Comparison).Document,
		writers[*compare.Comparison]{formatHTML: compare.WritePage})

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 && named[0] == nil && named[1] == nil {
			named = [2][]string{args[:1], args[1:]}
		} else if len(args) > 0 || named[0] == nil || named[1] == nil {
			return errors.New("give two sources, BEFORE and AFTER; for several runs a side, " +
				"quote the pattern or repeat --before and --after")
		}
		runs := [2][][]string{listRuns(named[0]), listRuns(named[1])}
		inputs := slices.Concat(slices.Concat(runs[:]...)...)
		if first := slices.Index(inputs, "-"); first >= 0 && slices.Contains(inputs[first+1:], "-") {
			return errors.New("standard input can be read only once; save one side to a file")
		}
		if err := out.prepare(inputs...); err != nil {
			return err
		}
		var sides [2]compare.Side
		var notes []string
		for i := range sides {
			if err := ofSide(i); err != nil {
				return err
			}
			if len(requests) > 0 {
				g.options.Requests = requests[min(i, len(requests)-1)]
			}
			side := &sides[i]
			for _, sources := range runs[i] {
				r, err := g.analyze(cmd.Context(), sources, nil, nil)
				if err != nil {
					return err
				}
				side.Runs = append(side.Runs, r.Processes...)
			}
			if side.Name = side.Runs[0].Name; len(side.Runs) > len(runs[i]) {
				notes = append(notes, fmt.Sprintf("%s holds %s, and each counts as a run.",
					side.Name, units.Plural(len(side.Runs), "process")))
			}
		}
		c, err := compare.Compare(sides[0], sides[1])
		if err != nil {
			return err
		}
		if goal != "" {
			c.JudgeBy(goal)
		}
		if c.OfProcesses() {
			c.Notes = append(c.Notes, notes...)
		}
		if err := out.write(c); err != nil {
			return err
		}
		if why := c.Regression(); gate && why != "" {
			return failure{errors.New(safetext.Terminal(why))}
		}
		return nil
	}
	return cmd
}

// A perSide is a flag that takes one value for both sides, or BEFORE,AFTER.
type perSide struct {
	// Value is the flag for one side, which writes to options.
	pflag.Value
	options *summary.Options
	// texts is empty for a side that was left out.
	texts [2]string
}

// thousands matches a number such as 1,600, which is not meant as two.
var thousands = regexp.MustCompile(`^\d,\d{3}|,0\d`)

func (p *perSide) Set(text string) error {
	before, after, two := strings.Cut(text, ",")
	if !two {
		after = before
	}
	if strings.Contains(after, ",") || thousands.MatchString(text) || before+after == "" {
		return errors.New("give one value for both sides, or BEFORE,AFTER, with no comma inside a number")
	}
	p.texts = [2]string{before, after}
	defer func(saved summary.Options) { *p.options = saved }(*p.options)
	return cmp.Or(p.use(0), p.use(1))
}

func (p *perSide) use(side int) error {
	if p.texts[side] == "" {
		return nil
	}
	return p.Value.Set(p.texts[side])
}

// perSideFlags lets each side have its own value of some flags that write to options. Once all
// flags are read, the function that it returns makes options those of a side.
func perSideFlags(cmd *cobra.Command, options *summary.Options, names ...string) func(side int) error {
	var all []*perSide
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		p := &perSide{Value: flag.Value, options: options}
		flag.Value, flag.Usage, all = p, flag.Usage+"; BEFORE,AFTER gives each side its own", append(all, p)
	}
	shared := sync.OnceValue(func() summary.Options { return *options })
	return func(side int) (err error) {
		*options = shared()
		for _, p := range all {
			err = cmp.Or(err, p.use(side))
		}
		return err
	}
}

// listRuns expands lists and patterns into runs, each of one or more sources.
// A name that exists, or is a URL, is taken as it stands.
func listRuns(args []string) (runs [][]string) {
	split := func(text, separator string) []string {
		if _, err := os.Stat(text); err == nil || isEndpoint(text) {
			return []string{text}
		}
		return strings.Split(text, separator)
	}
	for _, arg := range args {
		for _, item := range split(arg, ",") {
			matches, _ := filepath.Glob(item)
			if _, err := os.Stat(item); err == nil || matches == nil {
				runs = append(runs, split(item, "+"))
				continue
			}
			for _, match := range matches {
				runs = append(runs, []string{match})
			}
		}
	}
	// A run named twice is still one sample.
	slices.SortStableFunc(runs, slices.Compare)
	return slices.CompactFunc(runs, slices.Equal)
}
