package reading

import (
	"strings"
	"testing"
	"time"
)

const sound = `{"gctriage_reading":1,"taken":"2026-01-02T10:00:00Z","go_version":"go1.26.8","later_key":1,
"system":{"pid":7,"cpu_nanoseconds":5,"rss_bytes":900,"peak_rss_bytes":1000,"file_rss_bytes":100,"cpu_quota_cores":2},
"runtime":{"cycles":2,"forced_cycles":1,"pause_nanoseconds":[30,20],"pause_ends":[1000,2000],"mallocs":9,"frees":4,
"allocated_bytes":800,"heap_alloc_bytes":400,"gogc":-1,"memory_limit_bytes":-1,"gomaxprocs":2},"notes":["A note."]}`

func TestRead(t *testing.T) {
	rec, err := Read(strings.NewReader(sound))
	if err != nil || !Sniff([]byte(sound)) {
		t.Fatal(err)
	}
	s := rec.Scrapes[0]
	if s.System.PID != 7 || *s.FileRSS != 100 || *s.HeapObjects != 5 || *s.RecentPauseMax != 30 ||
		!s.LastGC.Equal(time.Unix(0, 2000)) || *s.GOGC != -1 || len(rec.Notes) != 1 {
		t.Errorf("got %+v and the notes %q", s, rec.Notes)
	}
	if s.CPU != nil || s.Goroutines != nil || s.LimiterCycle != nil || s.System.OOMKills != nil {
		t.Errorf("got %+v, want what is absent to be unknown", s)
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{`reading":1`, `reading":2`, "newer gctriage"},
		{`]}`, `]`, "damaged"},
		{`"taken"`, `"when"`, "impossible"},
		{`"rss_bytes":900`, `"rss_bytes":-1`, "impossible"},
		{`"cpu_quota_cores":2`, `"cpu_quota_cores":0`, "impossible"},
		{`[1000,2000]`, `[1000]`, "impossible"},
		{`"cycles":2`, `"cycles":3`, "impossible"},
		{`"frees":4`, `"frees":10`, "impossible"},
		{`"gomaxprocs":2`, `"gomaxprocs":0`, "impossible"},
	} {
		_, err := Read(strings.NewReader(strings.Replace(sound, test.old, test.new, 1)))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %s: got %v, want %q", test.new, err, test.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sound)
	f.Fuzz(func(t *testing.T, text string) {
		if rec, err := Read(strings.NewReader(text)); err == nil && *rec.Scrapes[0].RSS <= 0 {
			t.Errorf("got an RSS of %v", *rec.Scrapes[0].RSS)
		}
	})
}
