package gctrace

import (
	"bufio"
	"errors"
	"io"
)

// maxLine is how much of a line a Scanner looks at.
const maxLine = 64 << 10

// A Scanner reads records from a stream, in constant memory. It skips the
// program's own output, and lines longer than 64 KiB.
type Scanner struct {
	reader  *bufio.Reader
	rest    []byte // the part of the current line that is not yet parsed
	offset  int    // where rest begins in that line
	record  Record
	line    int
	damaged int
	err     error
}

// NewScanner returns a Scanner that reads from r.
func NewScanner(r io.Reader) *Scanner {
	return &Scanner{reader: bufio.NewReaderSize(r, maxLine)}
}

// Scan advances to the next record. It returns false at the end of the input,
// or after an error.
func (s *Scanner) Scan() bool {
	for len(s.rest) > 1 || s.readLine() {
		err := s.record.Parse(s.rest)
		if err == nil {
			s.rest = s.rest[s.record.End:]
			s.record.Offset += s.offset
			s.record.End += s.offset
			s.offset = s.record.End
			return true
		}
		if errors.Is(err, ErrDamaged) {
			s.damaged++
		}
		s.rest = nil
	}
	return false
}

func (s *Scanner) readLine() bool {
	if s.err != nil {
		return false
	}
	s.offset = 0
	s.rest, s.err = s.reader.ReadSlice('\n')
	if len(s.rest) == 0 {
		return false
	}
	s.line++
	for errors.Is(s.err, bufio.ErrBufferFull) {
		s.rest = nil
		_, s.err = s.reader.ReadSlice('\n')
	}
	return true
}

// Record returns the current record. The next Scan overwrites it.
func (s *Scanner) Record() *Record { return &s.record }

// Line returns the number of the current line, counting from 1.
func (s *Scanner) Line() int { return s.line }

// Damaged returns how many lines so far gave [ErrDamaged].
func (s *Scanner) Damaged() int { return s.damaged }

// Err returns the error that ended the input, unless it was [io.EOF].
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}
