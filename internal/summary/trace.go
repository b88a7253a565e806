package summary

import "github.com/gctriage/gctriage/internal/recording"

// Tracing is what only an execution trace shows.
type Tracing struct {
	MMU []MMU
	// Assisted are the goroutines that paid for assists, most first.
	Assisted []Assisted
}

// An MMU is the least share of the processors that the program had in any
// window of one length.
type MMU struct {
	WindowSeconds float64 `json:"window_seconds"`
	STW           float64 `json:"stw"` // counting pauses alone
	All           float64 `json:"all"` // with background workers and assists
}

// Assisted is the assist time of the goroutines that began in one function.
type Assisted struct {
	Function   string  `json:"function"`
	Goroutines int     `json:"goroutines"`
	Seconds    float64 `json:"seconds"`
}

func (s *Summary) addTrace(*recording.Recording, Options) {}
