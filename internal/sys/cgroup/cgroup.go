// Package cgroup reads the memory and CPU limits that Linux puts on a
// process: in cgroup v1, v2 or a hybrid of them, and at any visible
// ancestor. It links only the standard library and never writes.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// ErrUnavailable reports that there is nothing to read: the system has no
// cgroups, or the controller is not mounted where the process can see it.
var ErrUnavailable = errors.New("no cgroup information")

// Group is the cgroups of a process. Each method reads the present values, so
// a resize is seen, and allocates only to report an error. A Group is not safe
// for concurrent use.
type Group struct {
	memory []memoryLevel // the process's own group, then its ancestors
	cpu    []cpuLevel
	files  []*procfile.File
}

// Self opens the cgroups of the calling process, which its children share.
func Self() (*Group, error) { return Open("/") }

// Open is Self in a file tree whose proc and sys directories are under root.
func Open(root string) (*Group, error) { return openIn(root, "proc/self") }

// Of opens the cgroups of another process, which may be in another container.
func Of(pid int) (*Group, error) { return openIn("/", "proc/"+strconv.Itoa(pid)) }

// openIn opens the cgroups of the process that has a directory under root.
func openIn(root, process string) (*Group, error) {
	membership, err := os.ReadFile(filepath.Join(root, process, "cgroup"))
	if err != nil {
		return nil, openError(err)
	}
	mountinfo, err := os.ReadFile(filepath.Join(root, "proc/self/mountinfo"))
	if err != nil {
		return nil, openError(err)
	}
	mounts := parseMounts(string(mountinfo))
	if process != "proc/self" {
		mounts = append(mounts, mountsOf(root, process)...)
	}

	g := new(Group)
	var failure error
	open := func(dir, name string) *procfile.File {
		file, err := procfile.Open(filepath.Join(root, dir, name))
		switch {
		case err == nil:
			g.files = append(g.files, file)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			failure = err // such as no free descriptor: a limit may be hiding
		}
		return file
	}
	g.memory = openMemory(locate("memory", string(membership), mounts), open)
	g.cpu = openCPU(locate("cpu", string(membership), mounts), open)
	if failure != nil {
		g.Close()
		return nil, openError(failure)
	}
	return g, nil
}

// mountsOf gives the mounts of another process, as paths through its root. A
// sidecar's own show only the sidecar's group. The kernel writes the groups in both
// processes' files as seen from the reader's cgroup namespace, so they still match.
func mountsOf(root, process string) []mount {
	mountinfo, _ := os.ReadFile(filepath.Join(root, process, "mountinfo")) // without it, ours must do
	mounts := parseMounts(string(mountinfo))
	for i := range mounts {
		mounts[i].point = path.Join("/", process, "root", path.Clean("/"+mounts[i].point))
	}
	return mounts
}

// Close releases the files that g holds open.
func (g *Group) Close() {
	for _, file := range g.files {
		file.Close()
	}
}

// opener returns a file of a cgroup's directory, or nil if it has none.
type opener func(dir, name string) *procfile.File

func openError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrUnavailable
	}
	return fmt.Errorf("opening the cgroup: %w", err)
}

// readLimit reads a word of a file that holds a limit. It returns 0 for no
// limit, which an absent file, "max" and "-1" all stand for.
func readLimit(file *procfile.File, index int) (int64, error) {
	if file == nil {
		return 0, nil
	}
	text, err := file.Read()
	if err != nil {
		return 0, err
	}
	word := procfile.Word(text, index)
	if string(word) == "max" || string(word) == "-1" {
		return 0, nil
	}
	n, ok := procfile.Number(word)
	if !ok {
		return 0, file.Malformed(text)
	}
	return n, nil
}
