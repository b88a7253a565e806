//go:build !linux

package governor

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

var errNotRegular = errors.New("not a regular file")

type reader struct{ path string }

func newReader(path string) reader { return reader{path} }

// read fills buf from the start of the file, as far as either goes.
func (r reader) read(buf []byte) (int, error) {
	// Opening a named pipe would hang the loop.
	if info, err := os.Stat(r.path); err == nil && !info.Mode().IsRegular() {
		return 0, errNotRegular
	}
	file, err := os.Open(r.path)
	if err != nil {
		return 0, cause(err)
	}
	defer file.Close()
	n, err := file.ReadAt(buf, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, cause(err)
	}
	return n, nil
}

// cause strips the path, so that the same failure compares equal each time.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
