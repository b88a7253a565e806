package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// A Process is another running program.
type Process struct {
	PID int
	// Name is the executable's, without its directory.
	Name string
	// Exe is the file that runs, even if it has been replaced or lies in another container.
	Exe *os.File
	// Entry is where the executable began to run.
	Entry uint64
	// dir stays with this process, should its number be used again.
	dir *os.Root
}

// Open finds a process. It does not disturb it.
func Open(pid int) (*Process, error) {
	path := "/proc/" + strconv.Itoa(pid)
	dir, err := os.OpenRoot(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no process %d; give its number as ps shows it here, "+
			"which differs inside and outside a container", pid)
	}
	p := &Process{PID: pid, dir: dir}
	if err != nil {
		return nil, p.explain(err)
	}
	auxv, err := dir.ReadFile("auxv")
	if err == nil {
		p.Exe, err = os.Open(path + "/exe")
	}
	if err != nil {
		defer dir.Close()
		if err = p.explain(err); errors.Is(err, ErrEnded) {
			err = fmt.Errorf("process %d runs no program: it has ended, or is part of the kernel", pid)
		}
		return nil, err
	}
	link, _ := os.Readlink(path + "/exe") // only a name is lost
	p.Name, p.Entry = filepath.Base(strings.TrimSuffix(link, " (deleted)")), EntryPoint(auxv)
	if group := p.status("Tgid:"); group > 0 {
		p.PID = int(group) // top and htop also show the numbers of threads
	}
	return p, nil
}

// Close releases the files that p holds open.
func (p *Process) Close() {
	p.Exe.Close()
	p.dir.Close()
}

// status reads a number of the process's status file, or gives 0.
func (p *Process) status(key string) int64 {
	text, _ := p.dir.ReadFile("status")
	n, _ := procfile.Value(text, key)
	return n
}

// RSS is the memory that the process has now, or nil once it has ended.
func (p *Process) RSS() *units.Bytes {
	if kib := p.status("VmRSS:"); kib > 0 {
		return new(units.Bytes(kib << 10))
	}
	return nil
}

// mostRanges is IOV_MAX, and mostBytes is below the 2 GiB that one call moves.
const mostRanges, mostBytes = 1024, 1 << 30

// Read fills the ranges from the process's memory, many in each system call.
func (p *Process) Read(ranges ...Range) error {
	var local []unix.Iovec
	var remote []unix.RemoteIovec
	wanted := 0
	flush := func() error {
		if wanted == 0 {
			return nil
		}
		n, err := unix.ProcessVMReadv(p.PID, local, remote, 0)
		if err != nil && !errors.Is(err, unix.EFAULT) {
			return p.explain(err)
		}
		n = max(n, 0)
		for _, r := range remote {
			if n < r.Len {
				return fmt.Errorf("%w at %#x", ErrUnmapped, r.Base+uintptr(n))
			}
			n -= r.Len
		}
		local, remote, wanted = local[:0], remote[:0], 0
		return nil
	}
	for _, r := range ranges {
		for len(r.Data) > 0 {
			n := min(len(r.Data), mostBytes-wanted)
			vector := unix.Iovec{Base: &r.Data[0]}
			vector.SetLen(n)
			local, remote = append(local, vector), append(remote, unix.RemoteIovec{Base: uintptr(r.Addr), Len: n})
			r.Addr, r.Data, wanted = r.Addr+uint64(n), r.Data[n:], wanted+n
			if len(local) == mostRanges || wanted == mostBytes {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}

// explain turns the kernel's answer into the cause and the next step.
func (p *Process) explain(err error) error {
	switch {
	case errors.Is(err, unix.ESRCH), errors.Is(err, fs.ErrNotExist):
		return ErrEnded
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w to read the memory of process %d; %s", ErrPermission, p.PID, howToBeAllowed())
	}
	return fmt.Errorf("reading process %d: %w", p.PID, err)
}

func howToBeAllowed() string {
	const container = "add the capability SYS_PTRACE (docker run --cap-add SYS_PTRACE, or kubectl debug --profile=general)"
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama
	switch {
	case strings.TrimSpace(string(scope)) == "3":
		return "kernel.yama.ptrace_scope is 3, which forbids it to everyone until the machine restarts"
	case os.Geteuid() == 0:
		return container
	}
	return "run gctriage with sudo or, in a container, as root and " + container
}
