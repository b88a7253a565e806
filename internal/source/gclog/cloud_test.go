package gclog

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestGcloudDefaultOutput(t *testing.T) {
	data, err := os.ReadFile("testdata/gcloud-logging-read.yaml")
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	for name, text := range map[string]string{
		"as printed":         text,
		"CRLF":               strings.ReplaceAll(text, "\n", "\r\n"),
		"no first separator": strings.TrimPrefix(text, "---\n"),
		"from a terminal":    "$ gcloud logging read severity=ERROR\n" + text + "$ exit\n",
		"ending in newlines": strings.ReplaceAll(text, " P'\n", " P\n\n  '\n"),
		"in a JSON payload":  strings.NewReplacer("textPayload: ", "jsonPayload:\n  message: ", "cpu,\n  ", "cpu,\n    ").Replace(text),
	} {
		if got := collect(t, text); len(got) != 1 || len(got[0].Log.Cycles) != 44 || got[0].Notes != nil {
			t.Errorf("%s: got %s with notes %q, want one process of 44 cycles", name, outline(got), got[0].Notes)
		}
	}
	if got := collect(t, text[:strings.LastIndex(text, " MB goal")]); len(got[0].Log.Cycles) != 43 || !hasNote(got[0], "1 damaged") {
		t.Errorf("cut short: got %s with notes %q, want 43 cycles and one damaged", outline(got), got[0].Notes)
	}
}

func TestOwnYAMLIsPlainText(t *testing.T) {
	lines := simulate(1, 20)
	for _, own := range []string{"---\nport: 80\n", "---\nlabels:\n  app: shop\n", "insertId: 7\n"} {
		expect(t, collect(t, own+join(lines[:9])+own+join(lines[9:])), lines)
	}
}

func TestStreamsAreNamed(t *testing.T) {
	type object = map[string]any
	cell := func(field, value string) object { return object{"field": field, "value": value} }
	forms := map[string]func(stream, line string) any{
		"Cloud Run": func(stream, line string) any {
			return object{"labels": object{"instanceId": stream}, "textPayload": line}
		},
		"Logs Insights": func(stream, line string) any {
			return []object{cell("@message", line), cell("@log", "1234:shop"), cell("@logStream", stream), cell("@ptr", "CmAK")}
		},
	}
	lines := simulate(1, 30)
	for name, entry := range forms {
		// The longer documents are read in parts.
		for _, filler := range []string{"served", strings.Repeat("x", maxRow/10)} {
			var entries []any
			for _, line := range lines {
				// The names of an entry without a message are not those of the next.
				entries = append(entries, entry("a", line), entry("b", line), entry("a", filler), object{"job": line[:5]})
			}
			slices.Reverse(entries)
			text, _ := json.MarshalIndent(object{"results": entries}, "", "    ")
			got := collect(t, string(text))
			if expect(t, got, lines, lines); got[0].Name != "0.log (a)" || got[1].Name != "0.log (b)" {
				t.Errorf("%s: got %s, want each named after its stream", name, outline(got))
			}
		}
	}
}
