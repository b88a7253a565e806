package cli

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"

	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/source"
)

type heapKind int

const (
	runningProcess heapKind = iota
	coreFile
	snapshotFile
)

// A heapTarget is what the argument of heap stands for.
type heapTarget struct {
	kind heapKind
	pid  int
	// path is the file that is read. For a process, that is its executable.
	path string
}

// pidArgument also takes /proc/PID, which no other file can be taken for.
var pidArgument = regexp.MustCompile(`^(/proc/)?(\d+)/?$`)

func findHeapTarget(arg string) (heapTarget, error) {
	if match := pidArgument.FindStringSubmatch(arg); match != nil {
		if info, err := os.Stat(arg); err == nil && !info.IsDir() {
			return heapTarget{}, fmt.Errorf("%[1]s is both a file here and a PID; "+
				"write ./%[1]s for the file, or /proc/%[1]s for the process", arg)
		}
		pid, err := strconv.ParseInt(match[2], 10, 32)
		if err != nil || pid == 0 {
			return heapTarget{}, fmt.Errorf("no process can have the PID %s; find it with pgrep or ps", match[2])
		}
		return heapTarget{runningProcess, int(pid), fmt.Sprintf("/proc/%d/exe", pid)}, nil
	}
	if readableOnce(arg) {
		return heapTarget{kind: snapshotFile, path: arg}, nil
	}
	head := readHead(arg)
	switch {
	case source.IsCore(head):
		return heapTarget{kind: coreFile, path: arg}, nil
	case len(head) >= len(elf.ELFMAG) && string(head[:len(elf.ELFMAG)]) == elf.ELFMAG:
		return heapTarget{}, fmt.Errorf("%s is a program, not its memory; give its PID, "+
			"or a core file with the program as --exe", arg)
	}
	return heapTarget{kind: snapshotFile, path: arg}, nil
}

// readHead gives a file's first bytes, or none: the error comes when it is really read.
func readHead(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 64))
	return head
}

// readSnapshot gives errors that begin with the file's name.
func (h *heapRun) readSnapshot(path string) (*snapshot.Snapshot, error) {
	from, name := h.stdin, "standard input"
	if path != "-" {
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: no such file; check the path, or give a process by its PID", path)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w; check its permissions", path, errors.Unwrap(err))
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s: is a directory; give a file in it", path)
		}
		from, name = f, path
	}
	h.progress.show("reading " + name)
	defer h.progress.clear()
	s, err := snapshot.Read(from)
	switch {
	case err == nil:
		return s, nil
	case !errors.Is(err, snapshot.ErrOtherFormat):
		return nil, fmt.Errorf("%s: %w", name, err)
	case !readableOnce(path) && source.IsCore(readHead(path)):
		return nil, fmt.Errorf("%s: a core file; make a snapshot of it first, with gctriage heap --save", name)
	}
	return nil, fmt.Errorf("%s: %w from --save, and not an uncompressed core file; unpack a core into a file first, "+
		"and give profiles and logs to gctriage analyze", name, err)
}
