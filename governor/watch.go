package governor

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// maxFileSize is hundreds of times the size of a file with every key.
const maxFileSize = 64 << 10

var errFileTooLarge = fmt.Errorf("larger than %d KiB", maxFileSize>>10)

// watcher follows Config.File by opening it again and comparing contents.
// That sees every kind of change: a write within one timestamp, a rename, and
// the swap of a directory's symlink by which Kubernetes updates a ConfigMap.
type watcher struct {
	name   string // as the user gave it
	reader reader
	buf    []byte

	polled  bool
	seen    []byte // the last contents, good or not
	readErr error  // or why there were none
	good    []byte // the last valid contents; nil if none yet
	// pending is a problem seen once. A plain write empties the file for a
	// moment, so problems are reported only if they are still there the next time.
	pending, problem string
}

func newWatcher(name string) *watcher {
	// The program may change its directory later.
	path, err := filepath.Abs(name)
	if err != nil {
		path = name
	}
	return &watcher{name: name, reader: newReader(path), buf: make([]byte, maxFileSize+1)}
}

// poll rereads the file, and reports whether it has new, valid contents.
func (w *watcher) poll(base Config) bool {
	n, err := w.reader.read(w.buf)
	if n > maxFileSize {
		n, err = 0, errFileTooLarge
	}
	text := w.buf[:n]
	if w.polled && errors.Is(err, w.readErr) && bytes.Equal(text, w.seen) {
		w.problem = w.pending
		return false
	}
	first := !w.polled
	w.polled, w.seen, w.readErr = true, append(w.seen[:0], text...), err
	if err == nil {
		_, err = overlay(base, text)
	}
	if err == nil {
		w.good, w.pending, w.problem = bytes.Clone(text), "", ""
		return true
	}
	w.pending = safetext.Terminal(fmt.Sprintf("%s: %v; keeping the last good settings", w.name, err))
	if first {
		w.problem = w.pending
	}
	return false
}

// over returns base with the last good contents laid over it.
func (w *watcher) over(base Config) Config {
	// With no contents, or ones that don't suit a new base, this is base itself.
	c, _ := overlay(base, w.good)
	return c
}
