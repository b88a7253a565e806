package blackbox

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

var start = time.Unix(1_700_000_000, 0)

// noise does not shrink in a zip.
func noise(size units.Bytes) evidence.Set {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return evidence.Set{Items: []evidence.Item{evidence.Bytes("noise", data)}}
}

// shared is a folder with room for five captures, and a clock.
type shared struct {
	*testing.T
	dir string
	now time.Time
}

const testSize, testLimit = 10 * units.KiB, 55 * units.KiB

func newShared(t *testing.T) *shared {
	return &shared{t, filepath.Join(t.TempDir(), "captures"), start}
}

func (s *shared) folderOf(host, run string) *folder {
	return &folder{dir: s.dir, limit: testLimit, host: host, run: run}
}

func nameAt(f *folder, at time.Time, why recording.Trigger) string {
	return f.nameFor(recording.Capture{Taken: at, Reasons: []recording.Reason{{Trigger: why}}})
}

func (s *shared) add(after time.Duration, host, run string, whys ...recording.Trigger) (err error) {
	f := s.folderOf(host, run)
	for _, why := range whys {
		s.now = s.now.Add(after)
		if err = f.write(nameAt(f, s.now, why), noise(testSize)); err != nil && !errors.Is(err, errNoRoom) {
			s.Fatal(err)
		}
	}
	return err
}

// held lists the captures as run:why, oldest first.
func (s *shared) held() string {
	all, _ := s.folderOf("", "").list()
	var labels []string
	for _, c := range all {
		labels = append(labels, c.run+":"+string(c.why))
	}
	return strings.Join(labels, " ")
}

func (s *shared) want(labels string) {
	s.Helper()
	if got := s.held(); got != labels {
		s.Errorf("the folder holds %q, want %q", got, labels)
	}
}

func TestAProcessPushesOutItsOwnEarlierCapturesFirst(t *testing.T) {
	s := newShared(t)
	_ = s.add(time.Minute, "a", "stalled", "scheduling")
	_ = s.add(time.Minute, "a", "leak", "heap", "memory", "thrashing", "scheduling", "goroutines", "heap", "scheduling")
	s.want("stalled:scheduling leak:thrashing leak:goroutines leak:heap leak:scheduling")
}

func TestACrashLoopLeavesTheCaptureBeforeTheKill(t *testing.T) {
	for _, why := range []recording.Trigger{"heap", "memory"} {
		for _, hosts := range []int{1, 30} {
			s := newShared(t)
			_ = s.add(time.Minute, "0", "first", "heap", "memory")
			for i := range 30 {
				_ = s.add(10*time.Second, fmt.Sprint(i%hosts), fmt.Sprint("loop", i), why, why)
			}
			got := s.held()
			if !strings.HasPrefix(got, "first:memory ") || !strings.HasSuffix(got, "loop29:"+string(why)) {
				t.Errorf("after a loop with %s captures, got %q; want the first kill's, and the newest", why, got)
			}
		}
	}
}

func TestReplicasLeaveTheCaptureBeforeAKill(t *testing.T) {
	s := newShared(t)
	for i := range 40 {
		if i == 10 {
			_ = s.add(time.Second, "once", "killed", "memory")
		}
		_ = s.add(time.Minute, "looping", fmt.Sprint("loop", i), "memory")
		_ = s.add(time.Minute, fmt.Sprint("pod", i), fmt.Sprint("full", i), "memory", "survived")
		_ = s.add(time.Minute, "busy", "busy", "scheduling")
	}
	if got := s.held(); !strings.Contains(got, "killed:memory") || !strings.HasPrefix(got, "loop0:") {
		t.Errorf("the folder holds %q, want the first of the loop, and the replica that was killed once", got)
	}
}

func TestALesserCaptureIsRefusedByAFullFolder(t *testing.T) {
	s := newShared(t)
	for _, run := range strings.Fields("a b c d e") {
		_ = s.add(time.Hour, run, run, "memory")
	}
	err := s.add(time.Hour, "f", "f", "scheduling")
	if !errors.Is(err, errNoRoom) || s.folderOf("", "").hasRoomForTraces() {
		t.Errorf("got %v, want no room for it, nor for a trace", err)
	}
	s.want("a:memory b:memory c:memory d:memory e:memory")
}

