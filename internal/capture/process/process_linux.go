package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/sys/proc"

	"golang.org/x/sys/unix"

	"github.com/gctriage/gctriage/internal/base/units"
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
	// mem is the slower way to its memory. It is nil unless the faster is barred.
	mem *os.File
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
	// top and htop also show the numbers of threads.
	p.PID, p.Name, p.Entry = cmp.Or(proc.Owner(pid), pid), filepath.Base(proc.Executable(pid)), EntryPoint(auxv)
	// Docker's filter of system calls may bar process_vm_readv from those whom the kernel would allow.
	if err := p.Read(Range{p.Entry, make([]byte, 1)}); err != nil {
		p.mem, _ = dir.Open("mem") // without it, Read gives the first refusal
	}
	return p, nil
}

// Close releases the files that p holds open.
func (p *Process) Close() {
	p.Exe.Close()
	p.mem.Close()
	p.dir.Close()
}

// RSS is the memory that the process has now, or nil once it has ended.
func (p *Process) RSS() *units.Bytes {
	if resident := proc.ReadMemory(p.PID).Resident; resident > 0 {
		return &resident
	}
	return nil
}

// mostRanges is IOV_MAX, and mostBytes is below the 2 GiB that one call moves.
const mostRanges, mostBytes = 1024, 1 << 30

// Read fills the ranges from the process's memory, many in each system call.
func (p *Process) Read(ranges ...Range) error {
	if p.mem != nil {
		return p.readFile(ranges)
	}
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

func (p *Process) readFile(ranges []Range) error {
	for _, r := range ranges {
		if _, err := p.mem.ReadAt(r.Data, int64(r.Addr)); errors.Is(err, io.EOF) {
			return ErrEnded
		} else if err != nil {
			return fmt.Errorf("%w at %#x", ErrUnmapped, r.Addr)
		}
	}
	return nil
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
	const container = "add the capability SYS_PTRACE " +
		"(docker run --cap-add SYS_PTRACE, or kubectl debug --profile=general)"
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama
	switch {
	case strings.TrimSpace(string(scope)) == "3":
		return "kernel.yama.ptrace_scope is 3, which forbids it to everyone until the machine restarts"
	case os.Geteuid() == 0:
		return container
	}
	return "run gctriage with sudo or, in a container, as root and " + container
}
