package recording

import "time"

// A CPUProfile is a CPU profile's time by kind of memory management.
type CPUProfile struct {
	Total time.Duration
}

// A HeapProfile is a heap or allocation profile.
type HeapProfile struct {
	Taken time.Time
}
