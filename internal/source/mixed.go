package source

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// untilOther reads a text up to the line on which evidence of another kind begins.
type untilOther struct {
	from    *bufio.Reader
	besides func() *gclog.Kinds // nil to read it all
	// clear is how many more bytes are known to be free of it.
	clear int
	met   bool
}

func (u *untilOther) Read(p []byte) (int, error) {
	if u.besides == nil {
		return u.from.Read(p)
	}
	if u.clear == 0 && !u.met {
		ahead, err := u.from.Peek(headSize)
		if len(ahead) == 0 {
			return 0, err
		}
		if end := bytes.LastIndexByte(ahead, '\n'); err == nil && end >= 0 {
			ahead = ahead[:end+1]
		}
		if u.clear = len(ahead); gcline.HasCycle(ahead) {
			u.clear, u.met = 0, true
			for line := range bytes.Lines(ahead) {
				if gcline.HasCycle(line) {
					break
				}
				u.clear += len(line)
			}
		}
		if at := u.besides().Index(ahead[:u.clear]); at >= 0 {
			u.clear, u.met = at, true
		}
	}
	if u.clear == 0 {
		return 0, io.EOF
	}
	n, err := u.from.Read(p[:min(len(p), u.clear)])
	u.clear -= n
	return n, err
}

// onlyCRs reports whether lines end as on old Macs, which only the reader of logs allows.
func onlyCRs(head []byte) bool {
	return bytes.IndexByte(head, '\r') >= 0 && bytes.IndexByte(bytes.TrimSpace(head), '\n') < 0
}

// nameInstances keeps apart the readings of a text that has several writers.
func nameInstances(passages []*gclog.Passage) {
	passages = slices.DeleteFunc(slices.Clone(passages), func(p *gclog.Passage) bool { return len(p.Scrapes) == 0 })
	otherWriter := func(p *gclog.Passage) bool { return !slices.Equal(p.Writer, passages[0].Writer) }
	if !slices.ContainsFunc(passages, otherWriter) {
		return
	}
	for _, p := range passages {
		for i := range p.Scrapes {
			p.Scrapes[i].Instance = cmp.Or(p.Scrapes[i].Instance, strings.Join(p.Writer, " "))
		}
	}
}
