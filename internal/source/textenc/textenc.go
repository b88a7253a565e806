// Package textenc turns UTF-16, as Windows PowerShell redirects output, into
// UTF-8. Other input passes unchanged, less a byte order mark.
package textenc

import (
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// evidence is how many bytes tell UTF-16 without a byte order mark from binary data.
const evidence = 8

// A Decoder converts a stream piece by piece. The zero value is ready for use.
type Decoder struct {
	decided bool
	order   binary.ByteOrder // nil unless the input is UTF-16
	held    []byte
	out     []byte
}

// Decode returns the text of p, which is valid until the next call or a change
// to p. It may hold a few bytes back, unless p is the last piece.
func (d *Decoder) Decode(p []byte, last bool) []byte {
	if len(d.held) > 0 {
		p, d.held = append(d.held, p...), nil
	}
	if !d.decided {
		if len(p) < evidence && !last {
			d.held = bytes.Clone(p)
			return nil
		}
		p = d.decide(p)
	}
	if d.order == nil {
		return p
	}
	d.out = d.out[:0]
	for ; len(p) >= 2; p = p[2:] {
		r := rune(d.order.Uint16(p))
		if r >= 0xd800 && r < 0xdc00 { // the first of a pair
			if len(p) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(d.order.Uint16(p[2:]))); r != utf8.RuneError {
				p = p[2:]
			}
		}
		d.out = utf8.AppendRune(d.out, r)
	}
	d.held = bytes.Clone(p)
	return d.out
}

// decide sets the encoding, and returns head without its byte order mark.
func (d *Decoder) decide(head []byte) []byte {
	d.decided = true
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(head) >= 2 && order.Uint16(head) == 0xfeff {
			d.order = order
			return head[2:]
		}
		if isASCII(head, order) {
			d.order = order
			return head
		}
	}
	return bytes.TrimPrefix(head, []byte("\ufeff"))
}

func isASCII(head []byte, order binary.ByteOrder) bool {
	if len(head) < evidence {
		return false
	}
	for i := 0; i < evidence; i += 2 {
		if unit := order.Uint16(head[i:]); unit < '\t' || unit > '~' {
			return false
		}
	}
	return true
}

// NewReader returns the text of r.
func NewReader(r io.Reader) io.Reader { return &reader{from: r} }

type reader struct {
	from    io.Reader
	decoder Decoder
	text    []byte
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.text) == 0 && r.err == nil && len(p) > 0 {
		if r.decoder.decided && r.decoder.order == nil {
			return r.from.Read(p)
		}
		var n int
		n, r.err = r.from.Read(p)
		r.text = bytes.Clone(r.decoder.Decode(p[:n], r.err != nil))
	}
	if len(r.text) == 0 {
		return 0, r.err
	}
	n := copy(p, r.text)
	r.text = r.text[n:]
	return n, nil
}
