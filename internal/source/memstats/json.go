package memstats

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// maxDepth is far above the nesting of any reply or log entry. Each level costs a pass over its text.
const maxDepth = 16

// readJSON takes each object that has the fields for a reading. Nothing else is kept,
// so the command line in /debug/vars never is.
func readJSON(l paste.Line) (*recording.Recording, error) {
	root := gjson.ParseBytes(l.Text)
	w := jsonWalk{end: len(strings.TrimRight(string(l.Text), " \t\r\n"))}
	// A program's own variables may have the names of fields.
	if own := root.Get("memstats"); own.IsObject() && own.Get("NumGC").Exists() {
		w.walk("", own, 0)
		return w.recording(l.Time(), recording.Expvar)
	}
	w.walk("", root, 0)
	return w.recording(l.Time(), recording.Printed)
}

type jsonWalk struct {
	readings
	// end is where the text ends. A number there may be cut short.
	end int
}

func (w *jsonWalk) walk(key string, value gjson.Result, depth int) {
	if depth > maxDepth {
		return
	}
	own := readings{}
	for name, member := range value.ForEach {
		switch {
		case own.addMember(key, name.Str, member, member.Index+len(member.Raw) >= w.end):
		case member.Type == gjson.JSON:
			w.walk(name.Str, member, depth+1)
		// An entry's message is read as a line of the log, but this is not.
		case member.Type == gjson.String && namesStats(name.Str):
			own.scan([]byte(member.Str))
		}
	}
	for _, s := range own.all {
		if s.isEvidence() && len(w.all) <= maxReadings {
			w.all = append(w.all, s)
		}
	}
}

func namesStats(key string) bool {
	key = strings.ToLower(key)
	return strings.Contains(key, "mem") || strings.Contains(key, "stats")
}

// addMember reports whether the member is a field. Within "heap", "sys" is HeapSys.
func (r *readings) addMember(parent, key string, value gjson.Result, last bool) bool {
	key = key[strings.LastIndexByte(key, '.')+1:]
	name, ok := wholeName(parent + "_" + key)
	if !ok {
		if name, ok = wholeName(key); !ok {
			return false
		}
	}
	switch n, _, isNumber := readNumber([]byte(strings.Trim(value.Raw, `"`))); {
	case name.field.isRing():
		if r.add(pair{spelling: name}); r.ring != nil {
			r.readRing([]byte(strings.Trim(value.Raw, `"`)))
		}
	case isNumber && !last:
		r.add(pair{spelling: name, number: n})
	}
	return true
}

func wholeName(key string) (spelling, bool) {
	name, end := nameAt([]byte(key), 0)
	return name, end > 0 && end == len(key)
}
