package watch

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

func newFolder(t *testing.T, limit units.Bytes) *Folder {
	t.Helper()
	f, err := OpenFolder(filepath.Join(t.TempDir(), "incidents"), limit)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// noise does not shrink in a zip.
func noise(size units.Bytes) evidence.Set {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return evidence.Set{Items: []evidence.Item{evidence.Bytes("noise", data)}}
}

// labels are the ends of the names in a folder.
func labels(f *Folder) (all []string) {
	entries, _ := os.ReadDir(f.Path)
	for _, entry := range entries {
		_, label, _ := strings.Cut(entry.Name(), "Z-")
		all = append(all, strings.TrimSuffix(label, ".zip"))
	}
	return all
}

func TestWhatTheLimitRemoves(t *testing.T) {
	f, now := newFolder(t, 45*units.KiB), start
	var last string
	add := func(after time.Duration, why recording.Trigger, want string, fails error) {
		t.Helper()
		now = now.Add(after)
		last = f.nameFor(recording.Capture{Taken: now, Reasons: []recording.Reason{{Trigger: why}}})
		_, err := f.write(last, noise(10*units.KiB))
		if got := strings.Join(labels(f), " "); got != want || !errors.Is(err, fails) {
			t.Fatalf("after %s: %q and %v, want %q and %v", why, got, err, want, fails)
		}
	}
	add(0, "a", "a-first", nil)
	add(0, "b", "a-first b", nil)
	add(incidentGap-time.Second, "c", "a-first b c", nil)
	add(time.Second, "d", "a-first b c d", nil)
	add(time.Second, "e", "a-first c d e", nil)
	add(time.Second, recording.OnEnd, "a-first d e ended-last", nil)
	add(time.Second, "f", "a-first e ended-last f", nil)
	add(time.Second, recording.OnEnd, "a-first e ended-last ended-last", nil)
	add(time.Second, "g", "a-first e ended-last ended-last", errNoRoom)
	add(time.Second, recording.OnSilence, "a-first ended-last ended-last silent-last", nil)
	add(incidentGap, "h", "a-first ended-last silent-last h-first", nil)
	if removed, err := f.write(last, noise(11*units.KiB)); !errors.Is(err, errNoRoom) || removed != nil {
		t.Errorf("a trace pushed out %q, with %v", removed, err)
	}
	add(time.Second, recording.OnEnd, "ended-last silent-last h-first ended-last", nil)
}

func TestOnlyOwnFilesAreRemoved(t *testing.T) {
	f := newFolder(t, 15*units.KiB)
	const old = "capture-20200101T000000.000Z-memory.zip"
	others := []string{"app.log", "capture-1.zip", old + ".bak", old + "2", "kept-" + old}
	for _, name := range append(others, old, "."+old+"123") {
		if err := os.WriteFile(f.pathOf(name), make([]byte, 10*units.KiB), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	name := f.nameFor(recording.Capture{Taken: start, Reasons: []recording.Reason{{Trigger: recording.OnMemory}}})
	if removed, err := f.write(name, noise(20*units.KiB)); !errors.Is(err, errNoRoom) || removed != nil {
		t.Errorf("one that cannot fit removed %q, with %v", removed, err)
	}
	removed, err := f.write(name, noise(10*units.KiB))
	if want := []string{"." + old + "123", old}; err != nil || !slices.Equal(removed, want) ||
		len(labels(f)) != len(others)+1 {
		t.Errorf("removed %q, with %v; want %q", removed, err, want)
	}
	for _, path := range []string{f.Path, f.pathOf(name)} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
}

func TestTheCountOfCapturesIsLimited(t *testing.T) {
	for count, want := range map[int]int{maxCaptures - 1: 0, maxCaptures: 1} {
		all := slices.Repeat([]stored{{"old", 1, lesser}}, count)
		f := Folder{limit: units.GiB}
		if names, err := f.toRemove(all, "capture-20200101T000000.000Z-memory.zip", 1); err != nil ||
			len(names) != want {
			t.Errorf("of %d, %d would go, with %v; want %d", count, len(names), err, want)
		}
	}
}
