package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/mholt/archives"

	"github.com/gctriage/gctriage/internal/base/units"
)

func packedWith(t testing.TB, format archives.Compressor, content string) string {
	var b bytes.Buffer
	w, err := format.OpenWriter(&b)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, content); err != nil || w.Close() != nil {
		t.Fatal("cannot pack it", err)
	}
	return b.String()
}

func TestCompressions(t *testing.T) {
	for _, c := range compressions[:len(compressions)-1] {
		t.Run(c.name, func(t *testing.T) {
			packed := packedWith(t, c, cycles(1, 20))
			for content, want := range map[string]string{
				packed: "x: 20 cycles",
				packed + packedWith(t, c, cycles(21, 30)):     "x: 30 cycles",
				packedWith(t, c, tarOf(t, "a", cycles(1, 9))): "x/a: 9 cycles",
				packedWith(t, c, zipOf(t, "a", packed)):       "x/a: 20 cycles",
			} {
				if got := outline(mustRead(t, items(text("x", content)))); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
			for size := 1; size < len(packed); size++ {
				if got, err := Read(t.Context(), items(text("x", packed[:size]))); err == nil {
					t.Errorf("cut to %d of %d bytes: got %s, want an error", size, len(packed), outline(got))
				}
			}
			damaged := []byte(packed)
			damaged[len(damaged)/2] ^= 0x10
			if _, err := Read(t.Context(), items(text("x", string(damaged)))); err == nil || !strings.Contains(err.Error(), "corrupt "+c.name) {
				t.Errorf("damaged: got %v", err)
			}
			small := limits{total: 4 * units.MiB, suspect: 256 * units.KiB, ratio: 100}
			bomb := packedWith(t, c, strings.Repeat("\n", 1<<19))
			if _, err := load(t.Context(), items(text("x", bomb)), nil, small); !errors.Is(err, errTooLarge) {
				t.Errorf("a bomb: got %v", err)
			}
			if !IsPacked([]byte(packed)) {
				t.Error("not seen to be packed")
			}
		})
	}
}

func TestOnlyContentTellsACompression(t *testing.T) {
	log := cycles(1, 5)
	// The starts of zlib, bzip2 and lzip, as far as they are text.
	for _, start := range []string{"x^ ", "xÚ ", "BZh9 ", "LZIP ", "(", "P*M "} {
		if got := outline(mustRead(t, items(text("a.br.zst.xz", start+log)))); got != "a.br.zst.xz: 5 cycles" {
			t.Errorf("%q: got %s", start, got)
		}
	}
	skipped := "P*M\x18\x04\x00\x00\x00abcd"
	mustRead(t, items(text("a.log", skipped+packedWith(t, archives.Zstd{}, log))))
}

func TestDecodersMemoryIsLimited(t *testing.T) {
	log := cycles(1, 1)
	// A zstd frame with a window of 2^exponent bytes, and the log as its one raw block.
	frame := func(exponent byte) string {
		size := len(log)<<3 | 1
		return "\x28\xb5\x2f\xfd\x00" + string([]byte{(exponent - 10) << 3, byte(size), byte(size >> 8), 0}) + log
	}
	mustRead(t, items(text("x", frame(27))))
	if _, err := Read(t.Context(), items(text("x", frame(28)))); err == nil || !strings.Contains(err.Error(), "window over 128 MiB") {
		t.Errorf("zstd: got %v", err)
	}
	// The first block's header has the dictionary's size, and then a checksum.
	withDictionary := func(code byte) string {
		const header, size, sum = 12, 16, 20
		packed := []byte(packedWith(t, archives.Xz{}, log))
		packed[size] = code
		binary.LittleEndian.PutUint32(packed[sum:], crc32.ChecksumIEEE(packed[header:sum]))
		return string(packed)
	}
	mustRead(t, items(text("x", withDictionary(28))))
	if _, err := Read(t.Context(), items(text("x", withDictionary(29)))); err == nil || !strings.Contains(err.Error(), "dictionary over 64 MiB") {
		t.Errorf("xz: got %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	log := cycles(1, 3)
	for _, c := range compressions {
		f.Add(packedWith(f, c, log))
	}
	f.Add(tarOf(f, "node1/a.log", log, "node2/2026-01-02/a.log", log))
	f.Add(zipOf(f, "a", log))
	f.Add(log + zipped(log))
	f.Fuzz(func(t *testing.T, content string) {
		small := limits{total: units.MiB, suspect: units.MiB, ratio: 200}
		if got, err := load(t.Context(), items(text("x", content)), nil, small); err == nil && len(got.Recordings) == 0 {
			t.Error("neither an error nor a process")
		}
	})
}
