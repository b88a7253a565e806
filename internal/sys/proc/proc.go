// Package proc reads what Linux's /proc says of a process. Anyone may read these
// files, except where a field says otherwise. On other systems it finds no process.
package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// clockTick is USER_HZ, which is 100 wherever Go runs.
const clockTick = 10 * time.Millisecond

// The kernel's PF_FORKNOEXEC and PF_KTHREAD.
const forkedFlag, kernelFlag = 0x40, 0x200000

// Path is that of a process's file.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Read gives nothing for a process that has ended.
func Read(pid int, name string) []byte {
	data, _ := os.ReadFile(Path(pid, name))
	return data
}

// Executable is the path of a process's program, as that process sees it. It is
// empty without the right to trace the process.
func Executable(pid int) string {
	path, _ := os.Readlink(Path(pid, "exe"))
	return strings.TrimSuffix(path, " (deleted)")
}

// All lists the processes.
func All() []int { return numbered("/proc") }

// Threads lists a process's threads.
func Threads(pid int) []int { return numbered(Path(pid, "task")) }

func numbered(dir string) []int {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(0)
	return IDs(names)
}

// IDs picks the words that are process or thread ids.
func IDs(words []string) (found []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

// A Stat is what /proc/PID/stat says of a process.
type Stat struct {
	// Name is the program's, cut to 15 bytes.
	Name   string
	Parent int
	Dead   bool
	Kernel bool
	// Borrowed says that it has been forked, and has not yet called exec.
	Borrowed bool
	// CPU is its own time, and ReapedCPU that of the children it has waited for.
	CPU, ReapedCPU time.Duration
	// Started counts from the system's boot. It tells a process from a later one with its id.
	Started time.Duration
	// Stack is the address of its first stack, which moves at an exec. WaitStatus is as
	// wait(2) will give it, once it is dead. Both are 0 without the right to trace it.
	Stack      uint64
	WaitStatus int
}

// ReadStat fails for a process that is gone.
func ReadStat(pid int) (Stat, bool) { return parseStat(Read(pid, "stat")) }

func parseStat(data []byte) (Stat, bool) {
	// The name, in brackets, may hold anything.
	open, end := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	fields := strings.Fields(string(data[end+1:]))
	if open < 0 || end < open || len(fields) < 20 {
		return Stat{}, false
	}
	// This is by the numbers of proc(5), where the state is 3.
	field := func(n int) (value uint64) {
		if n-3 < len(fields) {
			value, _ = strconv.ParseUint(fields[n-3], 10, 64)
		}
		return value
	}
	return Stat{
		Name:       string(data[open+1 : end]),
		Parent:     int(field(4)),
		Dead:       (fields[0] == "Z" || fields[0] == "X") && field(20) <= 1, // other threads may outlive the first
		Kernel:     field(9)&kernelFlag != 0,
		Borrowed:   field(9)&forkedFlag != 0,
		CPU:        time.Duration(field(14)+field(15)) * clockTick,
		ReapedCPU:  time.Duration(field(16)+field(17)) * clockTick,
		Started:    time.Duration(field(22)) * clockTick,
		Stack:      field(28),
		WaitStatus: int(field(52)),
	}, true
}

// Boot is when the system began, in whole seconds.
func Boot() (time.Time, bool) {
	data, _ := os.ReadFile("/proc/stat")
	seconds, ok := procfile.Value(data, "btime")
	return time.Unix(seconds, 0).UTC(), ok
}

// Owner is the process that a thread belongs to; 0 for one that is gone.
func Owner(thread int) int {
	pid, _ := procfile.Value(Read(thread, "status"), "Tgid:")
	return int(pid)
}

// Memory is a process's resident set: at its largest, now, and the part that is mapped files.
type Memory struct {
	Peak, Resident, Files units.Bytes
}

// ReadMemory gives zeros for a process that is gone, or is a zombie.
func ReadMemory(pid int) Memory {
	status := Read(pid, "status")
	size := func(key string) units.Bytes {
		kib, _ := procfile.Value(status, key+":")
		return units.Bytes(kib) * units.KiB
	}
	return Memory{Peak: size("VmHWM"), Resident: size("VmRSS"), Files: size("RssFile")}
}

// A Schedule is time on a processor, and in the queue for one.
type Schedule struct {
	Running, Waiting time.Duration
}

// Plus is the sum of two schedules.
func (s Schedule) Plus(other Schedule) Schedule {
	return Schedule{s.Running + other.Running, s.Waiting + other.Waiting}
}

// Schedules has each living thread's times, by its id. It is empty where the
// kernel does not keep them.
type Schedules map[int]Schedule

// ReadSchedules reads those of a process.
func ReadSchedules(pid int) Schedules {
	all := Schedules{}
	for _, thread := range Threads(pid) {
		text := Read(pid, "task/"+strconv.Itoa(thread)+"/schedstat")
		running, _ := procfile.Number(procfile.Word(text, 0))
		if waiting, ok := procfile.Number(procfile.Word(text, 1)); ok {
			all[thread] = Schedule{time.Duration(running), time.Duration(waiting)}
		}
	}
	return all
}

// Except adds up the threads that are not among the others, which may be nil.
func (s Schedules) Except(others Schedules) (sum Schedule) {
	for thread, times := range s {
		if _, among := others[thread]; !among {
			sum = sum.Plus(times)
		}
	}
	return sum
}
