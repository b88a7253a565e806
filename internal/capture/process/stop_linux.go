package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/gctriage/gctriage/internal/sys/proc"
	"github.com/gctriage/gctriage/internal/sys/procfile"

	"golang.org/x/sys/unix"
)

// WhileStopped stops every thread of the process, calls work, and lets them go on. work
// should return by the deadline that it is given. The result is how long the process stood still.
//
// The threads are seized and not sent SIGSTOP, so if gctriage dies the kernel resumes them.
func (p *Process) WhileStopped(longest time.Duration, work func([]Thread, time.Time) error,
) (stopped time.Duration, err error) {
	if p.PID == os.Getpid() {
		return 0, errors.New("gctriage cannot stop itself; give the service's PID")
	}
	// Ctrl-Z would leave the process stopped for as long as we are.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, unix.SIGTSTP)
	defer signal.Stop(ignored)

	onDisposableThread(func() {
		t := tracer{process: p, signals: map[int]unix.Signal{}}
		start := time.Now()
		defer func() {
			t.release()
			stopped = time.Since(start)
		}()
		var threads []Thread
		if threads, err = t.stopAll(start.Add(longest)); err == nil {
			err = work(threads, start.Add(longest))
		}
	})
	return stopped, err
}

// onDisposableThread runs f on one thread, as ptrace demands, and then ends that
// thread. The kernel then releases whatever it still traces.
func onDisposableThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() { // Go never ends its main thread
			defer runtime.UnlockOSThread()
			onDisposableThread(f)
			return
		}
		f()
	}()
	<-done
}

type tracer struct {
	process *Process
	// signals has each seized thread, and the signal that it was about to receive, if any.
	signals map[int]unix.Signal
}

// stopAll looks again until it finds no new thread, since a running one may start another.
func (t *tracer) stopAll(deadline time.Time) (threads []Thread, err error) {
	for {
		seized, err := t.seizeNew()
		if err != nil {
			return nil, err
		}
		if len(seized) == 0 && len(threads) == 0 {
			return nil, ErrEnded
		} else if len(seized) == 0 {
			return threads, nil
		}
		for _, id := range seized {
			thread, err := t.await(id, deadline)
			if err == nil {
				threads = append(threads, thread)
			} else if !errors.Is(err, ErrEnded) {
				return nil, err
			}
		}
	}
}

func (t *tracer) seizeNew() (seized []int, err error) {
	tasks, err := fs.ReadDir(t.process.dir.FS(), "task")
	if err != nil {
		return nil, t.process.explain(err)
	}
	for _, task := range tasks {
		id, _ := strconv.Atoi(task.Name())
		if _, known := t.signals[id]; known {
			continue
		}
		if err := unix.PtraceSeize(id); err != nil {
			if t.ending(id) {
				continue
			}
			if other, _ := procfile.Value(proc.Read(id, "status"), "TracerPid:"); other != 0 && len(t.signals) == 0 {
				return nil, fmt.Errorf("process %d is already traced by process %d; end that debugger first",
					t.process.PID, other)
			}
			return nil, t.process.explain(err)
		}
		t.signals[id], seized = 0, append(seized, id)
		_ = unix.PtraceInterrupt(id) // fails only for a thread that has ended, which await sees
	}
	return seized, nil
}

// ending reports whether a thread is gone or a zombie, which ptrace refuses as if it were forbidden.
func (t *tracer) ending(id int) bool {
	status, err := t.process.dir.ReadFile("task/" + strconv.Itoa(id) + "/status")
	return err != nil || strings.Contains(string(status), "State:\tZ") || strings.Contains(string(status), "State:\tX")
}

// waitInfo is the part of siginfo_t that waitid fills, on 64-bit Linux.
type waitInfo struct {
	_, _, code, _ int32
	pid, _        int32
	status        int32
	_             [100]byte
}

// await waits for a seized thread to stop, and reads its registers.
func (t *tracer) await(id int, deadline time.Time) (Thread, error) {
	const trapped = 4 // CLD_TRAPPED
	var info waitInfo
	for info.pid == 0 {
		// WNOWAIT leaves a signal with its thread, which then gets it even if gctriage is killed.
		const options = unix.WSTOPPED | unix.WEXITED | unix.WALL | unix.WNOWAIT | unix.WNOHANG
		err := unix.Waitid(unix.P_PID, id, (*unix.Siginfo)(unsafe.Pointer(&info)), options, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return Thread{}, ErrEnded
		case err != nil:
			return Thread{}, t.process.explain(err)
		case info.pid != 0:
		case time.Now().After(deadline):
			return Thread{}, fmt.Errorf("thread %d did not stop in time, "+
				"perhaps because of a slow disk or a CPU limit: %w",
				id, os.ErrDeadlineExceeded)
		default:
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil) // waking early is harmless
		}
	}
	if info.code != trapped {
		return Thread{}, ErrEnded
	}
	// A stop of our own making has an event in the upper bits; a signal has none.
	if info.status>>8 == 0 {
		t.signals[id] = unix.Signal(info.status)
	}
	return registers(id)
}

func registers(id int) (Thread, error) {
	const generalSet = 1 // NT_PRSTATUS
	raw := make([]byte, 512)
	vector := unix.Iovec{Base: &raw[0]}
	vector.SetLen(len(raw))
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(id), generalSet,
		uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return Thread{}, ErrEnded
	}
	thread, ok := NewThread(runtime.GOARCH, raw[:vector.Len])
	if !ok {
		return Thread{}, errors.New("only processes on amd64 and arm64 can be read")
	}
	return thread, nil
}

// release lets each thread go on, with the signal that it was about to receive.
func (t *tracer) release() {
	for id := range t.signals {
		// After a failure some were never awaited. One that has still not stopped is left to the kernel.
		if _, err := t.await(id, time.Time{}); err == nil {
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(id), 0, uintptr(t.signals[id]), 0, 0)
		}
	}
}
