package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A destination is what a path stands for.
type destination struct {
	// path ends in no symbolic link, unless that is a descriptor's.
	path   string
	access Access
	old    fs.FileInfo // nil if nothing is there
	file   *os.File    // the old file, once it is open
	// stream says that bytes are added as they come, and nothing is replaced.
	stream bool
	// descriptor is that of this process which the path names, or -1.
	descriptor int
}

var (
	errReadOnly   = errors.New("it is read-only")
	errNotPrivate = errors.New("others can read it, and its mode cannot be changed")
)

// maxLinks is as many as Linux follows.
const maxLinks = 40

// find follows the links at the end of path. It cleans no path, since ".." after
// a link to a directory means something that only the system knows.
func find(path string, access Access) (*destination, error) {
	d := &destination{path: path, access: access, descriptor: -1}
	var err error
	if d.old, err = os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if d.old != nil && d.old.IsDir() {
		return nil, errors.New("it is a directory")
	}
	d.stream = d.old != nil && !d.old.Mode().IsRegular()
	for range maxLinks {
		if number, own, ok := d.asDescriptor(); ok {
			if own {
				d.descriptor = number
			}
			d.stream = own || d.old != nil
			break
		}
		target, err := os.Readlink(d.path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(d.path)
			target = dir + target
		}
		d.path = target
	}
	return d, nil
}

func (d *destination) dir() string {
	dir, _ := filepath.Split(d.path)
	return cmp.Or(dir, ".")
}

var descriptorDir = regexp.MustCompile(`^/(?:dev|proc/(\d+)(?:/task/\d+)?)/fd$`)

// asDescriptor knows paths such as /dev/fd/1, and says whose the descriptor is.
func (d *destination) asDescriptor() (number int, own, ok bool) {
	number, err := strconv.Atoi(filepath.Base(d.path))
	if err != nil || number < 0 {
		return 0, false, false
	}
	dir, _ := filepath.EvalSymlinks(d.dir())
	match := descriptorDir.FindStringSubmatch(dir)
	if match == nil {
		return 0, false, false
	}
	// In a namespace, /proc may know this process by another number than Getpid's.
	self, _ := os.Readlink("/proc/self")
	return number, match[1] == "" || match[1] == self, true
}

// open opens what is there, and changes nothing. So a file that may not be
// written is not replaced either.
func (d *destination) open() (err error) {
	switch {
	case d.descriptor >= 0:
		d.file, err = openDescriptor(d.descriptor, d.path)
	case d.old == nil:
	case d.stream:
		d.file, err = os.OpenFile(d.path, os.O_WRONLY|os.O_APPEND, 0)
	case d.old.Mode()&0o222 == 0: // the system would let root through
		err = errReadOnly
	default:
		d.file, err = os.OpenFile(d.path, os.O_WRONLY, 0)
	}
	return err
}

func (d *destination) close() {
	if d.file != nil {
		d.file.Close()
	}
}

// tooOpen reports whether the old file's mode allows more than the new content may.
func (d *destination) tooOpen() bool {
	return d.old != nil && d.old.Mode().IsRegular() && d.access.limit(d.old.Mode()) != d.old.Mode()
}

// restrict must come before the first byte goes into the old file.
func (d *destination) restrict() error {
	if d.tooOpen() && d.file.Chmod(d.access.limit(d.old.Mode())) != nil {
		return errNotPrivate
	}
	return nil
}

// SameNewFile reports whether neither path is there yet, and writing them would
// create one file.
func SameNewFile(a, b string) bool {
	first, errFirst := find(a, Usual)
	second, errSecond := find(b, Usual)
	if errFirst != nil || errSecond != nil || first.old != nil || second.old != nil {
		return false
	}
	name, other := filepath.Base(first.path), filepath.Base(second.path)
	ignoresCase := runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	dir, _ := os.Stat(first.dir())
	otherDir, _ := os.Stat(second.dir())
	return os.SameFile(dir, otherDir) && (name == other || ignoresCase && strings.EqualFold(name, other))
}
