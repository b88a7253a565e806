package source

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/gctriage/gctriage/internal/capture/evidence"
)

// gzipAfterLine is what cat makes of a plain log and a rotated, packed one.
var gzipAfterLine = []byte("\n\x1f\x8b\x08")

// decodeWhole is decode, with a note where a log holds gzip data, which is not
// read. That is no error, since a program may have logged a packed body.
func (f *findings) decodeWhole(item evidence.Item, c *content) error {
	finder := &gzipFinder{}
	c.Reader = bufio.NewReader(io.TeeReader(c.Reader, finder))
	logs := len(f.logParts)
	err := f.decode(item, c)
	if finder.found && len(f.logParts) > logs {
		f.notes = append(f.notes, fmt.Sprintf("Left out the gzip data within %s. If files were joined with cat, give them one by one, or join them with gzip -dcf.", item.Name))
	}
	return err
}

type gzipFinder struct {
	found bool
	last  []byte // the end of what was written, where a match may have begun
}

func (g *gzipFinder) Write(p []byte) (int, error) {
	n := len(gzipAfterLine)
	g.last = append(g.last, p[:min(len(p), n)]...)
	// A search for the rare byte is far quicker than one for the newline.
	g.found = g.found || bytes.Contains(g.last, gzipAfterLine) || bytes.IndexByte(p, 0x1f) >= 0 && bytes.Contains(p, gzipAfterLine)
	if len(p) > n {
		g.last = append(g.last[:0], p[len(p)-n:]...)
	}
	g.last = g.last[max(0, len(g.last)-n):]
	return len(p), nil
}
