package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/base/wait"
)

const (
	tailInterval = 200 * time.Millisecond
	// witnessSize is a few lines, each with its own number and time.
	witnessSize = 512
)

// A Tail reads a file as it grows, and after it has been rotated: renamed and
// made anew, or cut to nothing in place.
type Tail struct {
	path   string
	file   *os.File
	offset int64
	// witness is the last bytes read. Once they are no longer there, the file
	// has been cut, though it may have grown past the offset again.
	witness []byte
	buffer  []byte
}

// OpenTail opens a regular file that holds a plain log, or nothing yet.
func OpenTail(path string) (*Tail, error) {
	file, err := openShared(path)
	if err != nil {
		return nil, err
	}
	head := make([]byte, witnessSize)
	n, _ := file.ReadAt(head, 0) // an error will show again when it is followed
	// A log that was cut under its writer begins with NULs, and UTF-16 is full of them.
	head = bytes.ReplaceAll(head[:n], []byte{0}, nil)
	if !strings.HasPrefix(http.DetectContentType(head), "text/") && !gcline.HasCycle(head) {
		file.Close()
		return nil, fmt.Errorf("%s is not a plain log, so it cannot be followed; use gctriage analyze", path)
	}
	return &Tail{path: path, file: file, buffer: make([]byte, 64<<10)}, nil
}

// openShared opens a file so that others can still rename it, which on Windows
// only the functions that take a root allow.
func openShared(path string) (*os.File, error) {
	if runtime.GOOS != "windows" {
		return os.Open(path)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(filepath.Dir(target), filepath.Base(target))
}

// Follow reads a file from its start until ctx ends, and closes it.
func (w *Watcher) Follow(ctx context.Context, t *Tail) {
	log := w.Log()
	defer log.Close()
	defer func() { t.file.Close() }()
	for first := true; ; first = false {
		w.fail(t.catchUp(ctx, log))
		if info, err := t.file.Stat(); first && err == nil {
			w.backdate(info.ModTime())
		}
		if ctx.Err() != nil {
			return
		}
		wait.For(ctx, tailInterval)
	}
}

// backdate says when the lines that were there already had been written.
func (w *Watcher) backdate(written time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if written.Before(w.feed.last) {
		w.feed.last = written
	}
}

// catchUp writes what is new in the file and, after a rotation, in its successor.
func (t *Tail) catchUp(ctx context.Context, to io.Writer) error {
	// The path is looked at first: whatever the writer added to the old file
	// before it moved on is then still read.
	next, nextErr := os.Stat(t.path)
	if err := t.drain(ctx, to); err != nil && nextErr != nil {
		return err
	}
	if errors.Is(nextErr, fs.ErrNotExist) {
		return errors.New("the file is gone")
	}
	current, err := t.file.Stat()
	if nextErr != nil || next.Size() == 0 || err == nil && os.SameFile(current, next) {
		return nextErr
	}
	file, err := openShared(t.path)
	if err != nil {
		return err
	}
	t.file.Close()
	t.file, t.offset, t.witness = file, 0, nil
	return t.drain(ctx, to)
}

// lastRead bounds what is still read once the watch has been told to end.
const lastRead = 4 << 20

// drain writes all that follows the offset, or the whole file if it has been cut.
func (t *Tail) drain(ctx context.Context, to io.Writer) error {
	found := t.buffer[:len(t.witness)]
	if n, _ := t.file.ReadAt(found, t.offset-int64(len(found))); !bytes.Equal(found[:n], t.witness) {
		t.offset, t.witness = 0, nil
	}
	for late := 0; late < lastRead; {
		n, err := t.file.ReadAt(t.buffer, t.offset)
		fresh := t.buffer[:n]
		t.offset += int64(n)
		t.witness = append(t.witness, fresh[max(0, n-witnessSize):]...)
		t.witness = t.witness[max(0, len(t.witness)-witnessSize):]
		if _, err := to.Write(fresh); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if ctx.Err() != nil {
			late += n
		}
	}
	return nil
}
