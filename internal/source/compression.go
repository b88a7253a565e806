package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/klauspost/compress/zstd"
	"github.com/mholt/archives"
	"github.com/mikelolasagasti/xz"

	"github.com/gctriage/gctriage/internal/base/units"
)

// maxWindow bounds the memory of the zstd decoder, as the zstd command does. The library
// holds an xz dictionary to 64 MiB, which is that of xz -9.
const maxWindow = 128 * units.MiB

// A compression is one that is unpacked. Its name is also that of its command.
type compression struct {
	name string
	archives.Compression
	// start, where set, is used in place of the library's test.
	start *regexp.Regexp
}

var gzipped = compression{name: "gzip", Compression: archives.Gz{}}

// compressions leaves out those of the library's that a text could be taken for
// (brotli, zlib), that may be cut off unseen (Snappy, MinLZ), or that it reads whole (lzip).
var compressions = []compression{
	gzipped,
	{name: "xz", Compression: archives.Xz{}},
	{name: "lz4", Compression: archives.Lz4{}},
	// The library takes "BZh" for enough. A block follows, or the end of an empty file.
	{name: "bzip2", Compression: archives.Bz2{}, start: regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)},
	{name: "zstd", Compression: zstdWithinLimit},
	// pzstd begins with a frame that is to be skipped.
	{name: "zstd", Compression: zstdWithinLimit, start: regexp.MustCompile(`^[P-_]\*M\x18`)},
}

var zstdWithinLimit = archives.Zstd{DecoderOptions: []zstd.DOption{
	zstd.WithDecoderMaxWindow(uint64(maxWindow)),
	zstd.WithDecoderConcurrency(1), // so that nothing reads the input from another goroutine
}}

// compressionOf gives nil for content that begins in any other way.
func compressionOf(head []byte) *compression {
	for i, c := range compressions {
		if c.start != nil && c.start.Match(head) || c.start == nil && matches(c.Compression, head) {
			return &compressions[i]
		}
	}
	return nil
}

// matches goes by content alone, since it gives the library no file name.
func matches(format archives.Format, head []byte) bool {
	result, err := format.Match(context.Background(), "", bytes.NewReader(head))
	return err == nil && result.ByStream
}

// failed keeps the cause, by which the trace reader knows to use what has come.
func (c *compression) failed(cause error) error {
	if errors.Is(cause, zstd.ErrWindowSizeExceeded) || errors.Is(cause, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("packed with a zstd window over %v, which is the limit; pipe it from zstd -dc --long=31",
			maxWindow)
	}
	if errors.Is(cause, xz.ErrMemlimit) {
		return errors.New("packed with an xz dictionary over 64 MiB, which is the limit; pipe it from xz -dc")
	}
	return fmt.Errorf("corrupt %s data (%w); copy it again, or pipe what is left from %[1]s -dcf", c.name, cause)
}
