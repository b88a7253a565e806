package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// An input gives out lines and runs of bytes. It works within a window: the
// caller's bytes, or what a reader has buffered. Only something that straddles
// two windows is copied. What it returns is valid until its next call.
//
// The first error sticks, and empties the window so that all reading stops.
type input struct {
	window []byte
	at     int
	reader Reader // nil if the window is all there is
	spill  []byte
	err    error
}

// maxKeptSpill bounds the spill buffer that is kept between replies.
const maxKeptSpill = 64 << 10

func (in *input) reset() {
	spill := in.spill
	if cap(spill) > maxKeptSpill {
		spill = nil
	}
	*in = input{spill: spill}
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err = err
	}
	in.window, in.at = nil, 0
}

func (in *input) failf(format string, args ...any) { in.fail(fmt.Errorf(format, args...)) }

// load waits for one byte, and makes a window of all that has arrived.
func (in *input) load() error {
	window, err := in.reader.Peek(max(in.reader.Buffered(), 1))
	if len(window) == 1 && err == nil {
		window, err = in.reader.Peek(max(in.reader.Buffered(), 1))
	}
	in.window, in.at = window, 0
	switch {
	case len(window) > 0:
		return nil
	case err == nil:
		return io.ErrNoProgress
	}
	return err
}

// commit tells the reader how much of the window was used.
func (in *input) commit() {
	if in.err != nil {
		return
	}
	if _, err := in.reader.Discard(in.at); err != nil {
		in.fail(err)
	}
}

// rest returns the unread part of the window, moving to the next if it is used
// up. It is empty only after an error.
func (in *input) rest() []byte {
	if in.at < len(in.window) {
		return in.window[in.at:]
	}
	if in.reader == nil {
		in.fail(io.ErrUnexpectedEOF)
		return nil
	}
	if in.commit(); in.err != nil {
		return nil
	}
	if err := in.load(); errors.Is(err, io.EOF) {
		in.fail(io.ErrUnexpectedEOF)
	} else if err != nil {
		in.fail(err)
	}
	return in.window
}

// line returns the bytes before the next CRLF, of which there is at least one
// unless it fails.
func (in *input) line() []byte {
	const longest = 1 + maxLine + len("\r\n")
	in.spill = in.spill[:0]
	for rest := in.rest(); len(rest) > 0; rest = in.rest() {
		end := bytes.IndexByte(rest, '\n') + 1
		complete := end > 0
		if !complete {
			end = len(rest)
		}
		if len(in.spill)+end > longest {
			in.failf("a line is longer than the limit of %d bytes", maxLine)
			break
		}
		in.at += end
		line := rest[:end]
		if !complete || len(in.spill) > 0 {
			in.spill = append(in.spill, line...)
			line = in.spill
		}
		if !complete {
			continue
		}
		if len(line) < 3 || line[len(line)-2] != '\r' {
			in.failf("malformed line %s", excerpt(line))
			break
		}
		return line[:len(line)-2]
	}
	return nil
}

// bulk consumes n bytes and a CRLF. It returns the bytes if keep is set.
func (in *input) bulk(n int, keep bool) []byte {
	if rest := in.window[in.at:]; n <= len(rest)-2 {
		in.at += n
		in.endBulk()
		return rest[:n]
	}
	if in.reader == nil {
		in.fail(io.ErrUnexpectedEOF)
		return nil
	}
	in.spill = in.spill[:0]
	for n > 0 && in.err == nil {
		piece := in.rest()
		piece = piece[:min(n, len(piece))]
		if keep {
			in.spill = append(grow(in.spill, len(piece), n), piece...)
		}
		in.at += len(piece)
		n -= len(piece)
	}
	in.endBulk()
	return in.spill
}

// grow makes room for the bytes that have arrived by doubling, but never beyond
// those to come. So a length that is merely announced costs nothing.
func grow(b []byte, arrived, toCome int) []byte {
	if arrived <= cap(b)-len(b) {
		return b
	}
	return append(make([]byte, 0, len(b)+min(max(len(b), arrived), toCome)), b...)
}

func (in *input) endBulk() {
	for _, want := range [...]byte{'\r', '\n'} {
		rest := in.rest()
		if len(rest) == 0 {
			return
		}
		if rest[0] != want {
			in.fail(errors.New("a string does not end where its length says"))
			return
		}
		in.at++
	}
}
