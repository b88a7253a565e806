package governor

import (
	"syscall"
	"unsafe"
)

// reader opens and reads one path without allocating, which neither os nor
// syscall.Open can do: both copy the path each time.
type reader struct {
	path *byte // NUL-terminated; nil if the path holds a NUL itself
}

func newReader(path string) reader {
	p, _ := syscall.BytePtrFromString(path)
	return reader{p}
}

// read fills buf from the start of the file, as far as either goes.
func (r reader) read(buf []byte) (int, error) {
	if r.path == nil {
		return 0, syscall.EINVAL
	}
	currentDirectory := -100 // AT_FDCWD
	// O_NONBLOCK, so that a named pipe in the file's place can't hang the loop.
	const flags = syscall.O_RDONLY | syscall.O_CLOEXEC | syscall.O_NONBLOCK
	fd, _, errno := syscall.Syscall(syscall.SYS_OPENAT, uintptr(currentDirectory), uintptr(unsafe.Pointer(r.path)), flags)
	if errno != 0 {
		return 0, errno
	}
	defer syscall.Close(int(fd))
	filled := 0
	for filled < len(buf) {
		n, err := syscall.Read(int(fd), buf[filled:])
		if err != nil {
			return 0, err
		}
		if n == 0 {
			break
		}
		filled += n
	}
	return filled, nil
}
