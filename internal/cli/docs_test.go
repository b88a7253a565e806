package cli

import (
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

// generatedMark ends a page's hand-written part.
const generatedMark = "<!-- The rest is generated: go test ./internal/cli -update -->\n"

func TestGeneratedDocs(t *testing.T) {
	for page, content := range map[string]string{"rules.md": rulesPage(), "json.md": keysTable(), "commands.md": commandsPage(t)} {
		path := "../../docs/" + page
		old, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		head, _, _ := strings.Cut(strings.ReplaceAll(string(old), "\r\n", "\n"), generatedMark)
		want := head + generatedMark + content
		if *update {
			err = os.WriteFile(path, []byte(want), 0o644)
		} else if strings.ReplaceAll(string(old), "\r\n", "\n") != want {
			t.Errorf("docs/%s is out of date; run go test ./internal/cli -update", page)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func rulesPage() (page string) {
	for _, rule := range rules.All() {
		page += "\n## " + rule.ID + "\n\n" + rule.Headline + "\n\n- **Fires:** " + rule.When + "\n- **Why:** " + rule.Why + "\n- **Cure:** " + rule.Cure + "\n"
	}
	return page
}

func keysTable() string {
	table := "\n| Key | Meaning |\n|---|---|\n"
	for _, info := range summary.Keys() {
		table += "| `" + string(info.Key) + "` | " + info.Meaning + " |\n"
	}
	return table
}

func commands() []*cobra.Command {
	return (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand().Commands()
}

func commandsPage(t *testing.T) string {
	var page strings.Builder
	for _, cmd := range commands() {
		page.WriteString("\n## " + cmd.Name() + "\n\n`gctriage " + cmd.Use + "`\n\n" + cmd.Short + ".\n\n")
		table := render.Table{Header: []string{"Flag", "Meaning"}, Align: "ll"}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
			if f.Shorthand != "" {
				name = "-" + f.Shorthand + ", " + name
			}
			if !strings.Contains(" 0 0s false [] ", " "+f.DefValue+" ") && f.DefValue != "" {
				usage += " (default: " + f.DefValue + ")"
			}
			if !f.Hidden {
				table.Rows = append(table.Rows, []string{name, usage})
			}
		})
		if err := (render.Document{table}).Markdown(&page); err != nil {
			t.Fatal(err)
		}
	}
	return page.String()
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	for _, cmd := range commands() {
		if cmd.Short == "" || !strings.Contains(cmd.Example, "gctriage "+cmd.Name()) {
			t.Errorf("%s lacks a summary or an example", cmd.Name())
		}
	}
}
