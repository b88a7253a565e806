package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/suggest"
	"github.com/gctriage/gctriage/internal/command/explain"
	heapreport "github.com/gctriage/gctriage/internal/command/heap"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

func (a *app) explainCommand() *cobra.Command {
	all := append(rules.All(), heapreport.Rules()...)
	topics := map[string]document.Document{"rules": explain.Rules(all), "keys": explain.Keys()}
	names := []string{"rules", "keys"}
	for _, rule := range all {
		topics[rule.ID], names = explain.Rule(rule), append(names, rule.ID)
	}
	for _, info := range summary.Keys() {
		topics[string(info.Key)], names = explain.Key(info), append(names, string(info.Key))
	}
	cmd := &cobra.Command{
		Use:   "explain [RULE | KEY | LINE]",
		Short: "Explain a rule, a key of the summary, or one line of a GC log",
		Long: `Explain says when a rule reports a finding, why it matters and how to fix it.
With no argument, it lists the rules. "keys" lists the keys of the summary.

It also explains one line of gctrace, gcpacertrace or scavtrace, field by field.
Put the line in quotes.`,
		Example: `  gctriage explain
  gctriage explain small-heap-churn
  gctriage explain keys
  gctriage explain "$(grep '^gc ' app.log | tail -1)"`,
		ValidArgsFunction: cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp),
	}
	var out *output[document.Document]
	out = newOutput(a, cmd, writers[document.Document]{
		formatText:     func(w io.Writer, d document.Document) error { return d.Text(w, out.styled()) },
		formatMarkdown: func(w io.Writer, d document.Document) error { return d.Markdown(w) },
	})
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := out.prepare(); err != nil {
			return err
		}
		if len(args) == 0 {
			return out.write(append(explain.Rules(all),
				document.Paragraph("For more: gctriage explain RULE. It also takes a log line, or a summary key.")))
		}
		topic := strings.Join(args, " ")
		if d, ok := topics[strings.ToLower(topic)]; ok {
			return out.write(d)
		}
		// A line that was folded on its way here is still one line.
		line, err := explain.Line(strings.Join(strings.Fields(topic), " "))
		if errors.Is(err, explain.ErrNotALine) {
			if nearest, likely := suggest.Nearest(topic, names); likely {
				return fmt.Errorf("nothing is called %q; did you mean %s?", topic, nearest)
			}
			return fmt.Errorf("%.60q is not a rule, a key or a line of a GC log; gctriage explain lists the rules",
				topic)
		} else if err != nil {
			return err
		}
		return out.write(line)
	}
	return cmd
}
