package sites

import (
	"encoding/json"
	"fmt"
	"path"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// A Site is a line of the user's own code, with the memory charged to it.
type Site struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Callee is the library function through which the line allocates most; empty
	// where it mostly allocates by itself.
	Callee  string      `json:"callee,omitempty"`
	Bytes   units.Bytes `json:"bytes"`
	Objects int64       `json:"objects"`
	// Share is of the measure by which its list is sorted.
	Share             float64  `json:"share"`
	BytesPerRequest   *float64 `json:"bytes_per_request,omitempty"`
	ObjectsPerRequest *float64 `json:"objects_per_request,omitempty"`
	// BytesPerSecond is how fast a site has grown.
	BytesPerSecond *float64 `json:"bytes_per_second,omitempty"`
	// Library says that the line is not the user's: none of theirs was on the stack.
	Library     bool   `json:"library,omitempty"`
	Source      string `json:"source,omitempty"`      // the line's text, under --src
	Explanation string `json:"explanation,omitempty"` // why it allocates, under --src
	// A listing of pprof gives only one of Objects and Bytes.
	Uncounted, Unsized bool `json:"-"`
}

// MarshalJSON writes an amount that is unknown as null.
func (s Site) MarshalJSON() ([]byte, error) {
	type plain Site
	switch {
	case s.Uncounted:
		return json.Marshal(struct {
			plain
			Objects *int64 `json:"objects"`
		}{plain: plain(s)})
	case s.Unsized:
		return json.Marshal(struct {
			plain
			Bytes *units.Bytes `json:"bytes"`
		}{plain: plain(s)})
	}
	return json.Marshal(plain(s))
}

// Amounts are its bytes and its objects, for a table.
func (s *Site) Amounts() (size, objects string) {
	switch {
	case s.Uncounted:
		return s.Bytes.String(), "unknown"
	case s.Unsized:
		return "unknown", units.Count(s.Objects)
	}
	return s.Bytes.String(), units.Count(s.Objects)
}

// Place is the site's file and line, as far as they are known: "store.go:88".
func (s *Site) Place() string {
	switch {
	case s.File == "":
		return ""
	case s.Line == 0:
		return path.Base(s.File)
	}
	return fmt.Sprintf("%s:%d", path.Base(s.File), s.Line)
}

// Name is its function and place, as far as they are known: "store.Add at store.go:88".
func (s *Site) Name() string {
	if s.Function == "" || s.File == "" {
		return blame.ShortName(s.Function) + s.Place()
	}
	return blame.ShortName(s.Function) + " at " + s.Place()
}
