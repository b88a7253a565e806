package atomicfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

// overwriteFromMemory serves where no file can be made beside the destination.
// The directory for temporary files would not: a small container has none.
func (d *destination) overwriteFromMemory(signals heldSignals, fill func(io.Writer) error) error {
	var content bytes.Buffer
	if err := signals.during(func() error { return fill(&content) }); err != nil {
		return err
	}
	return d.overwrite(bytes.NewReader(content.Bytes()), int64(content.Len()))
}

// overwrite copies complete content into the file itself.
func (d *destination) overwrite(content io.ReaderAt, size int64) (err error) {
	if d.file == nil {
		if d.file, err = os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE, fs.FileMode(d.access)); err != nil {
			return err
		}
	}
	if err := d.restrict(); err != nil {
		return err
	}
	oldSize, err := d.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	put := func(from, to int64) error {
		_, err := io.Copy(io.NewOffsetWriter(d.file, from), io.NewSectionReader(content, from, to-from))
		return err
	}
	// What lies past the old end goes first, so that a full disk shows while the
	// old content is whole.
	shared := min(oldSize, size)
	if err := put(shared, size); err != nil {
		return errors.Join(err, d.file.Truncate(oldSize))
	}
	if err := put(0, shared); err != nil {
		return err
	}
	return errors.Join(d.file.Truncate(size), d.file.Sync())
}
