//go:build !linux && !darwin

package atomicfile

import (
	"io"
	"os"
)

// replace writes in place, since a rename would lose the file's ACL.
func (d *destination) replace(signals heldSignals, fill func(io.Writer) error) error {
	return d.overwriteFromMemory(signals, fill)
}

// openDescriptor relies on the BSDs, where to open /dev/fd/N duplicates it.
func openDescriptor(_ int, path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY, 0)
}
