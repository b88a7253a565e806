package captured

import (
	"strings"
	"testing"
)

const record = `{"gctriage_capture": 1, "taken": "2026-01-02T10:00:00Z", "memory_budget_bytes": 512, "later": [],
	"reasons": [{"trigger": "unheard-of", "message": "It was asked for."}]}`

func TestRead(t *testing.T) {
	rec, err := Read(strings.NewReader(record))
	if err != nil || !Sniff([]byte(record)) {
		t.Fatal(err)
	}
	if c := rec.Captures[0]; *c.MemoryBudget != 512 || c.Taken.Hour() != 10 ||
		c.Reasons[0].String() != "It was asked for." {
		t.Errorf("got %+v", c)
	}
	for text, want := range map[string]string{
		record[:40]:                                                    "damaged",
		`{"gctriage_capture": 2, "taken": 5}`:                          "newer gctriage",
		`{"gctriage_capture": 1}`:                                      "without its time",
		strings.Replace(record, "512", "-1", 1):                        "impossible",
		strings.Replace(record, "It", strings.Repeat("x", maxSize), 1): "damaged",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(record)
	f.Fuzz(func(t *testing.T, text string) {
		if rec, err := Read(strings.NewReader(text)); err == nil && rec.Captures[0].Taken.IsZero() {
			t.Error("a record without a time was read")
		}
	})
}
