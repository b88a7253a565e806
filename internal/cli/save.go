package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// bundleAccess keeps a bundle to its owner, unless all of it comes from files that
// anyone may read. A capture of a URL or a command holds command lines and
// profiles, and nothing says who may read what came through a pipe.
func bundleAccess(sources []string) atomicfile.Access {
	const readByAll = 0o044
	private := func(name string) bool {
		info, err := os.Stat(name)
		return name == "-" || err != nil || !info.Mode().IsRegular() || info.Mode()&readByAll != readByAll
	}
	if len(sources) == 0 || slices.ContainsFunc(sources, private) {
		return atomicfile.Private
	}
	return atomicfile.Usual
}

// save writes the bundle, if --save asks for one.
func (g *gatherer) save(set evidence.Set) error {
	if g.savePath == "" {
		return nil
	}
	return atomicfile.Write(g.savePath, g.saveAccess, func(w io.Writer) error { return bundle.Write(w, set) })
}

// readableOnce reports whether a source is standard input or another pipe, such as <(…).
func readableOnce(name string) bool {
	info, err := os.Stat(name)
	return name == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// rereadable copies a stream aside as it is read, so that it can be saved too.
func rereadable(stream evidence.Item) (item evidence.Item, remove func(), err error) {
	from, err := stream.Open()
	if err != nil {
		return item, nil, err
	}
	spool, dispose, err := atomicfile.Scratch()
	if err != nil {
		from.Close()
		return item, nil, fmt.Errorf("cannot keep %s for --save: %w; set TMPDIR to a writable directory", stream.Name, err)
	}
	opened := false
	item = evidence.Item{Name: stream.Name, Open: func() (io.ReadCloser, error) {
		if !opened {
			opened = true
			return io.NopCloser(io.TeeReader(from, spool)), nil
		}
		if _, err := io.Copy(spool, from); err != nil {
			return nil, err
		}
		return io.NopCloser(io.NewSectionReader(spool, 0, math.MaxInt64)), nil
	}}
	return item, func() { from.Close(); dispose() }, nil
}
