package gclog

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
)

func ownJSON() string { return `{"level":"info","msg":"12 ms to serve","n":42}` }

// chatter is enough of a program's output to reach the reader's fast path.
var chatter = slices.Repeat([]string{"GET /index.html 200"}, openingLines)

func TestEveryWrappingWithEveryDisorder(t *testing.T) {
	a, b := simulate(1, 40), simulate(2, 30)
	torn := func(lines []string) []string { return tearUp(rand.New(rand.NewPCG(3, 4)), lines, 0.05, ownJSON) }
	for _, w := range wrappings {
		check := func(name string, files [][]string, want ...[]string) {
			t.Run(w.name+"/"+name, func(t *testing.T) {
				var texts []string
				for _, rows := range files {
					texts = append(texts, w.file(rows))
				}
				got := collect(t, texts...)
				expect(t, got, want...)
				for _, p := range got {
					if hasNote(p, "damaged") {
						t.Errorf("%s: notes %q", p.Name, p.Notes)
					}
				}
			})
		}
		one := func(rows []string) [][]string { return [][]string{rows} }
		rows := w.rows(a)
		check("clean", one(rows), a)
		check("newest first", one(reversed(rows)), a)
		check("restart", one(w.rows(slices.Concat(a, b))), a, b)
		check("restart, newest first", one(reversed(w.rows(slices.Concat(a, b)))), a, b)
		check("torn", one(w.rows(slices.Concat(chatter, torn(a)))), a)
		check("torn, newest first", one(reversed(w.rows(torn(a)))), a)
		check("rotated", [][]string{rows[25:], rows[:10], rows[10:25]}, a)
		check("overlapping", [][]string{rows[20:], rows[:12], reversed(rows[8:25])}, a)
		if !w.anonymous {
			both := w.rows(a, b)
			check("pods", one(both), a, b)
			check("pods that read alike", one(w.rows(a, a)), a, a)
			check("pods in mid-life", one(w.rows(a[3:12], b[20:])), a[3:12], b[20:])
			check("pods, newest first", one(reversed(both)), a, b)
			check("pods, rotated", [][]string{both[30:], both[:30]}, a, b)
			check("pods, torn", one(w.rows(torn(a), torn(b))), a, b)
		}
	}
}

func TestLinesInParts(t *testing.T) {
	lines := simulate(1, 30)
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	envelopes := map[string]func(stream, text string, last bool) string{
		"CRI": func(stream, text string, last bool) string {
			return fmt.Sprintf("%s %s %s %s", stamp(at), stream, map[bool]string{true: "F", false: "P"}[last], text)
		},
		"Docker": func(stream, text string, last bool) string {
			return dockerRow(at, stream, text+map[bool]string{true: "\n"}[last])
		},
	}
	inputs := map[string][]string{"whole": lines, "torn": tearUp(rand.New(rand.NewPCG(1, 1)), lines, 0.05, ownJSON)}
	for name, wrap := range envelopes {
		for state, input := range inputs {
			for _, width := range []int{1, 2, 3, 7, 50, 131} {
				t.Run(fmt.Sprint(name, "/", state, "/", width), func(t *testing.T) {
					rows := []string{wrap("stderr", "starting", true)}
					for _, line := range input {
						for ; len(line) > width; line = line[width:] {
							rows = append(rows, wrap("stderr", line[:width], false), wrap("stdout", "17", true))
						}
						rows = append(rows, wrap("stderr", line, true))
					}
					expect(t, collect(t, join(rows)), lines)
				})
			}
		}
	}
}

