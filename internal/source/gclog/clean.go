package gclog

import (
	"bytes"
	"slices"
)

// respellings are what escaping, web pages and editors make of the characters
// in the runtime's lines.
var respellings = []struct{ from, to string }{
	{`\u003e`, ">"}, {`\u003E`, ">"}, {`\x3e`, ">"}, {`\>`, ">"}, {`\u002b`, "+"}, {`\u002B`, "+"}, {`\/`, "/"},
	{"&gt;", ">"}, {"&#62;", ">"}, {"&#43;", "+"}, {"&nbsp;", " "}, {"&amp;gt;", ">"},
	{"\u00a0", " "}, {"\u202f", " "}, {"→", "->"}, {"\u2013>", "->"}, {"\u2011", "-"}, {"\u200b", ""}, {"\ufeff", ""},
}

func isSpecial(b byte) bool { return b == '\\' || b == '&' || b == '\x1b' || b == 0 || b >= 0x80 }

// clean returns text without colours and respellings. If it must change
// anything, it builds the result in *scratch.
func clean(text []byte, scratch *[]byte) []byte {
	first := slices.IndexFunc(text, isSpecial)
	if first < 0 {
		return text
	}
	out := append((*scratch)[:0], text[:first]...)
	for rest := text[first:]; len(rest) > 0; {
		if !isSpecial(rest[0]) {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		to, n := respell(rest)
		out, rest = append(out, to...), rest[n:]
		if n == 0 {
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	*scratch = out
	return out
}

// respell gives what the first n bytes of text stand for; n may be 0.
func respell(text []byte) (to string, n int) {
	switch {
	case text[0] == 0: // a file that was truncated under its writer begins with these
		return "", len(text) - len(bytes.TrimLeft(text, "\x00"))
	case bytes.HasPrefix(text, []byte("\x1b[")):
		for n = 2; n < len(text) && text[n] >= '0' && text[n] <= '?'; {
			n++
		}
		return "", min(n+1, len(text))
	case bytes.HasPrefix(text, []byte(`\\u003`)): // escaped twice
		return "", 1
	}
	for _, r := range respellings {
		if text[0] == r.from[0] && bytes.HasPrefix(text, []byte(r.from)) {
			return r.to, len(r.from)
		}
	}
	return "", 0
}
