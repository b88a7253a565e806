package gclog

import (
	"regexp"
	"slices"
	"strings"
)

// respellings undo what escaping, web pages and editors make of the characters in
// the runtime's lines. A file that was truncated under its writer begins with NULs.
var respellings = strings.NewReplacer(
	`\u003e`, ">", `\u003E`, ">", `\\u003e`, ">", `\\u003E`, ">", `\x3e`, ">", `\>`, ">",
	`\u002b`, "+", `\u002B`, "+", `\/`, "/",
	"&gt;", ">", "&#62;", ">", "&amp;gt;", ">", "&#43;", "+", "&nbsp;", " ",
	"\u00a0", " ", "\u202f", " ", "→", "->", "\u2013>", "->", "\u2011", "-", "\u200b", "", "\ufeff", "", "\x00", "",
)

var colours = regexp.MustCompile("\x1b\\[[0-?]*.?")

// clean returns text without colours and respellings.
func clean(text []byte) []byte {
	if !slices.ContainsFunc(text, isSpecial) {
		return text
	}
	return []byte(respellings.Replace(colours.ReplaceAllString(string(text), "")))
}

// isSpecial reports whether a colour or a respelling can begin with b.
func isSpecial(b byte) bool { return b == '\\' || b == '&' || b == '\x1b' || b == 0 || b >= 0x80 }

func isDigit(b byte) bool { return b-'0' < 10 }

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

// begins reports whether text begins with pattern, in which 0 stands for a digit.
func begins(text []byte, pattern string) bool {
	if len(text) < len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if text[i] != pattern[i] && (pattern[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}
