package summary

import "github.com/gctriage/gctriage/internal/recording"

// sourceKeys describes the keys that only counters, traces and profiles fill.
var sourceKeys []Info

func (s *Summary) addCounters(*recording.Recording, Options) {}
