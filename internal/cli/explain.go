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
	topics := map[string]document.Document{"rules": explain.Rules(), "keys": explain.Keys()}
	names := []string{"rules", "keys"}
	for _, rule := range append(rules.All(), heapreport.Rules()...) {
		topics[rule.ID], names = explain.Rule(rule), append(names, rule.ID)
	}
	for _, info := range summary.Keys() {
		topics[string(info.Key)], names = explain.Key(info), append(names, string(info.Key))
	}
	cmd := &cobra.Command{
		Use:   "explain [RULE | KEY | LINE]",
		Short: "Give a rule's reasoning, or read one log line field by field",
		Example: `  gctriage explain
  gctriage explain small-heap-churn
  gctriage explain keys
  gctriage explain 'gc 11 @0.756s 9%: 0.061+35+0.056 ms clock, 0.12+7.4/2.5/23+0.11 ms cpu, 47->60->14 MB, 62 MB goal, 2 P'`,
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
			return out.write(append(explain.Rules(), document.Paragraph("gctriage explain RULE gives a rule's reasoning. It also takes a log line, or a key of the summary.")))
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
			return fmt.Errorf("%.60q is neither a rule nor a line of a GC log; gctriage explain lists the rules", topic)
		} else if err != nil {
			return err
		}
		return out.write(line)
	}
	return cmd
}
