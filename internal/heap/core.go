package heap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gctriage/gctriage/internal/capture/corefile"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// FromCore reads the heap in a core file.
func FromCore(ctx context.Context, path string, o Options) (*snapshot.Snapshot, error) {
	core, err := corefile.Open(path)
	if err != nil {
		return nil, err
	}
	defer core.Close()
	defer volunteer()()
	s, err := fromCore(ctx, core, o)
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, frozen.ErrTooLarge):
		err = fmt.Errorf("%w; read it on a machine with more memory, unless the core is damaged", err)
	case errors.Is(err, frozen.ErrMismatch), errors.Is(err, process.ErrUnmapped):
		err = fmt.Errorf("%w; the core is damaged or incomplete, so make another with gcore PID", err)
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

func fromCore(ctx context.Context, core *corefile.Core, o Options) (*snapshot.Snapshot, error) {
	o.progress("reading the executable")
	p, exe, err := openProgram(core, cmp.Or(o.Exe, core.Exe))
	if err != nil && o.Exe == "" {
		return nil, fmt.Errorf("%w; give --exe the program that the core is from", err)
	}
	if errors.Is(err, goprog.ErrOtherBuild) {
		// --exe may be the same source linked again, for the names that the stripped original lacks.
		if original, file, failed := openProgram(core, core.Exe); failed == nil {
			defer file.Close()
			p = original
			exe, err = useNames(p, o.Exe)
		} else {
			err = fmt.Errorf("%w as the one that the core is from; give --exe the exact file that ran as %s, "+
				"unless the core is damaged", err, core.Exe)
		}
	}
	if err != nil {
		return nil, err
	}
	defer exe.Close()
	j, err := start(ctx, p, frozen.Source{Memory: core, Size: core.Size}, o)
	if err != nil {
		return nil, err
	}
	defer spareMemory()()
	s := j.snapshot
	s.Program.Name, s.Program.PID, s.Taken = filepath.Base(cmp.Or(core.Exe, o.Exe)), core.PID, core.Written
	o.progress("reading the core")
	h, err := j.reader.Copy(ctx, core.Threads, j.budget.allowed)
	if err != nil {
		return nil, err
	}
	return j.analyze(ctx, h)
}

func openProgram(core *corefile.Core, path string) (*goprog.Program, *os.File, error) {
	// The core names the path, and opening a pipe would wait for good.
	if info, err := os.Stat(path); err != nil {
		return nil, nil, err
	} else if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	p, err := goprog.Open(core, file, core.Entry)
	if err != nil {
		file.Close()
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, file, nil
}
