// Package heap finds what holds the memory of a Go process or core file.
package heap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/holders"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/heap/walk"
)

// Options are the user's choices, and the ways to tell them what is going on.
type Options struct {
	// Exe is the executable of a core file, or an unstripped copy of a process's.
	Exe string
	// MaxStop is the longest that a process may be stopped.
	MaxStop time.Duration
	// Announce is called once, before a process is stopped.
	Announce func(Plan)
	// Progress gets the present step, such as "following pointers: 40%".
	Progress func(status string)
}

// A Plan is what reading a process is predicted to cost.
type Plan struct {
	Stop time.Duration
	// Memory is what gctriage itself will need.
	Memory units.Bytes
}

func (o Options) progress(format string, args ...any) {
	if o.Progress != nil {
		o.Progress(fmt.Sprintf(format, args...))
	}
}

// A job is the part of the work that a process and a core have in common.
type job struct {
	Options
	snapshot *snapshot.Snapshot
	reader   *frozen.Reader
	survey   frozen.Survey
	budget   budget
}

// start reads the program's names and sizes the job up. It fails if that will not fit in memory.
func start(ctx context.Context, p *goprog.Program, source frozen.Source, o Options) (*job, error) {
	j := &job{Options: o, snapshot: &snapshot.Snapshot{
		Program: snapshot.Program{
			GoVersion: p.Version.Name, Arch: p.Arch, BuildID: p.BuildID, Names: snapshot.Stripped,
		},
	}}
	allowed, err := fit(p.NameBytes())
	if err != nil {
		return nil, err
	}
	o.progress("reading names and types")
	if p.ReadDWARF() {
		j.snapshot.Program.Names = snapshot.FromDWARF
	} else if len(p.Symbols()) > 0 {
		j.snapshot.Program.Names = snapshot.FromSymbols
	}
	if j.reader, err = frozen.NewReader(p, source); err != nil {
		return nil, err
	}
	o.progress("measuring the heap")
	if j.survey, err = j.reader.Survey(ctx, allowed-p.NameBytes()); err != nil {
		return nil, err
	}
	debug.FreeOSMemory()
	j.budget, err = newBudget(j.survey.Size)
	return j, err
}

// useNames takes them from the file that --exe gives. The result is to be closed at the end.
func useNames(p *goprog.Program, path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--exe: %w", err)
	}
	if err := p.UseNamesOf(file); err != nil {
		file.Close()
		if errors.Is(err, goprog.ErrOtherBuild) {
			err = fmt.Errorf("%w; build the same source with the same Go and flags, but without -s and -w", err)
		}
		return nil, fmt.Errorf("--exe %s is %w", path, err)
	}
	return file, nil
}

// analyze needs nothing more of the process, so that can run again.
func (j *job) analyze(ctx context.Context, h *frozen.Heap) (*snapshot.Snapshot, error) {
	if err := h.Finish(); err != nil {
		return nil, err
	}
	s := j.snapshot
	// The runtime counts an object with a finalizer twice.
	allocated, marked := h.Allocated, min(h.LastMarked, h.Allocated)
	s.Totals.Goroutines = len(h.Goroutines)
	for _, g := range h.Goroutines {
		s.Totals.Stacks += units.Bytes(g.Stack.Size())
	}
	edges, err := j.budget.edges(h.Size)
	if err != nil {
		return nil, err
	}
	g, err := walk.Walk(ctx, h, edges, func(share float64) { j.progress("following pointers: %.0f%%", 100*share) })
	if err != nil {
		return nil, err
	}
	// A thread that was stopped while it allocated or swept leaves a few.
	if g.Dangling > 100+len(g.Order)/1000 {
		return nil, fmt.Errorf("%w: %s lead to memory that is free", frozen.ErrMismatch,
			units.Plural(g.Dangling, "pointer"))
	}
	j.progress("finding what holds each object")
	debug.FreeOSMemory() // the copy
	tree := holders.Build(g)
	s.Holders, s.Types = tree.Holders, tree.Types
	s.Totals.Live, s.Totals.Typed, s.Totals.Garbage = tree.Live, tree.Typed, max(0, allocated-tree.Live.Bytes)
	s.Notes = doubts(g, tree.Live.Bytes, marked)
	return s, ctx.Err()
}

func doubts(g *walk.Graph, live, marked units.Bytes) (notes []string) {
	// A cycle counts what is allocated while it runs as live, so it finds somewhat more.
	if lost := marked - live; lost > marked/4 && lost > 16<<20 {
		notes = append(notes, fmt.Sprintf("The last collection found %v live, and %v can be reached now. "+
			"The rest has probably become garbage since; run heap again to confirm.", marked, live))
	}
	if g.Guessed > 0 {
		notes = append(notes, fmt.Sprintf("The type of %s could not be read, so some garbage may be counted as live.",
			units.Plural(g.Guessed, "object")))
	}
	if g.LostStacks > 0 {
		notes = append(notes, fmt.Sprintf("The calls of %s could not all be followed, "+
			"so they may hold less than is shown.",
			units.Plural(g.LostStacks, "goroutine")))
	}
	return notes
}
