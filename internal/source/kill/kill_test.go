package kill_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/gclog"
	"github.com/gctriage/gctriage/internal/source/kill"
)

var kinds = gclog.NewKinds(kill.Kernel, kill.Object, kill.Describe, kill.Inspect, kill.Rows, kill.Systemd,
	kill.Properties, kill.Daemons, kill.Parent)

// expand puts in the long names that many inputs have.
var expand = strings.NewReplacer("<ID>", strings.Repeat("ab12", 16), "<ID2>", strings.Repeat("cd34", 16),
	"<UID>", "0a1b2c3d-1111-2222-3333-444455556666", "<U_ID>", "0a1b2c3d_1111_2222_3333_444455556666").Replace

func read(text string) (exits []recording.Exit, err error) {
	c := gclog.Collector{Kinds: kinds}
	tally, err := c.Read("input", strings.NewReader(text))
	for _, p := range tally.Passages {
		exits = append(exits, p.Exits...)
	}
	return exits, err
}

func file(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var causes = map[recording.Cause]string{recording.NoKill: "NoKill", recording.KilledOtherwise: "KilledOtherwise",
	recording.Killed: "Killed", recording.Evicted: "Evicted", recording.OOMKilled: "OOMKilled"}

// outline has the cause, and then every field that is known but the witness and the message.
func outline(e recording.Exit) string {
	parts, value := []string{causes[e.Cause]}, reflect.ValueOf(e)
	for _, field := range reflect.VisibleFields(value.Type()) {
		v := value.FieldByIndex(field.Index)
		if v.IsZero() || slices.Contains([]string{"Cause", "From", "Message", "Names"}, field.Name) {
			continue
		}
		text := fmt.Sprint(reflect.Indirect(v))
		switch v := reflect.Indirect(v).Interface().(type) {
		case time.Time:
			if text = clock.Format(v); clock.Exact(v) {
				text = clock.Format(v.UTC())
			}
		case units.Bytes:
			text = v.Env()
		case recording.Scope:
			text = []string{"", "cgroup", "host"}[v]
		}
		parts = append(parts, field.Name+"="+text)
	}
	return strings.Join(parts, " ")
}

// A sample is an input, and the outlines of its exits, a line each.
type sample struct{ name, text, want string }

func check(t *testing.T, from recording.Witness, samples []sample) {
	t.Helper()
	for _, s := range samples {
		exits, err := read(expand(s.text))
		var got []string
		for _, e := range exits {
			if got = append(got, outline(e)); e.From != from || e.Message == "" && e.Cause != recording.NoKill {
				t.Errorf("%s: witness %q and message %q, want %q and a message", s.name, e.From, e.Message, from)
			}
		}
		if got, want := strings.Join(got, "\n"), expand(s.want); got != want || err != nil {
			t.Errorf("%s: error %v\ngot  %s\nwant %s", s.name, err, got, want)
		}
	}
}

// from and upTo cut a text before the first line that has a mark.
func from(text, mark string) string { return text[len(upTo(text, mark)):] }

func upTo(text, mark string) string {
	before, _, _ := strings.Cut(text, mark)
	return text[:strings.LastIndexByte(before, '\n')+1]
}

func eachLine(text string, change func(i int, line string) string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := range lines {
		lines[i] = change(i, lines[i])
	}
	return strings.Join(lines, "\n") + "\n"
}

func newestFirst(text string) string {
	lines := slices.Collect(strings.Lines(text))
	slices.Reverse(lines)
	return strings.Join(lines, "")
}
