package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"cycles", "pause_total_seconds", "pause_max_seconds", "peak_rss_bytes"}
	for typed, want := range map[string]string{
		"pause_max": "pause_max_seconds", "puase_max_second": "pause_max_seconds", "Cycle": "cycles", "peak_rss": "peak_rss_bytes",
	} {
		if got, likely := Nearest(typed, names); got != want || !likely {
			t.Errorf("Nearest(%q) = %q, %v; want %q", typed, got, likely, want)
		}
	}
	if got, likely := Nearest("wombat", names); likely {
		t.Errorf("wombat is taken for %q", got)
	}
}
