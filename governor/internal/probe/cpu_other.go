//go:build !unix && !windows

package probe

import "time"

// CPU is unknown on this system.
func CPU() (time.Duration, bool) { return 0, false }
