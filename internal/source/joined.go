package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mholt/archives"

	"github.com/gctriage/gctriage/internal/capture/evidence"
)

// gzipStart at the start of a line is what cat makes of a plain log and a rotated, packed one.
var gzipStart = []byte("\x1f\x8b\x08")

// decodeWhole is decode, and also reads the gzip data within a log. Damage to that is only
// worth a note, since a program may have logged a piece of a packed body.
func (f *findings) decodeWhole(item evidence.Item, c *content) error {
	if slices.ContainsFunc(formats, func(known format) bool { return known.sniff(c.head) }) {
		return f.decode(item, c)
	}
	whole := &joined{from: c.Reader, spend: c.spend, lineStart: true}
	c.Reader = bufio.NewReader(whole)
	err := f.decode(item, c)
	if whole.damaged && err == nil {
		f.notes = append(f.notes, fmt.Sprintf(
			"Some gzip data within %s is damaged or cut short, so lines there may be missing or wrong.", item.Name))
	}
	return err
}

// joined reads a text, and unpacks each stretch of gzip data that begins a line of it.
type joined struct {
	from  *bufio.Reader
	spend func(unpacked int) error
	// packed is set within such a stretch.
	packed             io.Reader
	lineStart, damaged bool
}

func (j *joined) Read(p []byte) (int, error) {
	for j.packed != nil || j.open() {
		n, err := j.packed.Read(p)
		if err != nil {
			j.packed, j.damaged = nil, j.damaged || !errors.Is(err, io.EOF)
		}
		if n > 0 {
			return n, j.spend(n)
		}
	}
	if _, err := j.from.Peek(1); err != nil {
		return 0, err
	}
	text, _ := j.from.Peek(min(len(p), j.from.Buffered()))
	// A search for the rare byte is far quicker than one for the newline.
	if bytes.IndexByte(text, gzipStart[0]) >= 0 {
		if end := bytes.Index(text, []byte{'\n', gzipStart[0]}); end >= 0 {
			text = text[:end+1]
		}
	}
	j.lineStart = bytes.HasSuffix(text, []byte("\n"))
	return j.from.Discard(copy(p, text))
}

// open begins a stretch of gzip data, if one comes next.
func (j *joined) open() bool {
	if next, _ := j.from.Peek(len(gzipStart)); !j.lineStart || !bytes.Equal(next, gzipStart) {
		return false
	}
	// Given a bufio.Reader, the decoder takes no byte past the end of its data.
	packed, err := archives.Gz{DisableMultistream: true}.OpenReader(j.from)
	if err != nil {
		j.damaged = true
		return false
	}
	j.packed = packed
	return true
}
