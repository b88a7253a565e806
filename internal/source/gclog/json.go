package gclog

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gcword"
)

// An object gathers one log entry from JSON. Fields count wherever they are
// nested, so one walk serves every shipper's schema, and entries that are cut short.
type object struct {
	names    [][]byte // by index in originFields
	stream   byte
	messages []message
	// open counts the open brackets, and arrays has a bit for each that is "[",
	// the innermost lowest. messageAt is what open was at the last message.
	open, messageAt int
	arrays          uint64

	key, value, origin, path []byte // scratch
}

type message struct{ key, text []byte }

func isJSON(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\x1e")
	if len(line) < 2 || line[0] != '{' && line[0] != '[' {
		return false
	}
	rest := bytes.TrimLeft(line, "{[ ")
	return len(rest) > 0 && rest[0] == '"'
}

func (o *object) reset() {
	for i := range o.names {
		o.names[i] = o.names[i][:0]
	}
	o.open, o.stream, o.messages = 0, 0, o.messages[:0]
}

// walk reads the fields in text, and returns what follows the JSON.
func (u *unwrapper) walk(c channel, depth int, text []byte) []byte {
	o := &u.levels[depth]
	keyed := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			raw := cutString(text[i+1:])
			i += len(raw) + 1
			if rest := bytes.TrimLeft(text[min(i+1, len(text)):], " "); len(rest) > 0 && rest[0] == ':' {
				o.key, keyed = fieldName(o.key, raw), true
				continue
			}
			if !keyed {
				o.key = o.key[:0]
			}
			u.field(c, depth, raw, true)
			keyed = false
		case keyed && isDigit(b):
			n := len(text[i:]) - len(bytes.TrimLeft(text[i:], "0123456789"))
			u.field(c, depth, text[i:i+n], false)
			i, keyed = i+n-1, false
		case b == '{' || b == '[':
			if keyed && b == '[' && string(o.key) == "message" {
				// journald writes a message with control characters as an array of bytes.
				o.value = appendByteArray(o.value[:0], text[i+1:])
				u.field(c, depth, o.value, false)
			}
			keyed, o.open, o.arrays = false, o.open+1, o.arrays<<1
			if b == '[' {
				o.arrays |= 1
			}
		case b == '}' || b == ']':
			o.open, o.arrays = o.open-1, o.arrays>>1
			if o.open < o.messageAt && (o.open <= 0 || o.arrays&1 != 0) {
				u.flush(c, depth)
			}
			if o.open <= 0 {
				o.reset()
				if !isJSON(text[i+1:]) {
					return text[i+1:]
				}
			}
		case b == ',':
			keyed = false
		}
	}
	return nil
}

// field takes the value of the key just read.
func (u *unwrapper) field(c channel, depth int, value []byte, escaped bool) {
	o := &u.levels[depth]
	if i, ok := originField[string(o.key)]; ok {
		if o.names == nil {
			o.names = make([][]byte, len(originFields))
		}
		o.names[i] = append(o.names[i][:0], value[:min(len(value), maxName)]...)
		return
	}
	if string(o.key) == "stream" && fits(value, "std") && len(value) > len("std") {
		o.stream = value[len("std")]
		return
	}
	known := messageFields[string(o.key)] || u.messageKey == string(o.key)+":"
	if !known && gcword.Index(value) < 0 {
		return
	}
	o.messages = slices.Grow(o.messages, 1)[:len(o.messages)+1]
	m := &o.messages[len(o.messages)-1]
	m.key = append(m.key[:0], o.key...)
	if escaped {
		m.text = appendUnescaped(m.text[:0], value)
	} else {
		m.text = append(m.text[:0], value...)
	}
	if !known {
		var r gctrace.Record
		if errors.Is(r.Parse(m.text), gctrace.ErrNoRecord) {
			o.messages = o.messages[:len(o.messages)-1]
			return
		}
		u.messageKey = string(o.key) + ":"
	}
	o.messageAt = o.open
	const maxMessages = 16
	if len(o.messages) == maxMessages {
		u.flush(c, depth)
	}
}

// flush hands on the entry gathered so far.
func (u *unwrapper) flush(c channel, depth int) {
	o := &u.levels[depth]
	if len(o.messages) == 0 {
		return
	}
	o.origin = append(o.origin[:0], c.origin...)
	for i, name := range o.names {
		o.origin = appendName(o.origin, i, name)
	}
	o.path = append(append(o.path[:0], c.path...), 'j', o.stream)
	inner := channel{o.origin, o.path}
	for _, m := range o.messages {
		if string(m.key) != "log" {
			u.lines(inner, depth+1, m.text)
			continue
		}
		ended := bytes.HasSuffix(m.text, []byte("\n"))
		u.terminated = u.terminated || ended
		u.part(inner, depth+1, m.text, ended || !u.terminated && string(m.text) != "g")
	}
	o.messages = o.messages[:0]
	if depth == 0 {
		u.nextRow()
	}
}

// cutString returns text up to the quote that ends a string.
func cutString(text []byte) []byte {
	for at := 0; ; at++ {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return text
		}
		at += quote
		if backslashes := at - len(bytes.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return text[:at]
		}
	}
}

func appendUnescaped(out, raw []byte) []byte {
	for {
		plain, rest, _ := bytes.Cut(raw, []byte(`\`))
		out = append(out, plain...)
		if len(rest) == 0 {
			return out
		}
		raw = rest[1:]
		if i := bytes.IndexByte([]byte("nrtbf"), rest[0]); i >= 0 {
			out = append(out, "\n\r\t\b\f"[i])
		} else if rest[0] != 'u' || len(raw) < 4 {
			out = append(out, rest[0])
		} else if code, err := strconv.ParseUint(string(raw[:4]), 16, 16); err == nil {
			out, raw = utf8.AppendRune(out, rune(code)), raw[4:]
		}
	}
}

// appendByteArray decodes "103, 99]".
func appendByteArray(out, text []byte) []byte {
	var value byte
	for i, b := range text {
		switch {
		case isDigit(b):
			value = value*10 + b - '0'
		case b == ' ':
		case b == ',' && i > 0:
			out, value = append(out, value), 0
		case b == ']' && i > 0:
			return append(out, value)
		default:
			return out
		}
	}
	return out
}