func TestTheCountIsLimited(t *testing.T) {
	for count, want := range map[int]int{maxCaptures: 0, maxCaptures + 1: 1} {
		got := surplus(slices.Repeat([]stored{{size: 1, rank: earlier}}, count), units.GiB, start)
		if len(got) != want {
			t.Errorf("of %d, %d would go; want %d", count, len(got), want)
		}
	}
}

func TestAFailedWriteLeavesWhatWasThere(t *testing.T) {
	s := newShared(t)
	_ = s.add(time.Hour, "a", "a", "heap", "heap", "heap", "heap")
	f := s.folderOf("a", "a")
	name := nameAt(f, s.now.Add(time.Hour), "memory")
	if err := f.write(name, noise(testSize)); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(filepath.Join(s.dir, name))
	broken := evidence.Set{Items: []evidence.Item{evidence.Stream("trace", iotest.ErrReader(io.ErrUnexpectedEOF))}}
	for want, set := range map[error]evidence.Set{io.ErrUnexpectedEOF: broken, errTooLarge: noise(2 * testSize)} {
		err := f.write(name, set)
		if now, _ := os.ReadFile(filepath.Join(s.dir, name)); !errors.Is(err, want) || !slices.Equal(now, whole) {
			t.Errorf("got %v and %d bytes, want %v and the version before", err, len(now), want)
		}
		s.want("a:heap a:heap a:heap a:heap a:memory")
	}
}

func TestOnlyOwnFilesAreRemoved(t *testing.T) {
	s := newShared(t)
	s.now = time.Now()
	_ = s.add(0, "a", "a", "heap")
	old := nameAt(s.folderOf("b", "b"), start, "memory")
	beingWritten := unfinished + nameAt(s.folderOf("b", "b"), s.now, "memory")
	others := []string{
		"app.log", "kept-" + old, old + ".bak", strings.Replace(old, "memory", "memory (copy)", 1), beingWritten,
		"capture-20200101T000000.000Z-memory.zip",
	}
	for _, name := range append(others, unfinished+old) {
		if err := os.WriteFile(filepath.Join(s.dir, name), make([]byte, testLimit), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	_ = s.add(time.Second, "a", "a", "memory")
	entries, _ := os.ReadDir(s.dir)
	if _, err := os.Stat(filepath.Join(s.dir, unfinished+old)); err == nil || len(entries) != len(others)+2 {
		t.Errorf("got %v, want only the file gone that a killed process left unfinished", entries)
	}
}

func TestCapturesArePrivate(t *testing.T) {
	s := newShared(t)
	_ = s.add(0, "a", "a", "heap")
	files, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	for _, path := range append(files, s.dir) {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
}

func TestReplicasWriteAtOnce(t *testing.T) {
	s := newShared(t)
	_ = s.add(0, "a", "killed", "memory")
	var replicas sync.WaitGroup
	for i := range 4 {
		replicas.Go(func() {
			f := s.folderOf(fmt.Sprint(i), fmt.Sprint(i))
			for range 20 {
				if err := f.write(nameAt(f, time.Now(), "heap"), noise(testSize)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	replicas.Wait()
	if got := strings.Fields(s.held()); len(got) != 5 || got[0] != "killed:memory" {
		t.Errorf("the folder holds %q, want the kill's and one of each replica", got)
	}
}

func TestAnyHostNameGivesAName(t *testing.T) {
	for _, host := range []string{"", "api_0.example.com", "../..", "日本", strings.Repeat("x", 300)} {
		name := nameAt(&folder{host: plain(host), run: "R"}, start, "memory")
		if s, ok := parseName(name); !ok || s.run != "R" || len(name) > 128 || filepath.Base(name) != name {
			t.Errorf("%q gives %q", host, name)
		}
	}
}
