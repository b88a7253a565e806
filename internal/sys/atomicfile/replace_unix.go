//go:build linux || darwin

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// replace fills a file beside the destination. It renames that if it can be made
// to match the old one, and otherwise copies it in.
func (d *destination) replace(signals heldSignals, fill func(io.Writer) error) error {
	access := d.access
	if d.old != nil {
		access = Private // until it has the old file's owner and mode
	}
	next, err := renameio.NewPendingFile(d.path, renameio.WithTempDir(d.dir()), renameio.WithPermissions(fs.FileMode(access)))
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	} else if err != nil {
		return d.overwriteFromMemory(signals, fill)
	}
	defer next.Cleanup() //nolint:errcheck // The error of the write matters more.
	// A rename that fails has closed next.
	content, err := os.Open(next.Name())
	if err != nil {
		return err
	}
	defer content.Close()
	err = signals.during(func() error {
		if err := buffered(next, fill); err != nil {
			return err
		}
		return next.Sync() // the slow part of the rename, while a signal can still stop it
	})
	if err != nil {
		return err
	}
	if d.old == nil || d.match(next.File) {
		// Only the rename shows that a file is a mount point.
		if err := next.CloseAtomicallyReplace(); !errors.As(err, new(*os.LinkError)) {
			return err
		}
	}
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	return d.overwrite(content, size)
}

// match gives next the old file's owner and mode, and reports whether it can
// then take its place unnoticed.
func (d *destination) match(next *os.File) bool {
	old := d.old.Sys().(*syscall.Stat_t)
	if old.Nlink != 1 || next.Chown(int(old.Uid), int(old.Gid)) != nil {
		return false
	}
	want, errWant := attributes(d.file)
	have, errHave := attributes(next)
	return errWant == nil && errHave == nil && maps.Equal(want, have) && next.Chmod(d.access.limit(d.old.Mode())) == nil
}

// maxAttribute is Linux's limit on an extended attribute, and on the list of their names.
const maxAttribute = 64 << 10

// attributes returns a file's extended attributes. On Linux, they include its
// ACL and its security label.
func attributes(f *os.File) (map[string]string, error) {
	buffer := make([]byte, maxAttribute)
	n, err := unix.Flistxattr(int(f.Fd()), buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for name := range strings.FieldsFuncSeq(string(buffer[:n]), func(r rune) bool { return r == 0 }) {
		if n, err = unix.Fgetxattr(int(f.Fd()), name, buffer); err != nil {
			return nil, err
		}
		all[name] = string(buffer[:n])
	}
	return all, nil
}

// openDescriptor duplicates a descriptor, which shares its offset and its
// appending. Opening its path on Linux would share neither.
func openDescriptor(number int, path string) (*os.File, error) {
	flags, err := unix.FcntlInt(uintptr(number), unix.F_GETFD, 0)
	status, _ := unix.FcntlInt(uintptr(number), unix.F_GETFL, 0)
	// One that closes on exec was not inherited: it may be the runtime's own.
	if err != nil || flags&unix.FD_CLOEXEC != 0 || status&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, errors.New("that descriptor is not open for writing")
	}
	duplicate, err := unix.FcntlInt(uintptr(number), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}
