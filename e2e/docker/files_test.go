package docker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// A file that is mounted on its own cannot be renamed over. The image has no /tmp.
func TestReportIntoMountedFile(t *testing.T) {
	i := buildImage(t)
	log := filepath.Join(harness.Root(t), "internal/source/testdata/rotated-logs.tar.gz")
	for _, root := range []string{"--read-only=false", "--read-only=true"} {
		report := filepath.Join(t.TempDir(), "report.txt")
		if err := os.WriteFile(report, []byte(strings.Repeat("stale\n", 10_000)), 0o644); err != nil {
			t.Fatal(err)
		}
		options := []string{root, "--volume", report + ":/report.txt", "--volume", log + ":/logs:ro"}
		i.start(t, options, "/gctriage", "analyze", "-o", "/report.txt", "/logs").wantExit("0")
		if got, err := os.ReadFile(report); !strings.Contains(string(got), "44 cycles") || strings.Contains(string(got), "stale") {
			t.Errorf("%s: got %.200q, %v; want the report alone", root, got, err)
		}
	}
}
