package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// An archive is a tar file, or a zip file that is no bundle. It stands for the
// files in it, which are never unpacked to a path.
type archive struct {
	// unpacker is the command that a message offers in place of reading it.
	unpacker string
	// walk calls visit with each entry, which can be opened only during the call.
	walk func(visit func(member) error) error
	// counted says that its files are unpacked bytes to the budget already.
	counted bool
}

type member struct {
	evidence.Item
	mode fs.FileMode
}

var (
	errLink           = vacant{errors.New("a link, not a file; pack the file that it points to, as tar -h does")}
	errTooManyMembers = fmt.Errorf("%w %s", errTooLarge, units.Plural(bundle.MaxItems, "file"))
)

// readArchive adds an archive's files to found, and returns those that are bundles.
func (r *reader) readArchive(a archive, name string, at place, read func(evidence.Item, place) ([]saved, error)) (bundles []saved, err error) {
	at.depth, at.counted = at.depth+1, at.counted || a.counted
	files := 0
	err = a.walk(func(m member) error {
		if r.members++; r.members > bundle.MaxItems {
			return errTooManyMembers
		}
		if m.mode&fs.ModeSymlink != 0 {
			m.Open = func() (io.ReadCloser, error) { return nil, errLink }
		} else if !m.mode.IsRegular() || isFinderData(m.Name) {
			return nil
		}
		files++
		inside := strings.TrimPrefix(path.Clean("/"+m.Name), "/")
		m.Name = name + "/" + inside
		more, err := read(m.Item, at)
		if bundles = append(bundles, more...); err != nil {
			return fmt.Errorf("%s: %w", inside, err)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; or unpack the archive with %s, and give the files in question", err, a.unpacker)
	case files == 0:
		return nil, vacant{errors.New("an archive without files; pack it again")}
	}
	return bundles, nil
}

// isFinderData knows the files that macOS adds to an archive unasked.
func isFinderData(name string) bool {
	return strings.HasPrefix(path.Base(name), "._") || path.Base(name) == ".DS_Store"
}

// tarBlock is the size of a tar header.
const tarBlock = 512

// isTar goes by the header's checksum, since the oldest form has no magic.
func isTar(head []byte) bool {
	if len(head) < tarBlock {
		return false
	}
	_, err := tar.NewReader(bytes.NewReader(head)).Next()
	return err == nil || errors.Is(err, tar.ErrInsecurePath) || bytes.HasPrefix(head[257:], []byte("ustar\x00")) ||
		bytes.HasPrefix(head[257:], []byte("ustar  \x00"))
}

func damagedArchive(cause error) error {
	return fmt.Errorf("damaged archive (%w); copy it again", cause)
}

// tarArchive reads the content as it comes, so a pipe needs no temporary file.
func (r *reader) tarArchive(c *content) archive {
	// Package tar takes an input that ends between two files for a whole one.
	entries := tar.NewReader(&watched{from: c, check: func(n int, err error) error {
		if n == 0 && errors.Is(err, io.EOF) {
			return damagedArchive(io.ErrUnexpectedEOF)
		}
		return err
	}})
	return archive{unpacker: "tar -xif", counted: c.packed, walk: func(visit func(member) error) error {
		for {
			header, err := entries.Next()
			switch {
			case errors.Is(err, io.EOF):
				return checkPadding(c)
			case errors.Is(err, tar.ErrHeader):
				return damagedArchive(err)
			case err != nil && !errors.Is(err, tar.ErrInsecurePath):
				return err
			case header.Typeflag == tar.TypeLink || header.Typeflag == tar.TypeXGlobalHeader:
				continue // a hard link's content has come under another name
			case isSparse(header):
				if err := r.spend(min(units.Bytes(header.Size), r.total+1)); err != nil {
					return err
				}
			}
			if err := visit(member{evidence.Stream(header.Name, entries), header.FileInfo().Mode()}); err != nil {
				return err
			}
		}
	}}
}

// isSparse reports whether a file may be far longer than its bytes in the archive.
func isSparse(header *tar.Header) bool {
	return header.Typeflag == tar.TypeGNUSparse ||
		cmp.Or(header.PAXRecords["GNU.sparse.size"], header.PAXRecords["GNU.sparse.realsize"]) != ""
}

// checkPadding reads on from a tar file's end, which also has gzip check its sum.
func checkPadding(c *content) error {
	for {
		switch b, err := c.ReadByte(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case b != 0:
			return errors.New("more data follows the end of the archive; give each archive on its own")
		}
	}
}

// zipArchive counts each file against the limits before it is read. Package zip
// gives no more than the size that a file declares.
func (r *reader) zipArchive(from io.ReaderAt, size int64) archive {
	return archive{unpacker: "unzip", counted: true, walk: func(visit func(member) error) error {
		entries, err := zip.NewReader(from, size)
		if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
			return damagedArchive(err)
		}
		for _, f := range entries.File {
			if err := r.spend(units.Bytes(min(f.UncompressedSize64, uint64(r.total)+1))); err != nil {
				return err
			}
			item := evidence.Item{Name: f.Name, Open: func() (io.ReadCloser, error) {
				const encrypted = 1 // bit 0 of the flags
				if f.Flags&encrypted != 0 {
					return nil, errors.New("encrypted; pack it without a password")
				}
				return f.Open()
			}}
			if err := visit(member{item, f.Mode()}); err != nil {
				return err
			}
		}
		return nil
	}}
}
