// Package evidence holds raw input before any format is read. Files, child
// processes and live endpoints all yield a Set, and a bundle stores one, so a
// saved capture gives the same report as the live one.
package evidence

import (
	"bytes"
	"io"
	"os"
	"time"
)

// An Item is one file or reply. Its content decides its format.
type Item struct {
	// Name is a path or a URL without secrets. It appears in messages.
	Name string
	// Taken is when a capture received the item; zero for a file.
	Taken time.Time
	// Open returns the content from its start. Only an item from Stream
	// cannot be opened twice.
	Open func() (io.ReadCloser, error)
}

// A Set is everything gathered for one report.
type Set struct {
	// Name, where set, names the one process that a capture observed.
	Name  string
	Items []Item
	// Notes say what a capture could not get, for the report.
	Notes []string
}

// File is the content of a path.
func File(path string) Item {
	return Item{Name: path, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// Bytes is content held in memory.
func Bytes(name string, data []byte) Item {
	return Item{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// Stream is content that can be read once, such as standard input.
func Stream(name string, r io.Reader) Item {
	return Item{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}
