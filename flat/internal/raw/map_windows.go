package raw

import (
	"syscall"
	"unsafe"
)

// CanMap says whether Map works on this system.
const CanMap = true

// Map returns size bytes of zeroed memory outside the Go heap.
func Map(size int) ([]byte, error) {
	section, err := syscall.CreateFileMapping(syscall.InvalidHandle, nil, syscall.PAGE_READWRITE,
		uint32(uint64(size)>>32), uint32(size), nil)
	if err != nil {
		return nil, err
	}
	// The view keeps the section alive.
	defer syscall.CloseHandle(section)
	address, err := syscall.MapViewOfFile(section, syscall.FILE_MAP_WRITE, 0, 0, uintptr(size))
	if err != nil {
		return nil, err
	}
	// The address is outside the Go heap, so it was safe in an integer.
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size), nil
}

// Unmap frees a block that Map returned. Touching it afterwards is fatal.
func Unmap(block []byte) error {
	return syscall.UnmapViewOfFile(uintptr(unsafe.Pointer(&block[0])))
}
