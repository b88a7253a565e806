// Package safetext keeps text from logs, profiles and labels inert in the
// terminal, in Markdown and in shell snippets.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
)

// Terminal makes s one printable line. Control characters, and those that
// reorder text, are spelled out.
func Terminal(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\x%02x`, r)
		case unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Clip keeps at most so many characters of s, and marks the cut.
func Clip(s string, most int) string {
	if start := fmt.Sprintf("%.*s", most, s); len(start) < len(s) {
		return start + "…"
	}
	return s
}

// A word joiner is invisible, and stops GitHub making links and mentions.
var markdown = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8288;", "://", ":&#8288;//", "www.", "www&#8288;.",
)

// Markdown makes s plain text within a line or a table cell.
func Markdown(s string) string { return markdown.Replace(Terminal(s)) }

// Shell quotes s as one word of a POSIX shell.
func Shell(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
