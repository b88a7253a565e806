package child

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// clockTick is USER_HZ, which is 100 wherever Go runs.
const clockTick = 10 * time.Millisecond

// forkedFlag is the kernel's PF_FORKNOEXEC.
const forkedFlag = 0x40

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc gives nothing for a process that has ended.
func readProc(pid int, name string) []byte {
	data, _ := os.ReadFile(procPath(pid, name))
	return data
}

// numbered lists the entries of a directory that are process or thread ids.
func numbered(dir string) []int {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) (found []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// childLister gives a function that lists a process's children as of now.
func childLister() func(pid int) []int {
	if kernelListsChildren() {
		return func(pid int) (children []int) {
			for _, thread := range numbered(procPath(pid, "task")) {
				list := readProc(pid, "task/"+strconv.Itoa(thread)+"/children")
				children = append(children, numbers(strings.Fields(string(list)))...)
			}
			return children
		}
	}
	children := map[int][]int{}
	for _, pid := range numbered("/proc") {
		if s, ok := readStat(pid); ok {
			children[s.parent] = append(children[s.parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}

// A stat is what /proc/PID/stat says of a process.
type stat struct {
	parent int
	dead   bool
	// borrowed says that it has been forked, and has not yet called exec.
	borrowed bool
	// cpu is its own time, and reapedCPU that of the children it has waited for.
	cpu, reapedCPU time.Duration
}

// readStat fails for a process that is gone. proc(5) numbers its fields from 1, so the
// state, which is 0 here, is 3 there.
func readStat(pid int) (stat, bool) {
	data := readProc(pid, "stat")
	// The name, in brackets, may hold anything. Fields count from the state.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 18 {
		return stat{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	return stat{
		parent:    number(1),
		dead:      fields[0] == "Z" && number(17) <= 1, // other threads may outlive the first
		borrowed:  number(6)&forkedFlag != 0,
		cpu:       time.Duration(number(11)+number(12)) * clockTick,
		reapedCPU: time.Duration(number(13)+number(14)) * clockTick,
	}, true
}

// cpuBelow is the CPU time of a monitor's descendants, living and dead.
func cpuBelow(monitor int) (time.Duration, bool) {
	own, ok := readStat(monitor)
	total := own.reapedCPU
	for _, pid := range descend(monitor, nil, childLister()) {
		s, _ := readStat(pid)
		total += cmp.Or(exactCPU(pid), s.cpu) + s.reapedCPU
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

type memory struct {
	peak, resident, files units.Bytes
}

// readMemory gives zeros for a process that is gone, or is a zombie.
func readMemory(pid int) memory {
	status := readProc(pid, "status")
	size := func(key string) units.Bytes {
		kib, _ := procfile.Value(status, key+":")
		return units.Bytes(kib) * units.KiB
	}
	return memory{peak: size("VmHWM"), resident: size("VmRSS"), files: size("RssFile")}
}

// schedule is a thread's time on a processor, and in the queue for one.
type schedule struct {
	running, waiting time.Duration
}

func readSchedule(pid, thread int) (schedule, bool) {
	fields := strings.Fields(string(readProc(pid, "task/"+strconv.Itoa(thread)+"/schedstat")))
	if len(fields) < 2 {
		return schedule{}, false
	}
	running, _ := strconv.ParseInt(fields[0], 10, 64)
	waiting, _ := strconv.ParseInt(fields[1], 10, 64)
	return schedule{time.Duration(running), time.Duration(waiting)}, true
}

// lowerOwnPeak resets this process's peak RSS, at which a child's ru_maxrss starts.
// First it unmaps the pages of its code, which start-up touched all over; those
// that it still needs come back from the file. A failure only leaves the peak higher.
func lowerOwnPeak() {
	for line := range strings.Lines(string(readProc(os.Getpid(), "maps"))) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end); err == nil {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			break
		}
	}
	const resetPeak = "5"
	_ = os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0)
}
