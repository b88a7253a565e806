package source

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// cycles gives a log of the cycles from first to last.
func cycles(first, last int) string {
	var b strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&b, "gc %d @%d.000s 1%%: 0.10+5.0+0.10 ms clock, 0.20+1.0/2.0/3.0+0.20 ms cpu, 8->9->4 MB, 9 MB goal, 0 MB stacks, 0 MB globals, 2 P\n", n, n)
	}
	return b.String()
}

func text(name, content string) evidence.Item { return evidence.Bytes(name, []byte(content)) }

func capture(t *testing.T, name string) evidence.Item {
	return evidence.Bytes(name, fixture.Capture(t, "caddy126."+name))
}

func zipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(content))
	w.Close()
	return b.String()
}

func powerShell(content string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(content, "\n", "\r\n"))) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func bundled(t *testing.T, set evidence.Set) string {
	t.Helper()
	var b bytes.Buffer
	if err := bundle.Write(&b, set); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func usageOf(t *testing.T, name string) evidence.Item {
	data, err := json.Marshal(recording.Usage{Format: recording.UsageFormat, Wall: time.Second, CPU: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	return evidence.Bytes(name, data)
}

func items(list ...evidence.Item) evidence.Set { return evidence.Set{Items: list} }

func mustRead(t *testing.T, set evidence.Set) []*recording.Recording {
	t.Helper()
	recordings, err := Read(t.Context(), set)
	if err != nil {
		t.Fatal(err)
	}
	return recordings
}

// outline names each recording and what it holds.
func outline(recordings []*recording.Recording) string {
	var all []string
	for _, r := range recordings {
		line := r.Name + ":"
		add := func(has bool, format string, args ...any) {
			if has {
				line += " " + fmt.Sprintf(format, args...)
			}
		}
		if r.Log != nil {
			add(true, "%d cycles", len(r.Log.Cycles))
		}
		add(r.Usage != nil, "usage")
		add(r.Scrapes != nil, "%d scrapes", len(r.Scrapes))
		add(r.Trace != nil, "trace")
		add(r.CPU != nil, "cpu")
		add(r.Heaps != nil, "%d heaps", len(r.Heaps))
		all = append(all, line)
	}
	return strings.Join(all, "; ")
}

// at is an item that a capture took at a Unix time.
func at(seconds int64, item evidence.Item) evidence.Item {
	item.Taken = time.Unix(seconds, 0).UTC()
	return item
}

func scrape(started, count int) evidence.Item {
	return text("metrics", fmt.Sprintf("# TYPE go_gc_duration_seconds summary\ngo_gc_duration_seconds_count %d\nprocess_start_time_seconds %d\n", count, started))
}

func TestCombine(t *testing.T) {
	reply := text("heap", "<!DOCTYPE html>")
	reply.Taken = time.Now()
	log := cycles(1, 60)
	oldLog := strings.ReplaceAll(log, "0 MB stacks, 0 MB globals, ", "")
	packedTrace := zipped(string(fixture.Capture(t, "caddy126.trace.gz")))
	cpu := capture(t, "cpu.pb.gz")
	tests := []struct {
		name       string
		set        evidence.Set
		want, note string
	}{
		{"every kind", items(text("log", log), capture(t, "metrics1.txt"), cpu, capture(t, "trace.gz"), capture(t, "vars0.json"), capture(t, "heap.pb.gz"), capture(t, "metrics0.txt")),
			"log: 60 cycles 3 scrapes trace cpu 1 heaps", ""},
		{"encodings", items(text("b", zipped(powerShell(cycles(31, 60)))), text("a", "\ufeff"+cycles(1, 30)), text("m", powerShell(string(fixture.Capture(t, "caddy126.metrics0.txt"))))),
			"b: 60 cycles 1 scrapes", "from 2 files"},
		{"gzip in members, and twice", items(text("a", zipped(zipped(cycles(1, 9))+zipped(cycles(10, 20))))), "a: 20 cycles", ""},
		{"a packed trace cut short", items(text("t", packedTrace[:len(packedTrace)*2/3])), "t: trace", "truncated"},
		{"an empty file among rotated ones", items(text("new", ""), text("old", log)), "old: 60 cycles", "Left out new: empty"},
		{"a log that begins like metrics", items(text("a", "# HELP go_info x\n"+log)), "a: 60 cycles", ""},
		{"a log saved as a web page", items(text("a", "<html><pre>"+strings.ReplaceAll(log, ">", "&gt;"))), "a: 60 cycles", ""},
		{"a log of another release", items(text("log", oldLog), capture(t, "metrics1.txt")), "log: 60 cycles; metrics1.txt: 1 scrapes", "could not be matched"},
		{"the run that the counters fit", items(text("log", cycles(1, 5)+log), scrape(1, 40)), "log (run 1): 5 cycles; log (run 2): 60 cycles 1 scrapes", ""},
		{"a profile of one of several", items(text("log", log+log), cpu), "log (run 1): 60 cycles; log (run 2): 60 cycles; cpu.pb.gz (profiles): cpu", "on its own"},
		{"two CPU profiles", items(cpu, cpu), "cpu.pb.gz: cpu", "only the longest"},
		{"a restart in a capture", evidence.Set{Name: "url", Items: []evidence.Item{at(1000, scrape(10, 50)), at(1001, capture(t, "heap.pb.gz")), at(1005, scrape(10, 60)), at(1015, cpu), at(1020, scrape(1010, 2))}},
			"url (run 1): 2 scrapes 1 heaps; url (run 2): 1 scrapes cpu", "another process"},
		{"a bad reply in a capture", evidence.Set{Name: "url", Notes: []string{"Slow."}, Items: []evidence.Item{reply, cpu}}, "url: cpu", "Left out heap: an HTML page"},
		{"children", items(text("a", log), usageOf(t, "a"), usageOf(t, "b"), text("c", log), usageOf(t, "c"), text("d", ""), usageOf(t, "d")),
			"a: 60 cycles usage; b: usage; c: 60 cycles usage; d: usage", ""},
		{"a script of several programs", items(text("sh", log+log), usageOf(t, "sh")), "sh (run 1): 60 cycles; " +
			"sh (run 2): 60 cycles", "so they are left out"},
		{"a file beside a bundle", items(text("a.zip", bundled(t, items(text("log", log)))), cpu), "log: 60 cycles cpu", ""},
		{"two bundles", items(text("a.zip", bundled(t, items(cpu))), text("b.zip", bundled(t, items(cpu)))), "a.zip: cpu.pb.gz: cpu; b.zip: cpu.pb.gz: cpu", ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := mustRead(t, test.set)
			if outline(got) != test.want {
				t.Errorf("got  %s\nwant %s", outline(got), test.want)
			}
			notes := got[len(got)-1].Notes
			if test.note == "" && len(notes) > 0 || !strings.Contains(strings.Join(notes, " "), test.note) {
				t.Errorf("notes %q, want %q", notes, test.note)
			}
			// A bundle gives the same, from a stream and from a file.
			saved := bundled(t, test.set)
			path := filepath.Join(t.TempDir(), "saved")
			if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
				t.Fatal(err)
			}
			for _, item := range []evidence.Item{evidence.Stream("stdin", strings.NewReader(saved)), evidence.File(path)} {
				if again := mustRead(t, items(item)); !reflect.DeepEqual(again, got) {
					t.Errorf("bundle in %s: got %s, which differs", item.Name, outline(again))
				}
			}
		})
	}
}

func TestBadInput(t *testing.T) {
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	packed := zipped(cycles(1, 2000))
	saved := bundled(t, items(text("log", cycles(1, 2000))))
	nested := saved
	for range maxNesting {
		nested = bundled(t, items(text("in", nested)))
	}
	flip := func(s string, i int) string { return s[:i] + string([]byte{^s[i]}) + s[i+1:] }
	tests := []struct {
		item evidence.Item
		want string
	}{
		{text("x", ""), "x: empty; run the program with GODEBUG=gctrace=1"},
		{text("x", zipped("\n")), "x: empty"},
		{text("x", "hello\nworld\n"), "x: no GC cycles in 2 lines, and no other evidence; give a heap profile"},
		{text("x", cycles(1, 1)[:50]), "x: no whole GC line, only 1 cut short"},
		{text("x", "scav 1 KiB work, 2 KiB total, 96% util\n"), "x: pacer or scavenger lines, but no GC cycles"},
		{text("x", "\x7fELF"+cycles(1, 1)), "x: a binary program"},
		{text("x", string(noise)), "x: binary data"},
		{text("x", strings.Repeat("\x00", 100_000)), "x: binary data"},
		{text("x", "\x28\xb5\x2f\xfd"), "x: corrupt zstd"},
		{text("x", "\n<!doctype HTML><title>Sign in</title>"), "x: an HTML page"},
		{text("x", "{\n  \"schema\": 1,"), "x: a gctriage report"},
		{text("x", packed[:5]), "x: corrupt gzip"},
		{text("x", packed[:len(packed)/2]), "x: corrupt gzip"},
		{text("x", flip(packed, len(packed)-6)), "x: corrupt gzip"},
		{text("x", saved[:len(saved)/2]), "x: damaged bundle"},
		{text("x", flip(saved, len(saved)/2)), "x: log: damaged bundle"},
		{text("x", bundled(t, items())), "x: no evidence"},
		{text("x", nested), "nested more than"},
		{evidence.File(filepath.Join(t.TempDir(), "x")), "x: no such file"},
		{evidence.File(t.TempDir()), "without files"},
	}
	for _, test := range tests {
		_, err := Read(t.Context(), items(test.item))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "; ") {
			t.Errorf("got %v, want one line with %q and a next step", err, test.want)
		}
	}
}

