// Package procfile rereads the kernel's small text files, in /proc and in
// cgroup hierarchies, without allocating.
package procfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// maxSize is far above the largest of these files, memory.stat at 2 KiB.
const maxSize = 1 << 20

// File stays open, since the kernel renders it afresh at each read from its
// start. It is not safe for concurrent use.
type File struct {
	file *os.File
	buf  []byte
}

// Open opens the file at path.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &File{file: file, buf: make([]byte, 128)}, nil
}

// Read returns the present contents, which are valid until the next Read.
func (f *File) Read() ([]byte, error) {
	for {
		n, err := f.file.ReadAt(f.buf, 0)
		switch {
		case errors.Is(err, io.EOF):
			return f.buf[:n], nil
		case err != nil:
			return nil, err
		case n >= maxSize:
			return nil, fmt.Errorf("%s: longer than %d bytes", f.file.Name(), maxSize)
		}
		f.buf = make([]byte, 2*n)
	}
}

// Malformed returns the error for contents that make no sense.
func (f *File) Malformed(text []byte) error {
	return fmt.Errorf("%s: unexpected contents %.40q", f.file.Name(), text)
}

// Close releases the file. A nil File needs no closing, and allows it.
func (f *File) Close() {
	if f != nil {
		f.file.Close()
	}
}

// Word returns the word of text at the given index, or nil if there is none.
func Word(text []byte, index int) []byte {
	for word := range bytes.FieldsSeq(text) {
		if index == 0 {
			return word
		}
		index--
	}
	return nil
}

// Number reads unsigned decimal digits. Values beyond int64 saturate, since
// old kernels write "no limit" as the largest uint64.
func Number(word []byte) (n int64, ok bool) {
	for _, c := range word {
		if c < '0' || c > '9' {
			return 0, false
		}
		if digit := int64(c - '0'); n > (math.MaxInt64-digit)/10 {
			n = math.MaxInt64
		} else {
			n = n*10 + digit
		}
	}
	return n, len(word) > 0
}

// Value returns the number that follows key at the start of a line of text.
func Value(text []byte, key string) (n int64, ok bool) {
	for line := range bytes.Lines(text) {
		if len(line) > len(key) && line[len(key)] <= ' ' && string(line[:len(key)]) == key {
			return Number(Word(line, 1))
		}
	}
	return 0, false
}
