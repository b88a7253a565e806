package usage

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Bundles hold this form, so every later release must read it.
func TestVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := &recording.Usage{
		Format: 1, Wall: 212951188, CPU: 361259000, PeakRSS: new(units.Bytes(31830016)), FileRSS: new(units.Bytes(2859008)),
		WaitShare: new(0.25), CPUQuota: new(1.5), GoVersion: "go1.26.8", GOGC: "200", Traced: true,
	}
	encoded, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range [][]byte{stored, encoded} {
		if got, err := Read(bytes.NewReader(data)); !Sniff(data) || err != nil || !reflect.DeepEqual(got.Usage, want) {
			t.Errorf("%s: got %+v, %v; want %+v", data, got, err, want)
		}
	}
}

func TestBadRecords(t *testing.T) {
	for text, want := range map[string]string{
		`{"gctriage_usage":1,"wall_nano`:                           "damaged",
		`{"gctriage_usage":2}`:                                     "newer gctriage",
		`{"gctriage_usage":1}`:                                     "impossible",
		`{"gctriage_usage":1,"wall_nanoseconds":1,"wait_share":2}`: "impossible",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", text, err, want)
		}
	}
	if Sniff([]byte(`{"log":"gctriage_usage"}`)) {
		t.Error("a JSON log was taken for a usage record")
	}
}
