package inspect

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// A handle is a pidfd, or -1 before Linux 5.3 and where a sandbox refuses one.
type handle int

func openHandle(pid int) handle {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1
	}
	return handle(fd)
}

func (h handle) close() {
	if h >= 0 {
		unix.Close(int(h))
	}
}

// await returns when the process ends, or sooner. Without a pidfd it only sleeps.
func (h handle) await(longest time.Duration) { h.poll(unix.POLLIN, longest) }

// status is the process's wait status. Linux keeps it from 6.15, once the parent has taken it.
func (h handle) status(patience time.Duration) *int {
	if h < 0 {
		return nil
	}
	h.poll(unix.POLLHUP, patience)
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(int(h), &info) != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return nil
	}
	return new(int(info.Exit_code))
}

func (h handle) poll(event int16, longest time.Duration) {
	_, err := unix.Poll([]unix.PollFd{{Fd: int32(h), Events: event}}, int(longest.Milliseconds()))
	if err != nil && !errors.Is(err, unix.EINTR) {
		time.Sleep(longest)
	}
}
