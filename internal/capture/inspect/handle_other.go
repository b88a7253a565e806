//go:build !linux

package inspect

import "time"

// A handle does nothing here, where Open finds no process.
type handle struct{}

func openHandle(int) handle              { return handle{} }
func (handle) close()                    {}
func (handle) await(time.Duration)       {}
func (handle) status(time.Duration) *int { return nil }
