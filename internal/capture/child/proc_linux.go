package child

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gctriage/gctriage/internal/sys/proc"
)

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// childLister gives a function that lists a process's children as of now.
func childLister() func(pid int) []int {
	if kernelListsChildren() {
		return func(pid int) (children []int) {
			for _, thread := range proc.Threads(pid) {
				list := proc.Read(pid, "task/"+strconv.Itoa(thread)+"/children")
				children = append(children, proc.IDs(strings.Fields(string(list)))...)
			}
			return children
		}
	}
	children := map[int][]int{}
	for _, pid := range proc.All() {
		if s, ok := proc.ReadStat(pid); ok {
			children[s.Parent] = append(children[s.Parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}

// cpuBelow is the CPU time of a monitor's descendants, living and dead.
func cpuBelow(monitor int) (time.Duration, bool) {
	own, ok := proc.ReadStat(monitor)
	total := own.ReapedCPU
	for _, pid := range descend(monitor, nil, childLister()) {
		s, _ := proc.ReadStat(pid)
		total += cmp.Or(exactCPU(pid), s.CPU) + s.ReapedCPU
	}
	return total, ok
}

// exactCPU reads a process's CPU clock, which is finer than /proc's ticks. The
// clock's id is formed as clock_getcpuclockid(3) forms it. It is 0 if unknown.
func exactCPU(pid int) time.Duration {
	var now unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|2), &now) != nil {
		return 0
	}
	return time.Duration(now.Nano())
}

// lowerOwnPeak resets this process's peak RSS, at which a child's ru_maxrss starts.
// First it unmaps the pages of its code, which start-up touched all over; those
// that it still needs come back from the file. A failure only leaves the peak higher.
func lowerOwnPeak() {
	for line := range strings.Lines(string(proc.Read(os.Getpid(), "maps"))) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end); err == nil {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			break
		}
	}
	const resetPeak = "5"
	_ = os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0)
}
