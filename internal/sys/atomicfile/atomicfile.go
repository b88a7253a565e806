// Package atomicfile is the one place that writes users' files. A file keeps its
// owner, mode, links and extended attributes, and keeps its old content until
// the new is complete.
//
// A file is replaced by a rename where that keeps it what it was
// (replace_unix.go), and is otherwise overwritten in place (overwrite.go). A
// descriptor, pipe or device takes the bytes as they come.
package atomicfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Access says who may read a file after it is written.
type Access fs.FileMode

const (
	// Usual keeps an existing file's mode, and leaves a new one's to the umask.
	Usual Access = 0o666
	// Private takes all rights from everyone but the owner.
	Private Access = 0o600
)

// limit gives the mode that an existing file is to have.
func (a Access) limit(mode fs.FileMode) fs.FileMode {
	if a == Private {
		return mode &^ 0o077
	}
	return mode
}

// Write gives path the content that fill writes. It follows symbolic links, also
// to a file that is not there yet, and refuses a read-only file. After an
// [Interrupted] error, fill may still be running, and the program should end.
func Write(path string, access Access, fill func(io.Writer) error) error {
	if err := write(path, access, fill); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

// WriteBytes is Write with the usual access, for content that is at hand.
func WriteBytes(path string, content []byte) error {
	return Write(path, Usual, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Check reports, before long work, whether Write could write path. It changes nothing.
func Check(path string, access Access) error {
	if err := check(path, access); err != nil {
		return fmt.Errorf("%w; choose another path", cannotWrite(path, err))
	}
	return nil
}

func cannotWrite(path string, err error) error {
	// Its path is this one again, or a temporary file's, which would only confuse.
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // A wrapped one comes from fill.
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func write(path string, access Access, fill func(io.Writer) error) error {
	d, err := find(path, access)
	if err != nil {
		return err
	}
	if err := d.open(); err != nil {
		return err
	}
	defer d.close()
	if d.stream {
		if err := d.restrict(); err != nil {
			return err
		}
		return cmp.Or(buffered(d.file, fill), d.file.Close())
	}
	signals := holdSignals()
	defer signals.release()
	return d.replace(signals, fill)
}

func check(path string, access Access) error {
	d, err := find(path, access)
	switch {
	case err != nil:
		return err
	case d.old == nil && !d.stream:
		defer holdSignals().release()
		probe, err := os.CreateTemp(d.dir(), ".gctriage-")
		if err != nil {
			return err
		}
		return errors.Join(probe.Close(), os.Remove(probe.Name()))
	case d.descriptor < 0 && !d.old.Mode().IsRegular():
		return nil // to open a named pipe would end its reader's wait
	}
	if err := d.open(); err != nil {
		return err
	}
	defer d.close()
	if d.tooOpen() && d.file.Chmod(d.old.Mode()) != nil {
		return errNotPrivate
	}
	return nil
}

func buffered(to io.Writer, fill func(io.Writer) error) error {
	w := bufio.NewWriter(to)
	if err := fill(w); err != nil {
		return err
	}
	return w.Flush()
}
