//go:build unix

package probe

import (
	"syscall"
	"time"
)

// CPU returns the user and system time that the process has used.
func CPU() (time.Duration, bool) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0, false
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), true
}
