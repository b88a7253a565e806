package source

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/mholt/archives"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// An archive is a folder, a tar file, or a zip file that is no bundle. It stands for the
// files in it, which are never unpacked to a path.
type archive struct {
	// walk calls visit with each entry, until that fails.
	walk func(ctx context.Context, visit func(member) error) error
	// counted says that its files are unpacked bytes to the budget already.
	counted bool
}

// A member is an entry of an archive. If it can be opened only once, that must be during its visit.
type member struct {
	evidence.Item
	mode fs.FileMode
}

// maxMembers is for all of a report's folders and archives, and so they fit a bundle.
const maxMembers = bundle.MaxItems

var (
	errLink           = vacant{errors.New("a link, which is not followed; give the file that it points to")}
	errSpecial        = vacant{errors.New("a pipe, socket or device; give it by its own name")}
	errTooManyMembers = fmt.Errorf("%w %s and folders, which is the limit; give only the part in question",
		errTooLarge, units.Plural(maxMembers, "file"))
)

// failing opens an item that cannot be read, for that reason.
func failing(why error) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return nil, why }
}

// readArchive adds the files of an archive, which is that item, to found, and returns those
// that are bundles.
func (r *reader) readArchive(
	ctx context.Context, found *findings, a archive, item evidence.Item, at place,
) (bundles []saved, err error) {
	at.depth, at.counted = at.depth+1, at.counted || a.counted
	name := strings.TrimRight(filepath.ToSlash(item.Name), "/")
	files := 0
	err = a.walk(ctx, func(m member) error {
		switch r.members++; {
		case r.members > maxMembers:
			return errTooManyMembers
		case m.mode.IsDir() || isFinderData(m.Name):
			return nil
		case m.mode&fs.ModeSymlink != 0:
			m.Open = failing(errLink)
		case !m.mode.IsRegular():
			m.Open = failing(errSpecial)
		}
		files++
		m.Name, m.Within = name+path.Clean("/"+m.Name), cmp.Or(item.Within, name+"/")
		more, err := r.readItem(ctx, found, m.Item, at)
		bundles = append(bundles, more...)
		return err
	})
	switch {
	case err != nil && files > 0 && item.Within != "":
		err = unreadable{fmt.Errorf("the rest of it, after %s: %w", units.Plural(files, "file"), err)}
	case err != nil:
		err = unreadable{err}
	case files == 0:
		err = vacant{errors.New("a folder or archive without files; check that it is the right one")}
	}
	return bundles, err
}

// extract visits the entries of an archive. A fault that visit does not give is the archive's own.
func extract(
	ctx context.Context, format archives.Extractor, from io.Reader, visit func(archives.FileInfo) error,
) error {
	var stopped error
	err := format.Extract(ctx, from, func(_ context.Context, entry archives.FileInfo) error {
		if stopped = visit(entry); stopped != nil {
			return fs.SkipAll
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("damaged archive (%w); copy it again", err)
	}
	return stopped
}

func memberOf(entry archives.FileInfo) member {
	open := func() (io.ReadCloser, error) { return entry.Open() }
	// Some of Windows' own tools write backslashes.
	name := strings.ReplaceAll(entry.NameInArchive, `\`, "/")
	return member{evidence.Item{Name: name, Open: open, Once: true}, entry.Mode()}
}

// isFinderData knows the files that macOS adds to an archive unasked.
func isFinderData(name string) bool {
	return strings.HasPrefix(path.Base(name), "._") || path.Base(name) == ".DS_Store"
}

// tarBlock is the size of a tar header.
const tarBlock = 512

// isTar goes by the header's checksum, since the oldest form has no magic. The magic still
// tells a damaged header.
func isTar(head []byte) bool {
	const magicOffset = 257
	return len(head) >= tarBlock && (matches(archives.Tar{}, head) ||
		bytes.HasPrefix(head[magicOffset:], []byte("ustar\x00")) ||
		bytes.HasPrefix(head[magicOffset:], []byte("ustar  \x00")))
}

// tarArchive reads the content as it comes, so a pipe needs no temporary file.
func (r *reader) tarArchive(c *content) archive {
	// Package tar takes an input that ends between two files for a whole one.
	from := &watched{from: c, check: func(n int, err error) error {
		if n == 0 && errors.Is(err, io.EOF) {
			return errCutShort
		}
		return err
	}}
	return archive{counted: c.packed, walk: func(ctx context.Context, visit func(member) error) error {
		err := extract(ctx, archives.Tar{}, from, func(entry archives.FileInfo) error {
			switch header, _ := entry.Header.(*tar.Header); {
			case header.Typeflag == tar.TypeLink:
				return nil // a hard link's content has come under another name
			case isSparse(header):
				if err := r.spend(min(units.Bytes(header.Size), r.total+1)); err != nil {
					return err
				}
			}
			return visit(memberOf(entry))
		})
		if err != nil {
			return cmp.Or(c.failure(), err)
		}
		return checkPadding(c)
	}}
}

var errCutShort = errors.New("cut short")

// isSparse reports whether a file may be far longer than its bytes in the archive.
func isSparse(header *tar.Header) bool {
	return header.Typeflag == tar.TypeGNUSparse ||
		cmp.Or(header.PAXRecords["GNU.sparse.size"], header.PAXRecords["GNU.sparse.realsize"]) != ""
}

// checkPadding reads on from a tar file's end, which also has a decoder check its sum.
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

// zipMethods are those whose decoders need little memory, whatever a file claims.
var zipMethods = []uint16{zip.Store, zip.Deflate, archives.ZipMethodBzip2}

// zipArchive counts each file against the limits before it is read. Package zip
// gives no more than the size that a file declares.
func (r *reader) zipArchive(from *io.SectionReader) archive {
	return archive{counted: true, walk: func(ctx context.Context, visit func(member) error) error {
		return extract(ctx, archives.Zip{}, from, func(entry archives.FileInfo) error {
			const encrypted = 1 // bit 0 of the flags
			header, _ := entry.Header.(zip.FileHeader)
			m := memberOf(entry)
			switch {
			case header.Flags&encrypted != 0:
				m.Open = failing(errors.New("encrypted; pack it without a password"))
			case !slices.Contains(zipMethods, header.Method):
				m.Open = failing(errors.New("packed by a rare method; unpack the zip with 7z x, and give the folder"))
			default:
				if err := r.spend(units.Bytes(min(header.UncompressedSize64, uint64(r.total)+1))); err != nil {
					return err
				}
			}
			return visit(m)
		})
	}}
}
