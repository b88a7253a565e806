package source

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// A vacant error is that of an item that is sound but says nothing, as the
// newest of some rotated logs may. Beside others, it is only worth a note.
type vacant struct{ error }

var foreignFormats = []struct{ magic, problem string }{
	{"\x7fELF", isProgram},
	{"\xcf\xfa\xed\xfe", isProgram},
	{"\xca\xfe\xba\xbe", isProgram},
	{"MZ\x90\x00", isProgram},
	{"\x28\xb5\x2f\xfd", "packed with zstd; pipe it from zstd -dc, with - as the source"},
	{"\xfd7zXZ\x00", "packed with xz; pipe it from xz -dc, with - as the source"},
	{"BZh91AY", "packed with bzip2; pipe it from bzip2 -dc, with - as the source"},
	{"\x1f\x8b", "packed with gzip many times over; unpack it first"},
	{"LPKSHHRH", "a binary journal; pipe it from journalctl -o json --file, with - as the source"},
}

const isProgram = "a binary program, not its output; to run and measure it, put -- before it"

var errBinary = errors.New("binary data in no known format; give a GC log, a profile, a trace, metrics or a bundle")

// refuseBinary returns an error if head shows that the item cannot be a log.
func refuseBinary(head []byte) error {
	for _, format := range foreignFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return errors.New(format.problem)
		}
	}
	// NULs do not count: a log that was truncated under its writer begins with them.
	controls := 0
	for _, b := range head {
		if b != 0 && b < ' ' && bytes.IndexByte([]byte("\a\b\t\n\f\r\x1b"), b) < 0 {
			controls++
		}
	}
	if controls*16 > len(head) && !gcline.HasCycle(head) {
		return errBinary
	}
	return nil
}

var htmlStart = regexp.MustCompile(`(?i)^\s*(<\?xml[^>]*>\s*|<!--[^>]*-->\s*)*<(!doctype html|html|head|body|a href|meta|title|form|script)\b`)

// noCycles says why an item that begins with head and was read as a log is of no use.
func noCycles(head []byte, tally gclog.Tally) error {
	text := bytes.TrimSpace(head)
	switch {
	case tally.Damaged > 0:
		return vacant{fmt.Errorf("no whole GC line, only %s cut short or in an unknown shape; give the log as an unpatched runtime wrote it", units.Count(int64(tally.Damaged)))}
	case tally.Others > 0:
		return vacant{errors.New("pacer or scavenger lines, but no GC cycles; add gctrace=1 to GODEBUG")}
	case len(text) == 0 && len(head) < headSize:
		return vacant{errors.New("empty; run the program with GODEBUG=gctrace=1 and keep its stderr (2>gc.log)")}
	case htmlStart.Match(text):
		return errors.New("an HTML page, perhaps a login or error page, in place of the data; fetch it again with the right URL and credentials")
	case bytes.IndexByte(head, 0) >= 0:
		return errBinary
	case bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text[:min(len(text), 32)], []byte(`"schema"`)):
		return errors.New("a gctriage report, not the evidence behind it; give the original source, or a bundle from --save")
	}
	return vacant{fmt.Errorf("no GC cycles in %s; run the program with GODEBUG=gctrace=1 and keep its stderr (2>gc.log)", units.Plural(int(tally.Lines), "line"))}
}
