// Package atomicfile writes files so that a failure leaves the old content.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces path with what fill writes. It follows symbolic links and
// keeps an existing file's permissions. A device or pipe is written in place.
func Write(path string, fill func(io.Writer) error) error {
	err := write(path, fill)
	if err == nil {
		return nil
	}
	// The temporary file's name would only confuse.
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) && filepath.Ext(pathErr.Path) == tempExt {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// WriteBytes is Write, for content that is at hand.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Check reports, before long work, whether Write could create path.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	errProbe := errors.New("probe")
	if err := Write(path, func(io.Writer) error { return errProbe }); !errors.Is(err, errProbe) {
		return fmt.Errorf("%w; choose another path", err)
	}
	return nil
}

const tempExt = ".partial"

// write fills a file beside the target, and renames it once it is safely on disk.
func write(path string, fill func(io.Writer) error) error {
	old, err := os.Stat(path)
	exists := err == nil
	if exists && old.IsDir() {
		return errors.New("it is a directory")
	}
	if exists && !old.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(f), f.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temp := filepath.Join(filepath.Dir(path), "."+rand.Text()+tempExt)
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	defer f.Close()
	if exists {
		if err := f.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	buffered := bufio.NewWriter(f)
	if err := fill(buffered); err != nil {
		return err
	}
	for _, step := range []func() error{buffered.Flush, f.Sync, f.Close} {
		if err := step(); err != nil {
			return err
		}
	}
	return os.Rename(temp, path)
}
