package source

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// A vacant error is that of an item that is sound but says nothing, as the
// newest of some rotated logs may. Beside others, it is only worth a note.
type vacant struct{ error }

// foreignFormats gives the first bytes of what is not read. Most packers leave some
// lines of a log as they are, so without its row a format would be read in part.
var foreignFormats = []struct {
	problem string
	magics  []string
}{
	{isProgram, []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00"}},
	{pipeFrom("lzma", "xz -dc"), []string{"\x5d\x00\x00"}},
	{pipeFrom("lz4 -l", "lz4 -dc"), []string{"\x02\x21\x4c\x18"}},
	{pipeFrom("lzip", "lzip -dc"), []string{"LZIP\x01"}},
	{pipeFrom("lzop", "lzop -dc"), []string{"\x89LZO\x00"}},
	{pipeFrom("compress", "gzip -dc"), []string{"\x1f\x9d"}},
	{pipeFrom("Snappy or S2", "s2d -c"), []string{"\xff\x06\x00\x00sNaPpY", "\xff\x06\x00\x00S2sTwO"}},
	{unpackWith("a 7z", "7z x"), []string{"7z\xbc\xaf\x27\x1c"}},
	{unpackWith("a RAR", "unrar x"), []string{"Rar!\x1a\x07"}},
	{unpackWith("a split zip", "7z x"), []string{"PK\x07\x08"}},
	{unpackWith("a cabinet", "cabextract"), []string{"MSCF\x00"}},
	{unpackWith("an ar", "ar x"), []string{"!<arch>\n"}},
	{unpackWith("a cpio", "cpio -idF"), []string{"\xc7\x71"}},
	{"a binary journal; pipe it from journalctl -o json --file, with - as the source", []string{"LPKSHHRH"}},
}

func pipeFrom(packer, command string) string {
	return fmt.Sprintf("packed with %s; pipe it from %s, with - as the source", packer, command)
}

func unpackWith(kind, command string) string {
	return fmt.Sprintf("%s archive; unpack it with %s, and give the files in it", kind, command)
}

const isProgram = "a binary program, not its output; to run and measure it, put -- before it"

var errBinary = errors.New("binary data in no known format; give a GC log, a profile, a trace, metrics or a bundle")

// cpioStart needs more than the magic, which a log's first timestamp could be.
var cpioStart = regexp.MustCompile(`^07070[127][[:xdigit:]]{70}`)

// IsCore reports whether content that begins with head is a core file, by the type in its ELF header.
func IsCore(head []byte) bool {
	return len(head) >= 18 && bytes.HasPrefix(head, []byte("\x7fELF")) &&
		(string(head[16:18]) == "\x04\x00" || string(head[16:18]) == "\x00\x04")
}

var snapshotStart = regexp.MustCompile(`^\s*\{\s*"gctriage_heap"`)

func refuseForeign(head []byte) error {
	if IsCore(head) {
		return errors.New("a core file; see what holds its memory with gctriage heap CORE --exe FILE")
	}
	for _, format := range foreignFormats {
		if slices.ContainsFunc(format.magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
			return errors.New(format.problem)
		}
	}
	if cpioStart.Match(head) {
		return errors.New(unpackWith("a cpio", "cpio -idF"))
	}
	return nil
}

// refuseBinary returns an error if head shows that the item cannot be a log.
func refuseBinary(head []byte) error {
	if err := refuseForeign(head); err != nil {
		return err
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

// IsPacked reports whether content that begins with head is an archive, or is in
// another format whose magic shows that it is no plain log.
func IsPacked(head []byte) bool {
	return compressionOf(head) != nil || isTar(head) || bundle.Sniff(head) || refuseForeign(head) != nil
}

var varsStart = regexp.MustCompile(`^\{\s*"(cmdline"\s*:\s*\[|memstats"\s*:)`)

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
	case snapshotStart.Match(text):
		return errors.New("a heap snapshot; open it with gctriage heap")
	case varsStart.Match(text):
		return errors.New("a reply of /debug/vars without its MemStats; fetch it again, and give all of it")
	case htmlStart.Match(text):
		return errors.New("an HTML page, perhaps a login or error page, instead of the data; fetch it again " +
			"with the right URL and credentials")
	case bytes.IndexByte(head, 0) >= 0:
		return errBinary
	case bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text[:min(len(text), 32)], []byte(`"schema"`)):
		return errors.New("a gctriage report, not the evidence behind it; give the original source, or a bundle from --save")
	}
	return vacant{fmt.Errorf("no GC cycles in %s, and no other evidence; give a heap profile, a goroutine dump, "+
		"a kill record, or the stderr of a run with GODEBUG=gctrace=1 (2>gc.log)", units.Plural(int(tally.Lines), "line"))}
}
