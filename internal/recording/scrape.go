package recording

import "time"

// A Scrape is one reading of a process's counters.
type Scrape struct {
	Taken time.Time
}
