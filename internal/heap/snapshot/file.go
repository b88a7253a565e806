package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// Version is that of the file. Keys may be added within it.
const Version = 1

// The limits of a file. They bound the memory that a damaged one can take.
const (
	// MaxSize is of the unpacked text. MaxHolders of ordinary holders take about half of it.
	MaxSize = 128 * units.MiB
	// MaxHolders and MaxDepth are far more than anyone reads. Write leaves out what is past them.
	MaxHolders = 100_000
	MaxDepth   = 100
	// mostRecords bounds the JSON objects, of which a holder has a few. An empty
	// one takes 3 bytes in the file and 200 in memory, so MaxSize is not enough.
	mostRecords = 20 * MaxHolders
)

// ErrOtherFormat is the error for content that does not claim to be a snapshot.
var ErrOtherFormat = errors.New("not a heap snapshot")

// file puts the version first, where it tells the format.
type file struct {
	Version int `json:"gctriage_heap"`
	*Snapshot
}

// Save writes the snapshot to path, whole or not at all.
func (s *Snapshot) Save(path string) error { return atomicfile.Write(path, atomicfile.Usual, s.Write) }

// Write writes the file's text, indented so that its owner can see what it gives away.
func (s *Snapshot) Write(w io.Writer) error {
	kept := *s
	for least := units.Bytes(0); ; least = max(1, 2*least) {
		count := 0
		kept.Holders = trim(s.Holders, least, 1, &count)
		if count <= max(MaxHolders, len(s.Holders)) {
			break
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "\t")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(file{Version, &kept})
}

// trim copies holders without the children that are too small or too deep. Their
// parents still count their bytes.
func trim(holders []*Holder, least units.Bytes, depth int, count *int) (kept []*Holder) {
	for _, h := range holders {
		if depth == 1 || depth <= MaxDepth && h.Retained.Bytes >= least {
			*count++
			copied := *h
			copied.Children = trim(h.Children, least, depth+1, count)
			kept = append(kept, &copied)
		}
	}
	return kept
}

// headSize is enough to find the version, however the text is indented.
const headSize = 512

var versionKey = regexp.MustCompile(`^\s*\{\s*"gctriage_heap"\s*:\s*(\d*)`)

// Read reads and checks a snapshot, which may have been packed with gzip, or
// saved again by an editor on Windows.
func Read(r io.Reader) (*Snapshot, error) {
	text, err := unpack(r)
	if err != nil {
		return nil, err
	}
	head, err := text.Peek(headSize)
	match := versionKey.FindSubmatch(head)
	switch {
	case match == nil && (err == nil || errors.Is(err, io.EOF)):
		return nil, ErrOtherFormat
	case match == nil:
		return nil, damaged(err)
	}
	// A later version may give a key another shape, so this comes before decoding.
	if version, _ := strconv.Atoi(string(match[1])); version > Version {
		return nil, fmt.Errorf("a snapshot of version %d, and this gctriage reads up to %d; install a newer gctriage",
			version, Version)
	}
	data, err := io.ReadAll(io.LimitReader(text, int64(MaxSize)+1))
	if err != nil {
		return nil, damaged(err)
	}
	if units.Bytes(len(data)) > MaxSize || bytes.Count(data, []byte("{")) > mostRecords {
		return nil, damaged(fmt.Errorf("it is past the limit of %v or %s holders", MaxSize, units.Count(MaxHolders)))
	}
	f := file{Snapshot: new(Snapshot)}
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, damaged(explainJSON(err, data))
	}
	if err := f.check(); err != nil {
		return nil, damaged(err)
	}
	return f.Snapshot, nil
}

// unpack takes off gzip, and gives UTF-8 without a byte order mark.
func unpack(r io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReader(r)
	r = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(raw); err != nil {
			return nil, damaged(err)
		}
	}
	return bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), nil
}

func damaged(cause error) error {
	return fmt.Errorf("a damaged snapshot: %w; copy it again, or take another with gctriage heap --save", cause)
}

// explainJSON says where the text is wrong, without the names of our own types.
func explainJSON(err error, data []byte) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if value, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = value.Offset
	} else {
		return err
	}
	if offset >= int64(len(data)) {
		return errors.New("it is cut short")
	}
	return fmt.Errorf("line %d cannot be read", 1+bytes.Count(data[:offset], []byte("\n")))
}
