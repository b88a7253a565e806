package cli

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gctriage/gctriage/internal/document"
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
		page += "\n## " + rule.ID + "\n\n" + rule.Headline + "\n\n- **Fires:** " + rule.When + "\n- **Why:** " + rule.Why + "\n- **Fix:** " + rule.Cure + "\n"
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
		if cmd.Long != "" {
			page.WriteString("```text\n" + cmd.Long + "\n```\n\n")
		}
		table := document.Table{Header: []string{"Flag", "Meaning"}, Align: "ll"}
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
				table.Add(name, usage)
			}
		})
		if err := (document.Document{table}).Markdown(&page); err != nil {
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

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(data)
	}
	return texts
}

// The end-to-end tests run the docs' sh blocks. This covers help and prose too.
func TestDocumentedFlagsExist(t *testing.T) {
	texts := pages(t)
	for _, cmd := range commands() {
		texts["the help of "+cmd.Name()] = cmd.Example
	}
	for _, cmd := range commands() {
		usage := regexp.MustCompile("gctriage " + cmd.Name() + " ([^`|\n]*)")
		for where, text := range texts {
			for _, match := range usage.FindAllStringSubmatch(text, -1) {
				own, _, _ := strings.Cut(match[1], "-- ")
				for _, name := range regexp.MustCompile(`(?:^| )--([a-z-]+)`).FindAllStringSubmatch(own, -1) {
					if cmd.Flags().Lookup(name[1]) == nil && name[1] != "help" {
						t.Errorf("%s: %s has no --%s", where, cmd.Name(), name[1])
					}
				}
			}
		}
	}
}

func TestLinksLead(t *testing.T) {
	texts := pages(t)
	link := regexp.MustCompile(`\]\(([^:)# ]*)(?:#([^)]*))?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for path, text := range texts {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			data, err := os.ReadFile(target)
			heading := "(?mi)^#+ `?" + strings.ReplaceAll(regexp.QuoteMeta(match[2]), "-", `\W+`) + `\W*$`
			if err != nil || match[2] != "" && !regexp.MustCompile(heading).Match(data) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(texts["../../README.md"], "docs/"+name) {
			t.Errorf("the README does not list %s", name)
		}
	}
}
