// Package source turns raw evidence into recordings. It tells formats apart by
// their content, leaves each to a subpackage, and works out which of the
// results describe the same process.
//
// Each item is unpacked (unpack.go, archive.go) and read in the first format that knows
// it (decode.go), or refused with a reason (refuse.go). Logs and scrapes are then cut
// into process lifetimes (combine.go), which the profiles and traces join (samples.go).
package source

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/source/gclog"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// Read gives a recording for each process in the set, at least one, in order
// of first appearance. A bundle among the items stands for the set that it holds.
func Read(ctx context.Context, set evidence.Set) ([]*recording.Recording, error) {
	return read(ctx, set, standardLimits)
}

func read(ctx context.Context, set evidence.Set, l limits) ([]*recording.Recording, error) {
	r := &reader{budget: budget{limits: l}}
	defer r.close()
	return r.readSet(ctx, set, 0)
}

// A reader holds what lasts for all the sets of one report.
type reader struct {
	budget
	// cleanups release the bundles, whose items are read after they are opened.
	cleanups []func()
	// members counts the entries of all archives.
	members int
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
}

// A saved set is that of a bundle.
type saved struct {
	evidence.Set
	file  string
	depth int
}

// readSet reads a set that lies so many bundles deep.
func (r *reader) readSet(ctx context.Context, set evidence.Set, depth int) ([]*recording.Recording, error) {
	found := &findings{}
	bundles, err := r.readItems(ctx, found, set, depth)
	// Files beside one bundle add to it, where several bundles are several reports.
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
	if err != nil && (len(bundles) == 0 || !errors.Is(err, ErrNothing)) {
		if len(within) > 0 {
			err = fmt.Errorf("%s: %w", within[0], err)
		}
		return nil, err
	}
	for _, b := range bundles {
		more, err := r.readSet(ctx, b.Set, b.depth)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.file, err)
		}
		for _, rec := range more {
			rec.Name = b.file + ": " + rec.Name
		}
		if all = append(all, more...); len(all) > gclog.MaxProcesses {
			return nil, errTooManyProcesses
		}
	}
	return all, nil
}

// readItems adds the items of a set to found, and returns those that are bundles.
func (r *reader) readItems(ctx context.Context, found *findings, set evidence.Set, depth int) ([]saved, error) {
	found.name = cmp.Or(found.name, set.Name)
	found.notes = append(found.notes, set.Notes...)
	var bundles []saved
	for _, item := range set.Items {
		inner, err := r.readItem(ctx, found, item, place{depth, depth > 0})
		fatal := errors.Is(err, errTooLarge) || errors.Is(err, bundle.ErrDamaged)
		// One bad reply must not cost the rest of a capture, which cannot be made
		// again. A file that the user named is another matter.
		captured := set.Name != "" && (depth > 0 || !item.Taken.IsZero())
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			bundles = append(bundles, inner...)
		case captured && !fatal:
			found.unused = append(found.unused, unused{item.Name, err})
		default:
			return nil, fmt.Errorf("%s: %w", item.Name, err)
		}
	}
	return bundles, nil
}

// readItem decodes an item into found, and returns the bundles that it is or holds.
// One that says nothing is noted as unused.
func (r *reader) readItem(ctx context.Context, found *findings, item evidence.Item, at place) ([]saved, error) {
	bundles, err := r.readContent(ctx, found, item, at)
	if errors.As(err, new(vacant)) {
		found.unused = append(found.unused, unused{item.Name, err})
		return nil, nil
	}
	return bundles, err
}

func (r *reader) readContent(ctx context.Context, found *findings, item evidence.Item, at place) ([]saved, error) {
	c, err := r.open(ctx, item, at.counted)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := c.failure(); err != nil {
		return nil, err
	}
	readMember := func(m evidence.Item, at place) ([]saved, error) { return r.readItem(ctx, found, m, at) }
	switch asTar := isTar(c.head); {
	case !asTar && !bundle.Sniff(c.head):
		return nil, found.decodeWhole(item, c)
	case at.depth >= maxNesting:
		return nil, fmt.Errorf("bundles or archives are nested more than %d deep; unpack it and give the inner one", maxNesting)
	case asTar:
		return r.readArchive(r.tarArchive(c), item.Name, at, readMember)
	}

	beganAsBundle := bundle.Begins(c.head)
	f, err := r.seekable(c)
	if err != nil {
		return nil, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	if !at.counted && !c.packed {
		r.packed += units.Bytes(size)
	}
	set, unpacked, err := bundle.Open(f, size)
	switch {
	case errors.Is(err, bundle.ErrNotBundle), errors.Is(err, zip.ErrFormat) && !beganAsBundle:
		return r.readArchive(r.zipArchive(f, size), item.Name, at, readMember)
	case err != nil:
		return nil, err
	}
	// A bundle's whole size counts against the limits before any of it is read.
	return []saved{{Set: set, file: item.Name, depth: at.depth + 1}}, r.spend(unpacked)
}

// seekable gives the content as a file, since a zip is read from its end.
func (r *reader) seekable(c *content) (*os.File, error) {
	if f, ok := c.raw.(*os.File); ok && !c.packed {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			c.raw = nil
			r.cleanups = append(r.cleanups, func() { f.Close() })
			return f, nil
		}
	}
	f, dispose, err := atomicfile.Scratch()
	if err != nil {
		return nil, fmt.Errorf("%w; give the zip as a file", err)
	}
	r.cleanups = append(r.cleanups, dispose)
	_, err = io.Copy(f, io.LimitReader(c, int64(r.total)))
	return f, cmp.Or(c.failure(), err)
}
