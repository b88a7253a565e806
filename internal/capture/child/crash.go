package child

import (
	"bytes"
	"regexp"
	"slices"
)

const (
	// crashLines hold the message, the thread's stack and the first goroutine's, of 100 frames at most each.
	crashLines = 500
	// maxCrashSize keeps a usage record within its reader's limit, however it is escaped.
	maxCrashSize = 64 << 10
)

var (
	// crashWords may follow a line that the program left unfinished.
	crashWords = [][]byte{[]byte("fatal error: "), []byte("panic: ")}
	crashStart = regexp.MustCompile(`^(runtime(/cgo)?: |SIG[A-Z]+: |Exception 0x)`)
	stackLine  = regexp.MustCompile(`^(goroutine \d+ .*:$|runtime stack:|PC=0x|\[signal |signal arrived during |` +
		`created by |\tpanic: |\t.*\.(go|s):\d+|\S+\([0-9a-fx{}?_., ]*\)$)`)
)

// A crashFilter takes a program's standard error, and keeps the start of its last traceback.
// The rest is the program's, and has no place in a bundle.
type crashFilter struct {
	kept, unended []byte
	// lines counts from the last line of the message.
	lines int
}

func (f *crashFilter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		f.unended = append(f.unended, part...)
		if part[len(part)-1] == '\n' || len(f.unended) > maxOutputLine {
			f.take(bytes.TrimRight(f.unended, "\r\n"))
			f.unended = f.unended[:0]
		}
	}
	return len(p), nil
}

func (f *crashFilter) take(line []byte) {
	f.lines++
	switch at := crashAt(line); {
	case at >= 0:
		if f.lines > 1 {
			f.kept = f.kept[:0]
		}
		line, f.lines = line[at:], 0
	case len(f.kept) == 0 || f.lines > crashLines || !stackLine.Match(line):
		return
	}
	if line = line[:min(len(line), maxLine)]; len(f.kept)+len(line) < maxCrashSize {
		f.kept = append(append(f.kept, line...), '\n')
	}
}

// crashAt finds where the message of a crash starts in line, or gives -1.
func crashAt(line []byte) int {
	if len(line) == 0 || line[0] == '\t' { // a later panic belongs to the first
		return -1
	}
	if slices.Contains([]byte("rSE"), line[0]) && crashStart.Match(line) {
		return 0
	}
	for _, word := range crashWords {
		if at := bytes.Index(line, word); at >= 0 {
			return at
		}
	}
	return -1
}
