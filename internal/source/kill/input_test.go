package kill_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
)

// records has one of each kind. Each that can has a secret.
func records(t testing.TB) map[string]string {
	all := map[string]string{
		"journal": unitJournal, "status": unitStatus, "show": unitProperties,
		"earlyoom": `sending SIGKILL to process 70 uid 0 "api": oom_score 9, VmRSS 9 MiB, cmdline "hunter2"` + "\n",
		"shell":    "run.sh: line 3:   123 Killed                  KEY=hunter2 ./api hunter2\n",
		"row":      "api-0   1/2     OOMKilled   3 (40s ago)   9m\n",
	}
	for _, name := range []string{"linux-6.1-group.txt", "describe.txt", "pod.yaml", "pod.json",
		"docker-20.10-inspect.json"} {
		all[name] = expand(file(t, name))
	}
	return all
}

// reported outlines the exits of all the processes in a file.
func reported(text string) (string, error) {
	set := evidence.Set{Items: []evidence.Item{evidence.Bytes("input", []byte(text))}}
	all, err := source.Read(context.Background(), set)
	var out strings.Builder
	for _, r := range all {
		for _, e := range r.Exits {
			fmt.Fprintln(&out, outline(e), e.Message)
		}
	}
	return out.String(), err
}

func TestRecordsReadTheSameAsPeoplePasteThem(t *testing.T) {
	wrapped := func(format string) func(string) string {
		return func(text string) string {
			return eachLine(text, func(_ int, line string) string { return fmt.Sprintf(format, line) })
		}
	}
	for how, paste := range map[string]func(string) string{
		"fence":    func(s string) string { return "It died:\n\n```console\n$ look\n" + s + "```\nWhy?\n" },
		"CRLF":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"indented": wrapped("    %s"),
		"quoted":   wrapped("> %s"),
		"blanks":   wrapped("%s  \n"),
		"compose":  wrapped("ci-1  | %s"),
		"envelope": func(s string) string { return fmt.Sprintf(`{"log":%q}`, s) },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		for name, text := range records(t) {
			want, _ := reported(text)
			if got, err := reported(paste(text)); got != want || want == "" || strings.Contains(got, "hunter2") {
				t.Errorf("%s, %s: error %v\ngot  %swant %s", name, how, err, got, want)
			}
		}
	}
}

func TestRecordsAreFoundTogetherAndFarIntoALog(t *testing.T) {
	filler := strings.Repeat("GET /\n", 3000)
	all := records(t)
	delete(all, "journal") // after a status, it is part of that
	for first, a := range all {
		alone, _ := read(a)
		if got, err := read(filler + a + filler); len(got) != len(alone) {
			t.Errorf("%s, far into a log: got %d exits, %v; want %d", first, len(got), err, len(alone))
		}
		for second, b := range all {
			want, _ := read(b)
			if got, err := read(a + b); first != second && len(got) != len(alone)+len(want) {
				t.Errorf("%s, then %s: got %d exits, %v; want %d", first, second, len(got), err, len(alone)+len(want))
			}
		}
	}
	check(t, recording.Parent, []sample{{"the last line of a long log", filler + "Killed\n", "Killed"}})
}

func TestACutNeverGivesAnotherLimitOrScope(t *testing.T) {
	for name, text := range records(t) {
		whole, _ := read(text)
		known := map[string]bool{"<nil>": true, "0": true}
		for _, e := range whole {
			known[fmt.Sprint(e.Limit)], known[fmt.Sprint(e.Scope)] = true, true
		}
		at := 0
		for line := range strings.Lines(text) {
			before, _ := read(text[:at])
			after, _ := read(text[at:])
			for _, e := range append(before, after...) {
				if !known[fmt.Sprint(e.Limit)] || !known[fmt.Sprint(e.Scope)] {
					t.Errorf("%s, cut before %q: got %s", name, line, outline(e))
				}
			}
			at += len(line)
		}
	}
}

func TestALongListKeepsItsPodsWhole(t *testing.T) {
	const pods = 12
	variables := strings.Repeat("{\n    \"name\": \""+strings.Repeat("V", 1000)+"\"\n},\n", 500)
	variables = eachLine(variables, func(_ int, line string) string { return strings.Repeat(" ", 20) + line })
	pod := edit(expand(file(t, "pod.json")), "\"env\": [\n", "\"env\": [\n"+variables)
	pod = strings.TrimSuffix(eachLine(pod, func(_ int, line string) string { return "        " + line }), "\n")
	exits, err := read("{\n    \"items\": [\n" + strings.Repeat(pod+",\n", pods-1) + pod + "\n    ]\n}\n")
	whole := 0
	for _, e := range exits {
		if outline(e) == expand(appOutline) {
			whole++
		}
	}
	if whole != pods || len(exits) != 2*pods {
		t.Errorf("got %d whole kills in %d exits, %v; want %d", whole, len(exits), err, pods)
	}
}

func TestAPodPastedUnderALogGivesItNoSidecarsLimit(t *testing.T) {
	const cycle = "gc 1 @1.0s 1%: 0.1+1+0.1 ms clock, 0.2+0/1/0+0.2 ms cpu, 4->4->2 MB, 4 MB goal, 2 P\n"
	if got, err := reported(cycle + file(t, "describe.txt")); !strings.Contains(got,
		"Limit=512MiB") || strings.Contains(got, "proxy") {
		t.Errorf("got %s%v; want the killed container's limit alone", got, err)
	}
}

func TestLimits(t *testing.T) {
	list := func(size units.Bytes) string {
		return `{"items":[{"lastState":{}},{"note":"` + strings.Repeat("v", int(size)) + `"}]}`
	}
	if exits, err := read(list(4*units.MiB - units.KiB)); err != nil || len(exits) != 1 {
		t.Errorf("the longest line gave %d exits, %v", len(exits), err)
	}
	pod := func(size units.Bytes) string {
		return "apiVersion: v1\nmetadata:\n" + strings.Repeat("  k: "+strings.Repeat("v", 1018)+"\n",
			int(size/units.KiB))
	}
	if _, err := read(pod(4*units.MiB - units.KiB)); err != nil {
		t.Errorf("the largest YAML gave %v", err)
	}
	for want, text := range map[string]string{
		"more than 4 MiB of pods": list(4*units.MiB + units.KiB),
		"more than 4 MiB of YAML": pod(4*units.MiB + units.KiB),
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRecords(f *testing.F) {
	for _, text := range records(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		exits, _ := read(text)
		for _, e := range exits {
			for _, size := range []*units.Bytes{e.Limit, e.HostMemory, e.RSS, e.FileRSS, e.Cache, e.Usage} {
				if size != nil && *size < 0 {
					t.Errorf("%q gave a negative size: %s", text, outline(e))
				}
			}
			if e.From == "" || e.Lived != nil && *e.Lived < 0 || strings.Contains(e.Message, "\n") {
				t.Errorf("%q gave %s from %q: %q", text, outline(e), e.From, e.Message)
			}
		}
	})
}
