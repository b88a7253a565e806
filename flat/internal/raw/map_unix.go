//go:build unix

package raw

import "syscall"

// CanMap says whether Map works on this system.
const CanMap = true

// Map returns size bytes of zeroed memory outside the Go heap.
func Map(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}

// Unmap frees a block that Map returned. Touching it afterwards is fatal.
func Unmap(block []byte) error {
	return syscall.Munmap(block)
}