func TestUnpackedSizeIsLimited(t *testing.T) {
	small := limits{total: 4 * units.MiB, suspect: units.MiB, ratio: 200}
	bomb, long := strings.Repeat("\n", 2<<20), cycles(1, 20_000)
	tests := []struct {
		name    string
		set     evidence.Set
		refused bool
	}{
		{"a long log", items(text("a", zipped(long))), false},
		{"plain text has no limit", items(text("a", long+long+bomb)), false},
		{"two long logs", items(text("a", zipped(long)), text("b", zipped(long))), true},
		{"a bomb", items(text("a", zipped(bomb))), true},
		{"a bomb in a capture", evidence.Set{Name: "url", Items: []evidence.Item{text("a", cycles(1, 1)), text("b", zipped(bomb))}}, true},
		{"a bomb in a bundle", items(text("a", bundled(t, items(text("b", bomb))))), true},
		{"a packed bomb in a bundle", items(text("a", bundled(t, items(text("b", zipped(bomb)))))), true},
	}
	for _, test := range tests {
		if _, err := load(t.Context(), test.set, nil, small); errors.Is(err, errTooLarge) != test.refused || !test.refused && err != nil {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, items(text("a", cycles(1, 5)))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// This file was written by the first release. It must never be written again.
func TestVersion1Bundle(t *testing.T) {
	got := mustRead(t, items(evidence.File("bundle/testdata/version1.zip")))
	if want := "shop: 60 cycles usage 3 scrapes trace cpu 1 heaps"; outline(got) != want {
		t.Fatalf("got %s, want %s", outline(got), want)
	}
	r := got[0]
	if !slices.Contains(r.Notes, "The profiler was busy once.") || r.Usage.CPU != time.Second || *r.Scrapes[2].Cycles != 54 ||
		r.Scrapes[2].Taken.Sub(r.Scrapes[0].Taken) != 10*time.Second {
		t.Errorf("got notes %q, usage %+v, scrapes taken from %v to %v", r.Notes, r.Usage, r.Scrapes[0].Taken, r.Scrapes[2].Taken)
	}
}
