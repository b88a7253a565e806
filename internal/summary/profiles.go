package summary

import (
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/units"
)

// Profiles is what only heap profiles show. A nil list is unknown.
type Profiles struct {
	Sites   []Site // by bytes allocated
	Holders []Site // by live objects
	Grown   []Site // by growth in live bytes
}

// A Site is a line of the user's own code, with the memory charged to it.
type Site struct {
	Function string      `json:"function"`
	File     string      `json:"file"`
	Line     int         `json:"line"`
	Callee   string      `json:"callee,omitempty"`
	Bytes    units.Bytes `json:"bytes"`
	Objects  int64       `json:"objects"`
	// Share is of the measure by which its list is sorted.
	Share           float64  `json:"share"`
	BytesPerRequest *float64 `json:"bytes_per_request,omitempty"`
	Source          string   `json:"source,omitempty"`      // the line's text, under --src
	Explanation     string   `json:"explanation,omitempty"` // why it allocates, under --src
}

func (s *Summary) addProfiles(*recording.Recording, Options) {}
