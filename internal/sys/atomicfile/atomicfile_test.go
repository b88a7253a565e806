package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailureKeepsOldContent(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "report")
	put := func(text string, result error) error {
		return Write(path, Usual, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, result)
		})
	}
	if err := put("old", nil); err != nil {
		t.Fatal(err)
	}
	if err := put("new", io.ErrUnexpectedEOF); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("got %v, want the writer's error", err)
	}
	if err := Check(path, Usual); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if string(content) != "old" || len(entries) != 1 {
		t.Errorf("got %q among %d files, want the old file alone", content, len(entries))
	}
}

func TestCheckNamesThePath(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "report")} {
		if err := Check(path, Usual); err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".gctriage-") {
			t.Errorf("Check(%q) = %v", path, err)
		}
	}
}
