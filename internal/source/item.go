package source

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/source/gclog"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// readItem decodes an item into found, and returns the bundles that it is or holds. One that
// says nothing is noted as unused, and so is any of no use in a folder or an archive.
func (r *reader) readItem(ctx context.Context, found *findings, item evidence.Item, at place) ([]saved, error) {
	before := len(found.parts)
	bundles, err := r.readContent(ctx, found, item, at)
	for _, p := range found.parts[before:] {
		p.within = cmp.Or(p.within, item.Within)
	}
	if errors.As(err, new(vacant)) || err != nil && item.Within != "" && !endsAll(err) && ctx.Err() == nil {
		found.leaveOut(item.Name, err)
		return bundles, nil
	}
	return bundles, err
}

// endsAll reports whether an error is not about one file, but about the whole input.
func endsAll(err error) bool {
	return errors.Is(err, errTooLarge) || errors.Is(err, errCannotKeep) || errors.As(err, new(gclog.TooMany))
}

func (r *reader) readContent(ctx context.Context, found *findings, item evidence.Item, at place) ([]saved, error) {
	raw, err := item.Open()
	if err != nil {
		return nil, unreadable{fileError(err)}
	}
	in := &input{ReadCloser: raw}
	defer in.close()
	if err := at.keeper.begin(item, in); err != nil {
		return nil, err
	}
	bundles, err := r.readInput(ctx, found, item, in, at)
	return bundles, at.keeper.end(item, in, err)
}

func (r *reader) readInput(
	ctx context.Context, found *findings, item evidence.Item, in *input, at place,
) ([]saved, error) {
	readFiles := func(a archive) ([]saved, error) {
		in.copy, in.holdsFiles = nil, true
		return r.readArchive(ctx, found, a, item, at)
	}
	if f, mode := in.file(); mode.IsDir() {
		return readFiles(folder(f.Name()))
	}
	c, err := r.open(ctx, in, at.counted)
	if err != nil {
		return nil, unreadable{err}
	}
	switch asTar := isTar(c.head); {
	case !asTar && !bundle.Sniff(c.head):
		if err = found.decodeWhole(item, c); err != nil && c.failure() != nil {
			err = unreadable{err}
		}
		return nil, err
	case at.depth >= maxNesting:
		return nil, fmt.Errorf("bundles or archives are nested more than %d deep; unpack it and give the inner one",
			maxNesting)
	case asTar:
		return readFiles(r.tarArchive(c))
	}

	beganAsBundle := bundle.Begins(c.head)
	f, err := r.seekable(in, c)
	if err != nil {
		return nil, unreadable{err}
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
		return readFiles(r.zipArchive(io.NewSectionReader(f, 0, size)))
	case err != nil:
		return nil, unreadable{err}
	}
	// A bundle's whole size counts against the limits before any of it is read.
	return []saved{{Set: set, file: item.Name, depth: at.depth + 1, named: item.Within == ""}}, r.spend(unpacked)
}

// An input is an open item, as it is stored.
type input struct {
	io.ReadCloser
	// lent is set once another will close it.
	lent bool
	// holdsFiles is set once it has proved to be a folder or an archive.
	holdsFiles bool
	// copy, if set, gets all that is read.
	copy *io.OffsetWriter
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.ReadCloser.Read(p)
	if in.copy != nil {
		if _, err := in.copy.Write(p[:n]); err != nil {
			return n, cannotKeep(err)
		}
	}
	return n, err
}

func (in *input) close() {
	if !in.lent {
		in.Close()
	}
}

// file gives the file that the input is, or else an irregular mode.
func (in *input) file() (*os.File, fs.FileMode) {
	if f, ok := in.ReadCloser.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			return f, info.Mode()
		}
	}
	return nil, fs.ModeIrregular
}

// seekable gives the content as a file, since a zip is read from its end.
func (r *reader) seekable(in *input, c *content) (*os.File, error) {
	if f, mode := in.file(); mode.IsRegular() && !c.packed {
		in.lent = true
		r.cleanups = append(r.cleanups, func() { f.Close() })
		return f, nil
	}
	f, dispose, err := atomicfile.Scratch()
	if err != nil {
		return nil, fmt.Errorf("%w; give the zip as a file", err)
	}
	r.cleanups = append(r.cleanups, dispose)
	_, err = io.Copy(f, io.LimitReader(c, int64(r.total)))
	return f, cmp.Or(c.failure(), err)
}
