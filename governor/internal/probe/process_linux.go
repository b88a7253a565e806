package probe

import (
	"bytes"
	"os"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// userHz is the unit of times in /proc, on every architecture that Go runs on.
const userHz = 100

type process struct {
	status *procfile.File // nil without /proc
}

func openProcess() process {
	status, _ := procfile.Open("/proc/self/status")
	return process{status}
}

func (p process) close() { p.status.Close() }

// pinned returns the resident memory that is not backed by a file, and so
// cannot be dropped, or 0 if that is unknown.
func (p process) pinned() units.Bytes {
	if p.status == nil {
		return 0
	}
	text, err := p.status.Read()
	if err != nil {
		return 0
	}
	anonymous, _ := procfile.Value(text, "RssAnon:")
	shared, _ := procfile.Value(text, "RssShmem:")
	return units.Bytes(anonymous+shared) * units.KiB
}

// RSS returns the process's resident memory.
func RSS() (units.Bytes, bool) {
	text, _ := os.ReadFile("/proc/self/status") // empty on failure
	n, ok := procfile.Value(text, "VmRSS:")
	return units.Bytes(n) * units.KiB, ok
}

// Started returns when the process began.
func Started() (time.Time, bool) { return started() }

var started = sync.OnceValues(func() (time.Time, bool) {
	system, _ := os.ReadFile("/proc/stat") // empty on failure, as is own
	own, _ := os.ReadFile("/proc/self/stat")
	boot, knowBoot := procfile.Value(system, "btime")
	// The start time is the 20th field after the name, which may hold anything.
	ticks, knowTicks := procfile.Number(procfile.Word(own[bytes.LastIndexByte(own, ')')+1:], 19))
	return time.Unix(boot, 0).Add(time.Duration(ticks) * (time.Second / userHz)), knowBoot && knowTicks
})
