package textenc

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func encode(text string, order binary.AppendByteOrder) (out []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return out
}

func TestReader(t *testing.T) {
	const text = "pacer: ∆goal 🙂\r\n"
	const trace = "go 1.26 trace\x00\x00\x00\x01"
	tests := []struct {
		name  string
		input []byte
		want  string
	}{
		{"UTF-8", []byte(text), text},
		{"UTF-8 with a mark", []byte("\ufeff" + text), text},
		{"little-endian", encode("\ufeff"+text, binary.LittleEndian), text},
		{"big-endian", encode("\ufeff"+text, binary.BigEndian), text},
		{"no mark", encode(text, binary.LittleEndian), text},
		{"half a character", append(encode("\ufeff"+text, binary.LittleEndian), 'x'), text},
		{"half a pair", []byte("\xff\xfe\x00\xd8a\x00"), "\ufffda"},
		{"only a mark", []byte("\xff\xfe"), ""},
		{"short", []byte("gc"), "gc"},
		{"binary", []byte(trace), trace},
	}
	for _, test := range tests {
		for _, from := range []io.Reader{bytes.NewReader(test.input), iotest.OneByteReader(bytes.NewReader(test.input))} {
			if got, err := io.ReadAll(NewReader(from)); string(got) != test.want || err != nil {
				t.Errorf("%s: got %q, %v, want %q", test.name, got, err, test.want)
			}
		}
	}
}
