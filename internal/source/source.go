// Package source turns raw evidence into recordings. It tells formats apart by
// their content, leaves each to a subpackage, and works out which of the
// results describe the same process.
//
// Each item is unpacked (unpack.go, archive.go, folder.go) and read in the first format that
// knows it (decode.go), or refused with a reason (refuse.go, leftout.go). The files of a folder
// are put in groups by their paths (label.go, groups.go). In each group, logs and scrapes are
// cut into process lifetimes (combine.go), and so are profiles and traces (history.go, runs.go),
// which then join them (samples.go).
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// A Result is what a set holds.
type Result struct {
	// Recordings has one for each process, at least one, in order of first appearance.
	Recordings []*recording.Recording
	// LeftOut is the whole list. The recordings' notes name the first few.
	LeftOut []recording.LeftOut
}

// Load reads a set. A bundle among the items stands for the set that it holds, and a
// folder or an archive for its files.
//
// If all goes well and save is not nil, it gets a set that gives the same result. Of a
// folder or an archive that set has only the evidence, since other files may hold secrets.
func Load(ctx context.Context, set evidence.Set, save func(evidence.Set) error) (Result, error) {
	return load(ctx, set, save, standardLimits)
}

// Read gives the recordings of Load.
func Read(ctx context.Context, set evidence.Set) ([]*recording.Recording, error) {
	result, err := Load(ctx, set, nil)
	return result.Recordings, err
}

func load(ctx context.Context, set evidence.Set, save func(evidence.Set) error, l limits) (Result, error) {
	r := &reader{budget: budget{limits: l}}
	defer r.close()
	if save != nil {
		r.keeper = &keeper{set: evidence.Set{Name: set.Name, Notes: set.Notes}}
		r.cleanups = append(r.cleanups, r.keeper.close)
	}
	recordings, err := r.readSet(ctx, set, 0)
	r.leftOut = distinct(r.leftOut)
	if err == nil && save != nil {
		r.keeper.set.LeftOut = r.leftOut
		err = save(r.keeper.set)
	}
	return Result{recordings, r.leftOut}, err
}

// A reader holds what lasts for all the sets of one report.
type reader struct {
	budget
	// cleanups release the bundles, whose items are read after they are opened.
	cleanups []func()
	// members counts the entries of all folders and archives.
	members int
	leftOut []recording.LeftOut
	keeper  *keeper // nil unless the evidence is to be saved
}

func (r *reader) close() {
	for _, cleanup := range r.cleanups {
		cleanup()
	}
}

// maxNesting bounds archives and bundles in each other. Saving a report on a bundle
// nests it.
const maxNesting = 8

// A place says what an item lies in.
type place struct {
	depth int // of archives and bundles
	// counted says that the item's bytes were unpacked from others, and are no new input.
	counted bool
	// keeper is nil within a bundle, which is kept whole.
	keeper *keeper
}

// A saved set is that of a bundle.
type saved struct {
	evidence.Set
	file  string
	depth int
	// named says that it was given by itself, and not found in a folder or an archive.
	named bool
}

// readSet reads a set that lies so many bundles deep.
func (r *reader) readSet(ctx context.Context, set evidence.Set, depth int) ([]*recording.Recording, error) {
	found := &findings{}
	bundles, err := r.readItems(ctx, found, set, depth)
	// Files beside one bundle add to it, where several bundles are several reports, unless
	// they are captures of one process (captures.go).
	var within []string
	for err == nil && len(bundles) == 1 {
		b := bundles[0]
		within = append(within, b.file)
		if bundles, err = r.readItems(ctx, found, b.Set, b.depth); err != nil {
			err = fmt.Errorf("%s: %w", b.file, err)
		}
	}
	if err != nil {
		return nil, err
	}
	all, err := found.combine()
	defer func() { r.leftOut = append(r.leftOut, found.leftOut()...) }()
	if err != nil && (len(bundles) == 0 || !errors.Is(err, ErrNothing)) {
		if len(within) > 0 {
			err = fmt.Errorf("%s: %w", within[0], err)
		}
		return nil, err
	}
	loose := len(all)
	for _, b := range bundles {
		more, err := r.readSet(ctx, b.Set, b.depth)
		if err != nil && (b.named || endsAll(err) || ctx.Err() != nil) {
			return nil, fmt.Errorf("%s: %w", b.file, err)
		} else if err != nil {
			found.leaveOut(b.file, unreadable{err})
		}
		for _, rec := range more {
			nameAfter(b.file, rec)
		}
		if all = append(all, more...); len(all) > gclog.MaxProcesses {
			return nil, errTooManyProcesses
		}
	}
	if len(all) == 0 {
		return nil, found.nothing()
	}
	for _, rec := range all[loose:] {
		rec.Notes = distinct(append(rec.Notes, found.unusedNotes()...))
	}
	return joinCaptures(all), nil
}

// readItems adds the items of a set to found, and returns those that are bundles.
func (r *reader) readItems(ctx context.Context, found *findings, set evidence.Set, depth int) ([]saved, error) {
	found.name = cmp.Or(found.name, set.Name)
	found.notes = append(found.notes, set.Notes...)
	found.addLeftOut(set.LeftOut)
	at := place{depth: depth, counted: depth > 0}
	if depth == 0 {
		at.keeper = r.keeper
	}
	var bundles []saved
	for _, item := range set.Items {
		inner, err := r.readItem(ctx, found, item, at)
		fatal := endsAll(err) || errors.Is(err, bundle.ErrDamaged)
		// One bad reply must not cost the rest of a capture, which cannot be made
		// again. A file that the user named is another matter.
		captured := set.Name != "" && (depth > 0 || !item.Taken.IsZero())
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			bundles = append(bundles, inner...)
		case captured && !fatal:
			found.leaveOut(item.Name, err)
		default:
			return nil, fmt.Errorf("%s: %w", item.Name, err)
		}
	}
	return bundles, nil
}
