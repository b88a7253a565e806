package gclog

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gcline"
)

// maxJSONDepth is far above any shipper's nesting. Each level costs a pass over its text.
const maxJSONDepth = 16

// A jsonWalk finds the log entries in a JSON value. Fields count wherever they are
// nested, so one walk serves every shipper's schema.
type jsonWalk struct {
	*unwrapper
	// fields hold for all the entries within a value, as Loki names a stream once.
	fields   map[string]string
	messages []message
	entries  []jsonEntry
}

type jsonEntry struct {
	origin, stream, stamp string
	messages              []message
}

type message struct{ key, text string }

func isJSON(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\r\x1e,")
	rest := bytes.TrimLeft(line, "{[ \t\r")
	return len(rest) < len(line) && begins(rest, `"`)
}

// json hands on the lines in the JSON values that begin text, and returns what
// follows them.
func (u *unwrapper) json(c channel, depth int, text []byte) []byte {
	w := jsonWalk{unwrapper: u, fields: map[string]string{}}
	for rest := string(text); isJSON(text); text = text[len(text)-len(rest):] {
		var value gjson.Result
		gjson.ForEachLine(rest, func(first gjson.Result) bool { value = first; return false })
		before := len(w.entries)
		w.walk("", value, 0)
		w.endEntry()
		if !gjson.Valid(value.Raw) && !slices.ContainsFunc(w.entries[before:], jsonEntry.hasRecord) {
			w.entries = w.entries[:before] // it is cut short, perhaps by a record
			break
		}
		if u.visitValue != nil {
			u.stamp = cmp.Or(stampOf(w.fields), u.stamp)
			u.visitValue(channel{c.origin + originOf(w.fields), c.path}, value.Raw)
		}
		_, rest, _ = strings.Cut(rest, value.Raw)
		clear(w.fields)
	}
	if u.newestFirst && depth == 0 {
		slices.Reverse(w.entries)
	}
	for i, e := range w.entries {
		if i > 0 && depth == 0 {
			u.rows++
		}
		u.stamp = cmp.Or(e.stamp, u.stamp)
		for _, m := range e.messages {
			// Docker ends each whole line with a newline, where other writers of "log" end none.
			ended := m.key == "log" && strings.HasSuffix(m.text, "\n")
			u.terminated = u.terminated || ended
			whole := m.key != "log" || ended || !u.terminated && m.text != "g"
			u.part(channel{c.origin + e.origin, c.path + "json" + e.stream}, depth+1, []byte(m.text), whole)
		}
	}
	return text
}

func (e jsonEntry) hasRecord() bool {
	return slices.ContainsFunc(e.messages, func(m message) bool { return gcline.Index([]byte(m.text)) >= 0 })
}

// walk visits a value that stands under key.
func (w *jsonWalk) walk(key string, value gjson.Result, depth int) {
	switch {
	case depth > maxJSONDepth:
	case key == "message" && value.IsArray() && value.Get("0").Type == gjson.Number:
		// journald writes a message with control characters as an array of bytes.
		var text []byte
		for _, b := range value.ForEach {
			text = append(text, byte(b.Uint()))
		}
		w.messages = append(w.messages, message{key, string(text)})
	case value.Type == gjson.JSON:
		for name, member := range value.ForEach {
			if value.IsArray() && member.Type == gjson.JSON {
				w.element(member, depth+1)
			} else {
				w.walk(fieldName(name.Str), member, depth+1)
			}
		}
	case slices.Contains(originFields, key), slices.Contains(timeFields, key),
		key == "stream" && strings.HasPrefix(value.Str, "std"):
		w.fields[key] = value.String()
	case value.Type == gjson.String && w.isMessage(key, value.Str):
		w.messages = append(w.messages, message{key, value.Str})
	}
}

// element visits an object or array within an array. One that holds a message is
// an entry of its own, whose names do not pass to the next.
func (w *jsonWalk) element(value gjson.Result, depth int) {
	// CloudWatch Logs Insights gives an entry as an array of {"field": …, "value": …}.
	if field := value.Get("field"); field.Type == gjson.String && value.Get("value").Exists() && len(value.Map()) == 2 {
		if field.Str != "@log" { // the log group, and no message
			w.walk(fieldName(field.Str), value.Get("value"), depth)
		}
		return
	}
	outer, before := w.fields, len(w.messages)
	w.fields = maps.Clone(outer)
	if w.walk("", value, depth); len(w.messages) > before {
		w.endEntry()
	}
	w.fields = outer
}

// isMessage accepts the well-known keys, a passage, and any other key once it has held a record.
func (w *jsonWalk) isMessage(key, text string) bool {
	// go test -json gives each line of a test's output as "Output".
	if slices.Contains(messageFields, key) || key == "output" || w.messageKey != nil && *w.messageKey == key {
		return true
	}
	if w.passageWords != nil && strings.Contains(text, "\n") && w.passageWords.Index([]byte(text)) >= 0 {
		return true
	}
	if errors.Is(new(gctrace.Record).Parse([]byte(text)), gctrace.ErrNoRecord) {
		return false
	}
	w.messageKey = &key
	return true
}

func (w *jsonWalk) endEntry() {
	if len(w.messages) > 0 {
		w.entries = append(w.entries, jsonEntry{originOf(w.fields), w.fields["stream"], stampOf(w.fields), w.messages})
		w.messages = nil
	}
}
