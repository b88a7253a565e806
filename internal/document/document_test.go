package document

import (
	"strings"
	"testing"
)

const hostile = "\x1b[2J<script>[a](b)|```\n# x"

func hostileDocument() Document {
	long := strings.Repeat("word 12 MiB ", 30) + strings.Repeat("x決🚀e\u0301", 50)
	return Document{
		Title{hostile + long, "critical", Bad, hostile}, Heading(hostile), Paragraph("1. " + hostile + long), Bullets{hostile + long},
		Field{Label: "Cause", Lines: []string{hostile + long}},
		Table{Header: []string{hostile, "n", "b"}, Align: "lrl", Rows: [][]string{{long, "1", hostile + long}}},
	}
}

func TestTextFitsAndIsInert(t *testing.T) {
	var out strings.Builder
	if err := hostileDocument().Text(&out, false); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if width(line) > pageWidth || strings.Contains(line, "\x1b") || strings.HasPrefix(line, "# x") || strings.HasPrefix(line, "MiB") {
			t.Errorf("line %q", line)
		}
	}
}

func TestColumnsLineUpByCells(t *testing.T) {
	table := Table{Header: []string{"Name", "n"}, Align: "lr"}
	for _, name := range []string{"決済サービス", "🚀api", "cafe\u0301", "≈ → ×"} {
		table.Add(name, "1")
	}
	want := "" +
		"  Name          n\n" +
		"  決済サービス  1\n" +
		"  🚀api         1\n" +
		"  cafe\u0301          1\n" +
		"  ≈ → ×         1\n"
	if got := (Document{table}).String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWrappingCountsCells(t *testing.T) {
	for char, perLine := range map[string]int{"決": 40, "🚀": 40, "e\u0301": 80} {
		line := strings.Repeat(char, perLine)
		if got, want := (Document{Paragraph(line + char)}).String(), line+"\n"+char+"\n"; got != want {
			t.Errorf("%s: got %q, want %q", char, got, want)
		}
	}
}

func TestNothingLeavesNoHeading(t *testing.T) {
	if d := Section("Notes", Bullets{}, Table{Header: []string{"a"}, Align: "l"}, Field{Label: "b"}); d != nil {
		t.Errorf("got %q", d)
	}
}

func TestMarkdownIsInert(t *testing.T) {
	var out strings.Builder
	if err := append(hostileDocument(), Code{Lines: []string{"```"}}).Markdown(&out); err != nil {
		t.Fatal(err)
	}
	text, code, _ := strings.Cut(out.String(), "````\n")
	for _, markup := range []string{"\x1b", "<script>", "[a](b)", ")|", "```", "\n# x", "\n1. "} {
		if strings.Contains(text, markup) {
			t.Errorf("%q survives in:\n%s", markup, text)
		}
	}
	if code != "```\n````\n" {
		t.Errorf("the fence does not hold: %q", code)
	}
}

func TestColourOnlyWhenStyled(t *testing.T) {
	for _, styled := range []bool{true, false} {
		var out strings.Builder
		if err := (Document{Title{"HEALTHY", "healthy", Good, "Fine."}}).Text(&out, styled); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(out.String(), "HEALTHY: \x1b[1;32mHEALTHY") != styled {
			t.Errorf("styled %v: %q", styled, out.String())
		}
	}
}

func TestDetailsShowOnRequestAndInMarkdown(t *testing.T) {
	d := Document{Paragraph("First."), Details{Paragraph("Second."), Details{Paragraph("Third.")}}}
	var markdown strings.Builder
	if err := d.Markdown(&markdown); err != nil {
		t.Fatal(err)
	}
	const whole = "First.\n\nSecond.\n\nThird.\n"
	if d.String() != whole || markdown.String() != whole {
		t.Errorf("got %q and %q", d, markdown.String())
	}
	if got := d.Brief().String(); got != "First.\n\nAdd --details for the full report.\n" {
		t.Errorf("the brief text is %q", got)
	}
	if got := d[:1].Brief().String(); got != "First.\n" {
		t.Errorf("without details, it is %q", got)
	}
}

func TestCommandsCanBeCopied(t *testing.T) {
	const command = "gctriage analyze --pid PID --duration 5m"
	for n := range 40 {
		if got := (Document{Paragraph(strings.Repeat("a ", n) + command + " shows it.")}).String(); !strings.Contains(got, command) {
			t.Errorf("the command is broken in %q", got)
		}
	}
	long := Field{Label: "Next", Code: "go test " + strings.Repeat("x", 50) + " -bench 'a b c d e f' ."}
	want := "Next       go test " + strings.Repeat("x", 50) + " -bench \\\n             'a b c d e f' .\n"
	if got := (Document{long}).String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
