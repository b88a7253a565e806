package memstats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A reply is about 6 KiB, plus whatever the program publishes.
const (
	maxVarsSize = 64 * units.MiB
	maxReplies  = 100_000
)

var (
	// Variables come in order of name, so memstats may lie beyond the head.
	// But expvar's layout is its own: unindented keys under a lone brace.
	expvarLayout = regexp.MustCompile(`^\{\r?\n"[^\n]*": `)
	varsKey      = regexp.MustCompile(`"memstats"\s*:\s*\{|"cmdline"\s*:\s*\[`)
	bareStats    = regexp.MustCompile(`^\{\s*"Alloc"\s*:\s*\d+\s*,\s*"TotalAlloc"`)
)

func sniffVars(head []byte) bool {
	if !bytes.HasPrefix(head, []byte("{")) {
		return false
	}
	// In a log of JSON lines, only the first could make the file a reply.
	if first, _, _ := bytes.Cut(head, []byte("\n")); json.Valid(first) {
		return bytes.Contains(first, []byte(`"memstats"`)) && varsKey.Match(first) || bareStats.Match(first)
	}
	return expvarLayout.Match(head) || varsKey.Match(head) || bareStats.Match(head)
}

// reply is /debug/vars, or MemStats on its own.
type reply struct {
	Memstats *stats `json:"memstats"`
	stats
}

// readVars reads replies until the file ends or one is damaged, and keeps those before
// it.
func readVars(r io.Reader) (*recording.Recording, error) {
	var reading recording.Recording
	limited := &io.LimitedReader{R: r}
	decoder := json.NewDecoder(limited)
	for {
		limited.N = int64(maxVarsSize)
		s, err := nextReply(decoder)
		switch {
		case err == nil && len(reading.Scrapes) == maxReplies:
			return nil, fmt.Errorf("more than %s replies of /debug/vars, which is the limit; split the file", units.Count(maxReplies))
		case err == nil:
			reading.Scrapes = append(reading.Scrapes, s.scrape(recording.Expvar))
			continue
		case limited.N == 0:
			return nil, fmt.Errorf("a reply of /debug/vars is over %v, which is the limit; keep only its memstats", maxVarsSize)
		case len(reading.Scrapes) == 0:
			return nil, explain(err)
		case !errors.Is(err, io.EOF):
			reading.Notes = append(reading.Notes, fmt.Sprintf("Reply %d of /debug/vars is damaged, so reading stopped there.", len(reading.Scrapes)+1))
		}
		return &reading, nil
	}
}

var errNoStats = errors.New(`the JSON has no "memstats" with NumGC and TotalAlloc; give the whole reply of a Go program's /debug/vars`)

// nextReply takes MemStats from the key "memstats", or else from the object itself.
func nextReply(decoder *json.Decoder) (*stats, error) {
	var v reply
	err := decoder.Decode(&v)
	// A program's own variable may share a name with a field, in another type.
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) && v.Memstats != nil && !bytes.HasPrefix([]byte(mismatch.Field), []byte("memstats")) {
		err = nil
	}
	switch {
	case err != nil:
		return nil, err
	case v.Memstats != nil && v.Memstats.usable():
		return v.Memstats, nil
	case v.usable():
		return &v.stats, nil
	}
	return nil, errNoStats
}

// explain never quotes the input, which holds the command line.
func explain(err error) error {
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the reply of /debug/vars is cut short; fetch it again")
	case errors.As(err, &syntax):
		return fmt.Errorf("the reply of /debug/vars is not valid JSON at byte %d; fetch it again, or use /debug/pprof/heap?debug=1", syntax.Offset)
	case errors.As(err, &mismatch):
		return fmt.Errorf("the value at byte %d is not what runtime.MemStats holds there; give the reply of /debug/vars unchanged", mismatch.Offset)
	}
	return err
}
