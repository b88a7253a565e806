package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestELFFilesAreToldApartByContent(t *testing.T) {
	elfFile := func(name, kind string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("\x7fELF\x02\x01\x01"+strings.Repeat("\x00", 9)+kind), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	core, program := elfFile("api.heap", "\x04\x00"), elfFile("core", "\x02\x00")
	if target, err := findHeapTarget(core); err != nil || target.kind != coreFile {
		t.Errorf("a core is taken for %+v, %v", target, err)
	}
	for want, args := range map[string][]string{
		"is a program, not its memory":  {"heap", program},
		"make a snapshot of it first":   {"heap", "--base", core, core},
		"gctriage heap CORE --exe FILE": {"analyze", core},
	} {
		var stderr strings.Builder
		status := Run(t.Context(), args, nil, io.Discard, &stderr)
		if status != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%q: status %d and %q, want %q", args, status, &stderr, want)
		}
	}
}
