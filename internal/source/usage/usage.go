// Package usage reads what the operating system saw of a child process, which
// a bundle keeps beside the GC log.
package usage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
	"github.com/gctriage/gctriage/internal/source/traceback"
)

const maxSize = 1 << 20

var opening = regexp.MustCompile(`^\s*\{\s*"gctriage_usage"\s*:`)

// Sniff reports whether a file that begins with head is a usage record.
func Sniff(head []byte) bool { return opening.Match(head) }

// Read decodes a usage record.
func Read(r io.Reader) (*recording.Recording, error) {
	var u recording.Usage
	if err := json.NewDecoder(io.LimitReader(r, maxSize)).Decode(&u); err != nil {
		return nil, fmt.Errorf("damaged usage record (%w); capture the command again", err)
	}
	if u.Format > recording.UsageFormat {
		return nil, fmt.Errorf("usage record of version %d; read it with a newer gctriage", u.Format)
	}
	if !possible(&u) {
		return nil, errors.New("usage record with impossible figures; capture the command again")
	}
	return &recording.Recording{Usage: &u, Exits: exits(u.Traceback)}, nil
}

// exits leaves out the traceback's goroutines, since only the first few were kept.
func exits(text string) []recording.Exit {
	dump := traceback.Dump.New()
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }) {
		dump.Take(paste.Line{Text: []byte(line)})
	}
	if rec, _ := dump.End(); rec != nil {
		return rec.Exits
	}
	return nil
}

func possible(u *recording.Usage) bool {
	size := func(b *units.Bytes) bool { return b == nil || *b >= 0 }
	share := func(s *float64) bool { return s == nil || (*s >= 0 && *s <= 1) }
	return u.Format >= 1 && u.Wall > 0 && u.CPU >= 0 &&
		size(u.PeakRSS) && size(u.FileRSS) && size(u.MemoryBudget) &&
		share(u.WaitShare) && share(u.ThrottledShare) && (u.CPUQuota == nil || *u.CPUQuota > 0)
}