func TestUnusualContainers(t *testing.T) {
	a, b := simulate(1, 20), simulate(2, 20)
	values := func(lines []string) (pairs [][]string) {
		for _, line := range reversed(lines) {
			pairs = append(pairs, []string{"1767225600000000000", line})
		}
		return pairs
	}
	each := func(lines []string, wrap func(string) string) (rows []string) {
		for _, line := range lines {
			rows = append(rows, wrap(line))
		}
		return rows
	}
	cell := func(lines []string) string { return csvRow(',', "1", "5\" disk\n"+strings.Join(lines, "\r\n"), "web") }
	event := func(pod string) func(string) string {
		return func(line string) string { return fmt.Sprintf(`{"logStreamName":%q,"message":%s}`, pod, quote(line)) }
	}
	huge := strings.Repeat("x", 2*maxRow+100)
	tests := []struct {
		name, text string
		want       [][]string
	}{
		{"Loki query result", fmt.Sprintf(`{"result":[{"stream":{"pod":"a"},"values":%s},{"stream":{"pod":"b"},"values":%s}]}`, quote(values(a)), quote(values(b))), [][]string{b, a}},
		{"array of events", `{"events":[` + strings.Join(slices.Concat(each(a[:5], event("a")), each(b[9:], event("b"))), ",") + "]}", [][]string{a[:5], b[9:]}},
		{"unknown key", join(each(a, func(line string) string { return `{"out":` + quote(line) + "}" })), [][]string{a}},
		{"bytes, spaced", join(each(a, func(line string) string { return `{"MESSAGE": ` + quote([]rune(line)) + "}" })), [][]string{a}},
		{"bytes", join(each(a, func(line string) string { return `{"MESSAGE":` + quote([]rune("\x1b[0m"+line)) + "}" })), [][]string{a}},
		{"JSON behind a prefix", join(each(a, func(line string) string { return "10:00:00 " + dockerRow(time.Time{}, "stderr", line+"\n") })), [][]string{a}},
		{"cells of many lines", "timestamp,message,pod\n" + join([]string{cell(a[:8]), cell(a[8:])}), [][]string{a}},
		{"the same, newest first", "timestamp,message,pod\n" + join([]string{cell(a[14:]), cell(a[8:14]), cell(a[:8])}), [][]string{a}},
		{"unquoted commas", "time,message,pod\n" + join(each(a, func(line string) string { return "1," + line + ",web" })), [][]string{a}},
		{"a false header", "info,message\nsays \"hello\n" + join(a), [][]string{a}},
		{"a false start of JSON", "{\n  \"port\": 80\n}\n" + join(a), [][]string{a}},
		{"carriage returns", strings.Join(a, "\r"), [][]string{a}},
		{"the same in CSV", "time,message\r" + strings.Join(each(a, func(line string) string { return csvRow(',', "1", line) }), "\r"), [][]string{a}},
		{"a first line that ends like a header", a[0] + "opened app.log\n" + join(a[1:]), [][]string{a}},
		{"no newlines", strings.Join(a, " "), [][]string{a}},
		{"NULs after truncation", strings.Repeat("\x00", 100_000) + join(a), [][]string{a}},
		{"huge lines", join(a[:5]) + huge + "\n" + join(a[5:9]) + huge + join(a[9:]) + huge, [][]string{a}},
		{"a record where a huge line is cut", huge[:maxRow-40] + join(a), [][]string{a}},
		{"output without newlines", join(each(a, func(line string) string { return "Benchmark" + line[3:5] + "\t" + line })), [][]string{a}},
		{"request ids", join(each(a, func(line string) string { return fmt.Sprintf("req-%x %s", line[3:12], line) })), [][]string{a}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) { expect(t, collect(t, test.text), test.want...) })
	}
}

func TestTimerBelongsToTheNextCycle(t *testing.T) {
	lines := slices.Insert(simulate(1, 6), 3, "GC forced")
	lines = slices.Insert(lines, 1, "cache: GC forced by an operator")
	for _, w := range wrappings {
		for _, rows := range [][]string{w.rows(lines), reversed(w.rows(lines))} {
			for _, c := range collect(t, w.file(rows))[0].Log.Cycles {
				if got, want := c.Trigger == gc.Periodic, c.Number == 4; got != want {
					t.Errorf("%s: cycle %d periodic = %v, want %v", w.name, c.Number, got, want)
				}
			}
		}
	}
}

func TestNewestFirstInSeveralBlocks(t *testing.T) {
	a, b := simulate(1, 30), simulate(2, 30)
	filler := []string{strings.Repeat("x", maxBlock/20)}
	var rows []string
	for _, line := range slices.Concat(a, b) {
		rows = slices.Concat(rows, filler, []string{line[:40] + ownJSON(), line[40:]})
	}
	expect(t, collect(t, join(reversed(rows))), a, b)
}

func TestLongIndentedDocument(t *testing.T) {
	a, b := simulate(1, 30), simulate(2, 30)
	var events []map[string]string
	for i := range a {
		events = append(events, map[string]string{"message": strings.Repeat("x", maxRow/10)},
			map[string]string{"message": a[i], "pod": "a"}, map[string]string{"message": b[i], "pod": "b"})
	}
	text, _ := json.MarshalIndent(map[string]any{"events": events}, "", "  ")
	got := collect(t, string(text))
	if expect(t, got, a, b); got[1].Name != "0.log (b)" {
		t.Errorf("the second process is called %q, want it named after its pod", got[1].Name)
	}
}
