package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// NewBuffer makes room whose pages are already there, so that filling it takes less of a stop.
func NewBuffer(size uint64) []byte {
	buffer := make([]byte, size)
	_ = unix.Madvise(buffer, unix.MADV_HUGEPAGE) // only faster
	for i := 0; i < len(buffer); i += os.Getpagesize() {
		buffer[i] = 0
	}
	return buffer
}
