// Package evidence holds raw input before any format is read. Files, child
// processes and live endpoints all yield a Set, and a bundle stores one, so a
// saved capture gives the same report as the live one.
package evidence

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// An Item is one file or reply. Its content decides its format.
type Item struct {
	// Name is a path or a URL without secrets. It appears in messages.
	Name string
	// Taken is when a capture received the item; zero for a file.
	Taken time.Time
	// Within names the folder or archive that the item was found in, and begins its Name.
	// It is empty for an item that was given by itself.
	Within string
	// Open returns the content from its start.
	Open func() (io.ReadCloser, error)
	// Once is set where Open cannot be called twice, as for a pipe.
	Once bool
}

// A Set is everything gathered for one report.
type Set struct {
	// Name, where set, names the one process that a capture observed.
	Name  string
	Items []Item
	// Notes say what a capture could not get, for the report.
	Notes []string
	// LeftOut lists the files that an earlier reading found to be of no use, and did not keep.
	LeftOut []recording.LeftOut
}

// File is the content of a path, which may be a folder.
func File(path string) Item {
	return Item{Name: path, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// Bytes is content held in memory.
func Bytes(name string, data []byte) Item {
	return Item{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// Stream is content that can be read once, such as standard input.
func Stream(name string, r io.Reader) Item {
	return Item{Name: name, Once: true, Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}
