package cli

import (
	"io"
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
