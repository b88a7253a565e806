package gclog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// inventory is a kind of passage whose lines are kept as a note.
var inventory = paste.Kind{
	Words: []string{"inventory of"},
	Begin: func(line []byte) int { return bytes.Index(line, []byte("inventory of")) },
	New: func() paste.Parser {
		begun := false
		return &paste.Gathered{
			What: "inventory", Limit: 1000,
			Belongs: func(line []byte) bool {
				first := !begun
				begun = true
				return first || bytes.HasPrefix(line, []byte("\titem"))
			},
			Read: func(r io.Reader, logged time.Time) (*recording.Recording, error) {
				text, err := io.ReadAll(r)
				return &recording.Recording{Notes: []string{string(text)}, Exits: []recording.Exit{{At: logged}}}, err
			},
		}
	},
	ReadJSON: func(l paste.Line) (*recording.Recording, error) {
		var value struct{ Title string }
		if json.Unmarshal(l.Text, &value) != nil || value.Title == "" {
			return nil, nil
		}
		return &recording.Recording{Notes: []string{value.Title}}, nil
	},
}

const listed = "inventory of a\n\titem 1\n\titem 2\n"

func passagesIn(text string) (*Collector, []*Passage, error) {
	logs := &Collector{Kinds: NewKinds(inventory)}
	tally, err := logs.Read("x", strings.NewReader(text))
	return logs, tally.Passages, err
}

func eachLine(text string, wrap func(i int, line string) string) (lines []string) {
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		lines = append(lines, wrap(i, line)+"\n")
	}
	return lines
}

func TestAPassageReadsTheSameInEveryWrapper(t *testing.T) {
	stamped := func(format string) []string {
		return eachLine("hello\n"+listed+"goodbye", func(i int, line string) string { return fmt.Sprintf(format, 4+i, line) })
	}
	newestFirst := func(lines []string) string { slices.Reverse(lines); return strings.Join(lines, "") }
	const docker = `{"log":%[2]q,"time":"2026-03-14T03:12:0%[1]dZ"}`
	for name, c := range map[string]struct{ text, at string }{
		"plain":            {listed, ""},
		"fence":            {"It says:\n```\n$ stock\n" + listed + "```\n\titem 3\n", ""},
		"CRLF":             {strings.ReplaceAll(listed, "\n", "\r\n"), ""},
		"CR":               {strings.ReplaceAll(listed, "\n", "\r"), ""},
		"quoted":           {"> " + strings.ReplaceAll(listed, "\n", "\n> "), ""},
		"other output":     {strings.Replace(listed, "1\n", "1\nGET /\n", 1), ""},
		"far into a log":   {strings.Repeat("GET /\n", 3*openingLines) + listed, ""},
		"another writer":   {"a | inventory of a\nb | \titem 9\na | \titem 1\na | \titem 2\n", ""},
		"a field":          {fmt.Sprintf(`{"time":"2026-03-14T03:12:05Z","msg":"see","dump":%q}`, listed), "2026-03-14T03:12:05Z"},
		"syslog":           {strings.Join(stamped("Mar 14 03:12:0%d host app[7]: %s"), ""), "--03-14T03:12:05"},
		"CRI":              {strings.Join(stamped("2026-03-14T03:12:0%dZ stderr F %s"), ""), "2026-03-14T03:12:05Z"},
		"JSON":             {strings.Join(stamped(docker), ""), "2026-03-14T03:12:05Z"},
		"syslog, reversed": {newestFirst(stamped("Mar 14 03:12:0%d host app[7]: %s")), "--03-14T03:12:05"},
		"JSON, reversed":   {newestFirst(stamped(docker)), "2026-03-14T03:12:05Z"},
	} {
		_, found, err := passagesIn(c.text)
		if err != nil || len(found) != 1 || found[0].Notes[0] != listed {
			t.Errorf("%s: got %d passages, %v; want %q alone", name, len(found), err, listed)
		} else if at := found[0].Exits[0].At; at.IsZero() != (c.at == "") || c.at != "" && clock.ISO(at) != c.at {
			t.Errorf("%s: logged at %v, want %q", name, at, c.at)
		}
	}
}

func TestJSONIsGatheredFromOneLineOrMany(t *testing.T) {
	for _, text := range []string{
		`{"Title": "inventory of a"}`,
		"$ stock\n{\n  \"Title\": \"inventory of a\",\n  \"n\": [\n    1\n  ]\n}\n",
		`12:00:01 stock: {"Title": "inventory of a"}`,
	} {
		if _, found, err := passagesIn(text); err != nil || len(found) != 1 || found[0].Notes[0] != "inventory of a" {
			t.Errorf("%q: got %d passages, %v; want its title", text, len(found), err)
		}
	}
}

func TestAPassageBelongsToTheProcessThatPrintedIt(t *testing.T) {
	gc := func(n int) string {
		return fmt.Sprintf("gc %d @%[1]d.0s 1%%: 0.1+1+0.1 ms clock, 0.2+0/1/0+0.2 ms cpu, 4->4->2 MB, 4 MB goal, 2 P\n", n)
	}
	logs, found, err := passagesIn(listed + gc(1) + listed + gc(2) + gc(3) + listed + gc(1) + gc(2))
	all, _ := logs.Processes()
	if err != nil || len(found) != 3 || len(all) != 2 {
		t.Fatalf("got %d passages and %d processes, %v; want 3 and 2", len(found), len(all), err)
	}
	if !slices.Equal(all[0].Passages, found[1:]) || len(all[1].Passages) > 0 || !found[1].Midway || found[2].Midway {
		t.Errorf("the runs have %v and %v; want the second passage amid the first run, and the third at its end",
			all[0].Passages, all[1].Passages)
	}
}

func TestPassagesAreLimited(t *testing.T) {
	if _, _, err := passagesIn(listed + strings.Repeat("\titem\n", 200)); err == nil || !strings.Contains(err.Error(), "of inventory") {
		t.Errorf("a long passage gave %v, want a refusal", err)
	}
	logs := Collector{Kinds: NewKinds(inventory), passages: MaxPassages - 1}
	if _, err := logs.Read("x", strings.NewReader(listed+listed)); !errors.Is(err, errTooManyPassages) {
		t.Errorf("one passage too many gave %v, want a refusal", err)
	}
}

func FuzzPassages(f *testing.F) {
	f.Add("a | " + listed)
	f.Add("[\n{\n\"Title\": \"inventory of a\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, found, _ := passagesIn(text)
		for _, p := range found {
			if p.Recording == nil {
				t.Errorf("%q gave a passage that holds nothing", text)
			}
		}
	})
}

func TestManyReadingsAreThinnedForEachWriter(t *testing.T) {
	var r readings
	var all []*Passage
	const each = 3 * maxReadings
	for n := range 2 * each {
		rec := &recording.Recording{Scrapes: make([]recording.Scrape, 1)}
		all = r.thin(append(all, &Passage{Recording: rec, Writer: []string{string(rune('a' + n%2))}}))
	}
	early := map[string]int{}
	for _, p := range all {
		if p.nth < each/2 {
			early[p.Writer[0]]++
		}
	}
	if len(all) > maxReadings+4 || early["a"] != early["b"] || early["a"] < maxReadings/20 || all[len(all)-1].nth != each-1 {
		t.Errorf("kept %d readings, and of the first half %v; want a sample of both writers, and the last", len(all), early)
	}
}
