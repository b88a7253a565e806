// Package captured reads the record that says when and why a bundle was saved.
package captured

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/gctriage/gctriage/internal/recording"
)

// maxSize is a hundred times that of a record with every finding.
const maxSize = 1 << 20

var opening = regexp.MustCompile(`^\s*\{\s*"gctriage_capture"\s*:`)

// Sniff reports whether a file that begins with head is a capture's record.
func Sniff(head []byte) bool { return opening.Match(head) }

// Read decodes a capture's record.
func Read(r io.Reader) (*recording.Recording, error) {
	var c recording.Capture
	// A newer format may give the other keys another form.
	switch err := json.NewDecoder(io.LimitReader(r, maxSize)).Decode(&c); {
	case c.Format > recording.CaptureFormat:
		return nil, fmt.Errorf("capture record of version %d; read it with a newer gctriage", c.Format)
	case err != nil:
		return nil, fmt.Errorf("damaged capture record (%w); copy it again", err)
	case c.Format < 1 || c.Taken.IsZero() || c.MemoryBudget != nil && *c.MemoryBudget <= 0:
		return nil, errors.New("capture record without its time, or with impossible figures; copy it again")
	}
	return &recording.Recording{Captures: []recording.Capture{c}}, nil
}
