//go:build !linux

package probe

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

type process struct{}

func openProcess() process          { return process{} }
func (process) close()              {}
func (process) pinned() units.Bytes { return 0 }

// RSS is known only on Linux.
func RSS() (units.Bytes, bool) { return 0, false }

// Started is known only on Linux.
func Started() (time.Time, bool) { return time.Time{}, false }
