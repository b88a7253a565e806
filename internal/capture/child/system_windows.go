package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/gctriage/gctriage/internal/base/units"
)

// Windows can only kill. Ctrl-C reaches the command through the console.
const hasSignals = false

var passedSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM}

// A family is a job object that holds this process and its descendants. The
// system kills them all when this process ends.
type family struct{ job windows.Handle }

// adopt puts this process into a job, which its descendants then inherit.
func adopt() (*family, error) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	job, err := windows.CreateJobObject(nil, nil)
	if err == nil {
		_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
			uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	}
	if err == nil {
		err = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep track of child processes: %w", err)
	}
	return &family{job}, nil
}

func (f *family) remember() {}

// members lists the living, without those in skip.
func (f *family) members(skip []int) (living []int) {
	list := new(struct {
		assigned, listed uint32
		pids             [1024]uintptr
	})
	// A list that is too long is cut, and the rest die with the job.
	_ = windows.QueryInformationJobObject(f.job, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	for _, pid := range list.pids[:list.listed] {
		if int(pid) != os.Getpid() && !slices.Contains(skip, int(pid)) {
			living = append(living, int(pid))
		}
	}
	return living
}

func (f *family) signal(members []int, sig syscall.Signal, grouped bool) {
	if grouped {
		return
	}
	for _, pid := range members {
		if p, err := os.FindProcess(pid); err == nil {
			_ = p.Kill() // it may have ended
			_ = p.Release()
		}
	}
}

func (f *family) killAll() { f.signal(f.members(nil), syscall.SIGKILL, false) }

// totals gives the CPU time of the command itself. Its peak RSS is unknown.
func (f *family) totals(state *os.ProcessState) (time.Duration, *units.Bytes) {
	return state.UserTime() + state.SystemTime(), nil
}

func startMonitor(monitor *exec.Cmd, foreground bool) error {
	if !foreground {
		monitor.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	}
	return monitor.Start()
}

// watchParent gives a test for whether the parent has ended.
func watchParent(pid int) (gone func() bool) {
	parent, openErr := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	return func() bool {
		event, err := windows.WaitForSingleObject(parent, 0)
		return openErr != nil || (err == nil && event == windows.WAIT_OBJECT_0)
	}
}

func commandAttributes() *syscall.SysProcAttr { return nil }

func exitOf(state *os.ProcessState) Exit { return Exit{Code: state.ExitCode()} }

func imitate(syscall.Signal) (status int) { return 1 }

func replaceProcess(string, []string, []string) error { return errors.ErrUnsupported }
