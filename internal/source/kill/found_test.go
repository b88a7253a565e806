package kill

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
)

func TestRecordsAreLimited(t *testing.T) {
	exits := make([]recording.Exit, 200_001)
	exits[1].Message = strings.Repeat("long\n", 1000)
	if rec, err := found(exits[1:]...); err != nil || len([]rune(rec.Exits[0].Message)) > 301 {
		t.Errorf("the most records gave %v, or a long message", err)
	}
	if _, err := found(exits...); err == nil || !strings.Contains(err.Error(), "more than 200,000 kill records") {
		t.Errorf("one more gave %v, want a refusal", err)
	}
}
