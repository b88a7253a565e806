package gclog

import (
	"bytes"
	"slices"
	"strings"
)

// maxPrefix bounds the text before a record that is taken for a logger's prefix.
const maxPrefix = 512

// A label is what a prefix says of its line's writer, without timestamps.
type label struct {
	// origin names one process, in a form known from kubectl, compose or syslog.
	origin string
	// hint holds any other words. They may name a process, or be output of the
	// program that lacks a newline.
	hint string
	// bare is the length of the prefix up to the first word of hint.
	bare int
}

func readLabel(prefix []byte) label {
	text := prefix[:min(len(prefix), maxPrefix)]
	end := originEnd(text)
	origin, _ := steadyWords(text[:end])
	hint, first := steadyWords(text[end:])
	if hint == "" {
		return label{origin, hint, len(prefix)}
	}
	return label{origin, hint, end + first}
}

func (l label) is(other label) bool { return l.origin == other.origin && l.hint == other.hint }

// A linePrefix is the prefix of a line that later lines may carry on.
type linePrefix struct {
	text  []byte
	label label
}

func newPrefix(text []byte, l label) linePrefix {
	text = bytes.Clone(text[:min(len(text), maxPrefix)])
	l.bare = min(l.bare, len(text))
	return linePrefix{text, l}
}

// A fit is how much of a prefix a line has.
type fit uint8

const (
	otherWriter fit = iota
	// Mail and journalctl do not repeat the prefix on the lines of one entry.
	noPrefix
	barePrefix // without the hint
	wholePrefix
)

// cut returns the length of the line's prefix.
func (p *linePrefix) cut(line []byte) (int, fit) {
	if bytes.HasPrefix(line, p.text) {
		return len(p.text), wholePrefix
	}
	for _, prefix := range [][]byte{p.text, p.text[:p.label.bare]} {
		n := alike(prefix, line)
		if n < 0 {
			continue
		}
		switch l := readLabel(line[:n]); {
		case l.origin != p.label.origin:
			return 0, otherWriter
		case len(prefix) < len(p.text):
			return n, barePrefix
		case l.hint == p.label.hint:
			return n, wholePrefix
		}
	}
	return 0, noPrefix
}

// originEnd returns the end of "[pod/web-1/app]", "web-1 |" or "host app[12]:"
// in prefix, or 0.
func originEnd(prefix []byte) int {
	if at := bytes.Index(prefix, []byte("[pod/")); at >= 0 {
		if n := bytes.IndexByte(prefix[at:], ']'); n > 0 {
			return at + n + 1
		}
	}
	if at := bytes.Index(prefix, []byte(" | ")); at > 0 && bytes.IndexByte(bytes.TrimSpace(prefix[:at]), ' ') < 0 {
		return at + len(" |")
	}
	if at := bytes.Index(prefix, []byte("]: ")); at > 0 {
		if open := bytes.LastIndexByte(prefix[:at], '['); open > 0 && isWordByte(prefix[open-1]) {
			return at + len("]:")
		}
	}
	return 0
}

func isWordByte(b byte) bool {
	return isLetter(b) || isDigit(b) || b >= 0x80 || b == '-' || b == '_' || b == '.' || b == '/'
}

// steadyWords gives the words of text that stay the same from line to line, and
// the offset of the first.
func steadyWords(text []byte) (words string, first int) {
	var out []byte
	for i := 0; i < len(text); i++ {
		start := i
		for i < len(text) && isWordByte(text[i]) {
			i++
		}
		word := text[start:i]
		switch {
		case len(word) == 0:
		case len(out) > 0 && start > 1 && text[start-1] == '[' && isWordByte(text[start-2]) && i < len(text) && text[i] == ']':
			out = append(out, text[start-1:i+1]...) // a process id
		case !isVolatile(word) || bytes.HasSuffix(text[:start], []byte("pid=")):
			if len(out) == 0 {
				first = start
			} else {
				out = append(out, ' ')
			}
			out = append(out, bytes.TrimPrefix(word, []byte("pod/"))...)
		}
	}
	return string(out), first
}

var volatileWords = strings.Fields(`jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun am pm utc gmt
	stdout stderr out err f p trace debug info notice warn warning error`)

// isVolatile reports whether word is a count, a level or part of a timestamp.
func isVolatile(word []byte) bool {
	if isLetter(word[0]) && slices.Contains(volatileWords, strings.ToLower(string(word))) {
		return true
	}
	if bytes.Count(word, []byte(".")) == 3 && isDigit(word[0]) {
		return false // an IP address
	}
	for i, b := range word {
		klog := i == 0 && len(word) == len("I0102") && begins(word[1:], "0000")
		if (isLetter(b) || b >= 0x80) && b != 'T' && b != 'Z' && !klog {
			return false
		}
	}
	return true
}

// alike returns the length of the start of line that is built like prefix, with
// words where it has words and the same marks between them, or -1.
func alike(prefix, line []byte) int {
	run := func(text []byte, i int, in func(byte) bool) int {
		for i < len(text) && in(text[i]) {
			i++
		}
		return i
	}
	i, j := 0, 0
	for i < len(prefix) {
		switch blanks := run(prefix, i, isBlank); {
		case j == len(line):
			if blanks < len(prefix) {
				return -1
			}
			return j
		case isWordByte(prefix[i]) && isWordByte(line[j]):
			i, j = run(prefix, i, isWordByte), run(line, j, isWordByte)
		case blanks > i && blanks < len(prefix) && isBlank(line[j]): // padding varies
			i, j = blanks, run(line, j, isBlank)
		case prefix[i] == line[j]:
			i, j = i+1, j+1
		case prefix[i] == '"': // CSV quotes only the cells that need it
			i++
		case line[j] == '"':
			j++
		default:
			return -1
		}
	}
	return j
}
