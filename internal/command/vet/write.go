package vet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/go/packages"

	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A change is one file before and after its fixes.
type change struct {
	pkg           *packages.Package
	path          string
	before, after []byte
}

// diff is in the form that git apply and patch -p1 read.
func (w *workspace) diff(changes []change) string {
	var all strings.Builder
	for _, c := range changes {
		name := strings.TrimPrefix(w.display(c.path), "/")
		all.Write(diff.Diff("a/"+name, c.before, "b/"+name, c.after))
	}
	return all.String()
}

// write replaces the files, once the compiler has accepted all of them and all
// can be written. If one still fails, it restores the others.
func (w *workspace) write(ctx context.Context, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	if err := w.checkWritable(ctx, changes); err != nil {
		return fmt.Errorf("no file was changed: %w", err)
	}
	for i, c := range changes {
		if err := atomicfile.WriteBytes(c.path, c.after); err != nil {
			for _, done := range changes[:i] {
				err = errors.Join(err, atomicfile.WriteBytes(done.path, done.before))
			}
			return err
		}
	}
	return nil
}

// checkWritable has the compiler accept the fixed files, and makes sure that each is
// the user's own and is unchanged since it was read.
func (w *workspace) checkWritable(ctx context.Context, changes []change) error {
	shared, err := w.sharedTrees(ctx)
	if err != nil {
		return err
	}
	overlay := map[string][]byte{}
	var patterns []string
	for i, c := range changes {
		for _, tree := range shared {
			if strings.HasPrefix(c.path, tree+string(filepath.Separator)) {
				return fmt.Errorf("%s belongs to the Go installation or the module cache; fix a copy, or use --diff", c.path)
			}
		}
		overlay[c.path] = c.after
		if i == 0 || c.pkg != changes[i-1].pkg {
			patterns = append(patterns, targets(c.pkg)...)
		}
	}
	if _, err := w.list(overlay, patterns...); err != nil {
		return fmt.Errorf("with the fixes, %w", err)
	}
	for _, c := range changes {
		if now, err := os.ReadFile(c.path); err != nil || !bytes.Equal(now, c.before) {
			return fmt.Errorf("%s was edited while vet ran; run vet again", w.display(c.path))
		}
		if info, err := os.Stat(c.path); err == nil && info.Mode().Perm()&0o222 == 0 {
			return fmt.Errorf("%s is read-only; make it writable, or use --diff", w.display(c.path))
		}
	}
	return nil
}

// sharedTrees returns the directories whose files other programs rely on.
func (w *workspace) sharedTrees(ctx context.Context) (trees []string, err error) {
	cmd := exec.CommandContext(ctx, "go", "env", "GOROOT", "GOMODCACHE")
	cmd.Dir = w.config.Dir
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	for line := range strings.Lines(string(out)) {
		if tree := strings.TrimSpace(line); tree != "" {
			trees = append(trees, tree)
		}
	}
	return trees, nil
}
