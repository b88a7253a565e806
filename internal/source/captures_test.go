package source

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

var watchBegan = time.Unix(1_700_000_000, 0).UTC()

// captureOf has a reading for each second from one to another. A process that started at 0 does not say when.
func captureOf(t *testing.T, target, run string, started, from, to int) evidence.Item {
	t.Helper()
	at := func(second int) time.Time { return watchBegan.Add(time.Duration(second) * time.Second) }
	record := fmt.Sprintf(`{"gctriage_capture":1,"taken":%q,"run":%q}`, at(to).Format(time.RFC3339), run)
	set := evidence.Set{Name: target, Items: []evidence.Item{evidence.Bytes("capture.json", []byte(record))}}
	for second := from; second <= to; second++ {
		text := fmt.Sprintf("go_gc_duration_seconds_count %d\ngo_memstats_alloc_bytes_total %d\n", second, second<<20)
		if started != 0 {
			text += fmt.Sprintf("process_start_time_seconds %d\n", at(started).Unix())
		}
		item := evidence.Bytes(target+"/metrics", []byte(text))
		item.Taken = at(second)
		set.Items = append(set.Items, item)
	}
	var zipped bytes.Buffer
	if err := bundle.Write(&zipped, set); err != nil {
		t.Fatal(err)
	}
	return evidence.Bytes(fmt.Sprintf("%s-%d.zip", run, to), zipped.Bytes())
}

func TestCapturesAreJoinedByLifetime(t *testing.T) {
	type items = []evidence.Item
	first := captureOf(t, "api", "a", -9, 1, 5)
	for name, c := range map[string]struct {
		items items
		want  []string // with the counts of readings and captures
	}{
		"overlapping": {items{captureOf(t, "api", "a", -9, 3, 8), first}, []string{"api 8 2"}},
		"far apart": {items{captureOf(t, "api", "a", 0, 1, 5), captureOf(t, "api", "a", 0, 90, 91)},
			[]string{"api 7 2"}},
		"a copy":            {items{first, first}, []string{"api 5 1"}},
		"by a second watch": {items{first, captureOf(t, "api", "b", -9, 20, 22)}, []string{"api 8 2"}},
		"a restart": {items{captureOf(t, "api", "b", 10, 20, 22), first},
			[]string{"api 5 1", "api (run 2) 3 1"}},
		"perhaps a restart": {items{captureOf(t, "api", "a", 0, 1, 5), captureOf(t, "api", "b", 0, 9, 9)},
			[]string{"api 5 1", "api (run 2) 1 1"}},
		"two targets, by turns": {items{first, captureOf(t, "db", "b", -9, 1, 6),
			captureOf(t, "api", "a", -9, 1, 7)}, []string{"api 7 2", "db 6 1"}},
	} {
		recordings, err := Read(t.Context(), evidence.Set{Items: c.items})
		var got []string
		for _, rec := range recordings {
			got = append(got, fmt.Sprintf("%s %d %d", rec.Name, len(rec.Scrapes), len(rec.Captures)))
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestReplicasThatStartTogetherStayApart(t *testing.T) {
	var replicas []*recording.Recording
	for _, run := range []string{"a", "b"} {
		read, err := Read(t.Context(), evidence.Set{Items: []evidence.Item{captureOf(t, "api", run, -9, 1, 5)}})
		if err != nil {
			t.Fatal(err)
		}
		read[0].Captures[0].Inside, read[0].Scrapes = true, read[0].Scrapes[len(replicas)*3:][:2]
		replicas = append(replicas, read[0])
	}
	if got := joinCaptures(replicas); len(got) != 2 {
		t.Errorf("got %d processes, want 2", len(got))
	}
}

func TestADamagedCaptureHidesNoOther(t *testing.T) {
	content := func(to int) []byte {
		r, _ := captureOf(t, "api", "a", -9, 1, to).Open()
		data, _ := io.ReadAll(r)
		return data
	}
	newest := content(9)
	garbled := slices.Clone(newest)
	// The data of an entry follows its name and its time.
	copy(garbled[bytes.Index(garbled, []byte("items/003-metrics"))+30:], "garbled")
	for name, damaged := range map[string][]byte{"cut off": newest[:len(newest)/2], "garbled": garbled, "empty": nil} {
		for whole := 1; whole <= 2; whole++ {
			dir := t.TempDir()
			for i, data := range append([][]byte{content(4), content(5)}[2-whole:], damaged) {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.zip", i)), data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			result, err := Load(t.Context(), evidence.Set{Items: []evidence.Item{evidence.File(dir)}}, nil)
			if err != nil || len(result.Recordings) != 1 || len(result.LeftOut) != 1 {
				t.Fatalf("%s, beside %d: got %+v and %v", name, whole, result, err)
			}
			if rec := result.Recordings[0]; len(rec.Scrapes) != 5 || !strings.HasPrefix(rec.Notes[0], "Left out") {
				t.Errorf("%s, beside %d: got %d readings and the notes %q", name, whole, len(rec.Scrapes), rec.Notes)
			}
		}
	}
}

func TestTheTraceWithTheSlowestRequestsIsUsed(t *testing.T) {
	var captures []*recording.Recording
	for i, slowest := range []time.Duration{5, 90, 7} {
		requests := &recording.Requests{Handler: recording.Timing{Slowest: []recording.Request{{Length: slowest}}}}
		captures = append(captures, &recording.Recording{
			Trace: &recording.Trace{Duration: time.Second / slowest, Requests: requests},
			CPU:   &recording.CPUProfile{Samples: int64(i)},
			Captures: []recording.Capture{{Taken: watchBegan.Add(time.Duration(i) * time.Minute),
				Alone: &recording.Recording{}}},
		})
	}
	whole := join(captures)
	if whole.Trace != captures[1].Trace || whole.CPU != captures[1].CPU ||
		!strings.Contains(whole.Notes[0], "22:14:20") {
		t.Errorf("got the trace of %v, the CPU profile %d and the notes %q", whole.Trace.Duration, whole.CPU.Samples,
			whole.Notes)
	}
}
