package paste

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// maxJSON is above kubectl's list of some ten thousand pods.
const maxJSON = 256 * units.MiB

// JSON is the Kind that gathers a JSON value, from one line or many, and gives it to the
// first of some kinds that makes something of it.
func JSON(of ...Kind) Kind {
	of = slices.DeleteFunc(slices.Clone(of), func(k Kind) bool { return k.ReadJSON == nil })
	var all Kind
	var own []*Searcher
	for _, kind := range of {
		all.Words, own = append(all.Words, kind.Words...), append(own, NewSearcher(kind))
	}
	words := NewSearcher(all)
	all.Begin = func(line []byte) int { return beginJSON(line, words) }
	all.ReadJSON = func(l Line) (*recording.Recording, error) {
		for i, kind := range of {
			if own[i].Index(l.Text) < 0 {
				continue
			}
			if rec, err := kind.ReadJSON(l); rec != nil || err != nil {
				return rec, err
			}
		}
		return nil, nil
	}
	all.New = func() Parser {
		j := &jsonValue{}
		j.Gathered = Gathered{What: "JSON", Limit: maxJSON, Belongs: j.belongs}
		j.Read = func(io.Reader, time.Time) (*recording.Recording, error) {
			return all.ReadJSON(Line{Text: j.text.Bytes(), Prefix: j.prefix, Stamp: j.stamp})
		}
		return j
	}
	return all
}

var (
	lastBracket = regexp.MustCompile(`(?:^|\s)(\[?\{|\[)$`)
	firstKey    = regexp.MustCompile(`(\[?\{\s*)?"\w+"\s*:`)
)

func beginJSON(line []byte, words *Searcher) int {
	key := bytes.IndexByte(line, '"')
	if key >= 0 && words.Index(line) >= 0 {
		if m := firstKey.FindIndex(line); m != nil {
			return m[0]
		}
	}
	if last := line[len(line)-1]; key < 0 && (last == '{' || last == '[') {
		if m := lastBracket.FindSubmatchIndex(line); m != nil {
			return m[2]
		}
	}
	return -1
}

// A jsonValue is lines up to the bracket that closes the first.
type jsonValue struct {
	Gathered
	prefix []byte
	stamp  string
	depth  int
}

func (j *jsonValue) Take(l Line) bool {
	if j.text.Len() == 0 {
		j.prefix, j.stamp = bytes.Clone(l.Prefix), l.Stamp
		if bytes.TrimSpace(l.Text)[0] == '"' {
			j.text.WriteByte('{')
			j.depth = 1
		}
	} else if j.depth <= 0 {
		return false
	}
	return j.Gathered.Take(l)
}

// jsonLine tells a line of JSON from a log's, which may begin with a bracket or a number too.
var jsonLine = regexp.MustCompile(`^(["}\]]|[{\[]\s*($|["{}\[\]])|(-?[\d.eE+-]+,?\s*|true,?|false,?|null,?)+\]?,?$)`)

func (j *jsonValue) belongs(line []byte) bool {
	if line = bytes.TrimSpace(line); line[0] != '"' && !jsonLine.Match(line) {
		return false
	}
	for i, quoted := 0, false; i < len(line); i++ {
		switch b := line[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{' || b == '[':
			j.depth++
		case b == '}' || b == ']':
			j.depth--
		}
	}
	return true
}
