// Package bundle stores a set of raw evidence as one zip file. Every later
// release must open what this one writes; docs/formats.md gives the format.
package bundle

import (
	"archive/zip"
	"compress/flate"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

// Version is the newest format, and the one that Write writes.
const Version = 1

const (
	formatName   = "gctriage-bundle"
	manifestFile = "manifest.json"
	maxManifest  = 16 * units.MiB
	// MaxItems is the most items in a bundle.
	MaxItems = 20_000
)

// A manifest lists a bundle's items. Its JSON is the stored format, so keys may only
// be added.
type manifest struct {
	Format  string              `json:"format"`
	Version int                 `json:"version"`
	Name    string              `json:"name,omitempty"`
	Notes   []string            `json:"notes,omitempty"`
	Items   []item              `json:"items"`
	LeftOut []recording.LeftOut `json:"left_out,omitempty"`
}

type item struct {
	Name   string    `json:"name"`
	File   string    `json:"file"`
	Taken  time.Time `json:"taken,omitzero"`
	Within string    `json:"within,omitempty"`
}

// Write writes the set to w. It opens each item once, and holds none in memory.
func Write(w io.Writer, set evidence.Set) error {
	if len(set.Items) > MaxItems {
		return fmt.Errorf("a bundle holds at most %s; save fewer at a time", units.Plural(MaxItems, "file"))
	}
	m := manifest{Format: formatName, Version: Version, Name: set.Name, Notes: set.Notes, Items: make([]item, len(set.Items))}
	m.LeftOut = set.LeftOut
	for i, it := range set.Items {
		m.Items[i] = item{Name: it.Name, File: fileName(i, it.Name), Taken: it.Taken, Within: it.Within}
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if units.Bytes(len(text)) >= maxManifest {
		return fmt.Errorf("the list of files is over %v, which is the limit; save fewer at a time", maxManifest)
	}
	archive := zip.NewWriter(w)
	// Logs shrink nearly as far at this level, several times as fast. A compressor takes a megabyte, so the
	// entries share one.
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	if err := store(archive, manifestFile, evidence.Bytes(manifestFile, append(text, '\n'))); err != nil {
		return err
	}
	for i, it := range set.Items {
		if err := store(archive, m.Items[i].File, it); err != nil {
			return err
		}
	}
	return archive.Close()
}

// zipEpoch is the earliest time that a zip entry can have.
var zipEpoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// store dates an entry by its item, so that the same evidence gives the same bytes.
func store(archive *zip.Writer, file string, it evidence.Item) error {
	from, err := it.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	header := &zip.FileHeader{Name: file, Method: zip.Deflate, Modified: zipEpoch}
	if it.Taken.After(zipEpoch) {
		header.Modified = it.Taken.UTC()
	}
	to, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	if _, err := io.Copy(to, from); err != nil {
		return fmt.Errorf("saving %s: %w", it.Name, err)
	}
	return nil
}

// fileName gives an item a name in the zip that is safe to unpack on any system.
func fileName(i int, name string) string {
	const longest = 60
	name, _, _ = strings.Cut(name, "?")
	base := strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	return strings.TrimRight(fmt.Sprintf("items/%03d-%s", i+1, base[max(0, len(base)-longest):]), ".-")
}
