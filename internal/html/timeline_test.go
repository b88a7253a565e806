package html

import (
	"encoding/json"
	"math"
	"testing"
)

func TestRoundedKeepsFiveDigits(t *testing.T) {
	got, err := json.Marshal(rounded{0, 1, 100, 0.000123456, 30408704, 99999.9, math.NaN()})
	if want := "[0,1,1e2,12346e-8,30409e3,1e5,null]"; string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
