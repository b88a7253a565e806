package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
)

// ErrNotBundle is the error of any other zip file.
var ErrNotBundle = errors.New("a zip file, but not a gctriage bundle")

// Sniff reports whether head begins a zip file.
func Sniff(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

// Begins reports whether a zip file's first entry is a manifest, as Write makes it.
// That still shows in a file that is cut short.
func Begins(head []byte) bool {
	const nameOffset = 30 // in a zip's local file header
	return len(head) > nameOffset && bytes.HasPrefix(head[nameOffset:], []byte(manifestFile))
}

// Open returns the set in a bundle, and its size unpacked, which reading its
// items cannot exceed. They read from r. Nothing is ever unpacked to a path, so
// the names in the zip can do no harm.
func Open(r io.ReaderAt, size int64) (evidence.Set, units.Bytes, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return evidence.Set{}, 0, damaged(err)
	}
	files := make(map[string]*zip.File, len(archive.File))
	for _, f := range archive.File {
		files[f.Name] = f
	}
	m, err := readManifest(files[manifestFile])
	if err != nil {
		return evidence.Set{}, 0, err
	}
	set := evidence.Set{Name: m.Name, Notes: m.Notes, LeftOut: m.LeftOut}
	var packed, unpacked float64 // a hostile size would overflow an integer
	for _, it := range m.Items {
		f := files[it.File]
		if f == nil {
			return evidence.Set{}, 0, damaged(fmt.Errorf("it lacks %.80q, or lists it twice", it.File))
		}
		delete(files, it.File)
		packed += float64(f.CompressedSize64)
		unpacked += float64(f.UncompressedSize64)
		set.Items = append(set.Items, evidence.Item{Name: it.Name, Taken: it.Taken, Within: it.Within, Open: opener(f)})
	}
	if packed > float64(size) {
		return evidence.Set{}, 0, damaged(errors.New("its entries overlap"))
	}
	return set, units.Bytes(min(unpacked, 1<<62)), nil
}

// readManifest tells a zip that is no bundle from one that is damaged, or newer than
// this release.
func readManifest(f *zip.File) (manifest, error) {
	var m manifest
	if f == nil || f.UncompressedSize64 > uint64(maxManifest) {
		return m, ErrNotBundle
	}
	r, err := opener(f)()
	if err != nil {
		return m, err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	if err != nil {
		return m, err
	}
	// The version comes first, since a newer one may give the rest another form.
	var head struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil && bytes.Contains(text, []byte(formatName)):
		return m, damaged(err)
	case head.Format != formatName:
		return m, ErrNotBundle
	case head.Version > Version:
		return m, fmt.Errorf("a version %d bundle, from a newer gctriage; this one reads up to version %d, so upgrade it", head.Version, Version)
	case head.Version < 1:
		return m, damaged(errors.New("its manifest has no version"))
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, damaged(err)
	}
	if len(m.Items) > MaxItems {
		return m, damaged(fmt.Errorf("it lists more than %s", units.Plural(MaxItems, "file")))
	}
	return m, nil
}

// ErrDamaged marks the errors of a damaged bundle, those in reading an item too.
var ErrDamaged = errors.New("damaged bundle")

func damaged(cause error) error {
	return fmt.Errorf("%w (%w); copy or save it again", ErrDamaged, cause)
}

func opener(f *zip.File) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		r, err := f.Open()
		if err != nil {
			return nil, damaged(err)
		}
		return entry{r}, nil
	}
}

type entry struct{ io.ReadCloser }

func (e entry) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
