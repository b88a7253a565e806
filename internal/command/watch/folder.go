package watch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/bundle"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A Folder keeps captures within a limit. Their names say all that it needs to know of
// them, so a later watch treats them the same.
type Folder struct {
	Path  string
	limit units.Bytes
	// named is the time in the last name, which makes the next one differ.
	named time.Time
}

const (
	// maxCaptures keeps the folder quick to analyse, however small they are.
	maxCaptures = 200
	// A capture that comes this long after the last begins an incident. Kubernetes restarts
	// a failing container after five minutes at most, so a crash loop is one.
	incidentGap = 15 * time.Minute
)

// OpenFolder makes the folder if it is not there, and checks that it can be written.
func OpenFolder(path string, limit units.Bytes) (*Folder, error) {
	f := &Folder{Path: path, limit: limit}
	err := os.MkdirAll(path, 0o700)
	if err == nil {
		_, err = f.list()
	}
	if err == nil {
		err = atomicfile.Check(f.pathOf(".gctriage-capture"), atomicfile.Private)
	}
	if err != nil {
		return nil, fmt.Errorf("--capture %s: %s; give a directory that you can write to", path, causeOf(err))
	}
	return f, nil
}

func (f *Folder) pathOf(name string) string { return filepath.Join(f.Path, name) }

// nameFor gives a name such as capture-20260102T100000.500Z-heap-growth-first.zip.
func (f *Folder) nameFor(c recording.Capture) string {
	opensIncident := c.Taken.Sub(f.named) >= incidentGap
	if at := c.Taken.Truncate(time.Millisecond); at.After(f.named) {
		f.named = at
	} else {
		f.named = f.named.Add(time.Millisecond)
	}
	why := cmp.Or(c.Reasons[0].Rule, string(c.Reasons[0].Trigger))
	switch {
	case has(c.Reasons, recording.OnEnd):
		why = string(recording.OnEnd) + "-last"
	case has(c.Reasons, recording.OnSilence):
		why = string(recording.OnSilence) + "-last"
	case opensIncident:
		why += "-first"
	}
	return fmt.Sprintf("capture-%s-%s.zip", f.named.UTC().Format("20060102T150405.000Z"), why)
}

// ownName also knows the temporary file that is left of a write when the watch is killed.
var ownName = regexp.MustCompile(`^(\.?)capture-\d{8}T\d{6}\.\d{3}Z-[a-z-]+?(?:-(first|last))?\.zip(\d*)$`)

// A rank says how much a capture is worth keeping.
type rank int

const (
	leftOver rank = iota
	lesser
	// essential is the first capture of an incident, or one of the last two before a death:
	// the very last has no trace.
	essential
	// newestFirst began the latest incident. It outlasts the many deaths of a crash loop.
	newestFirst
)

type stored struct {
	name string
	size units.Bytes
	rank rank
}

// list gives the captures, oldest first. No other file is counted or touched.
func (f *Folder) list() (all []stored, err error) {
	entries, err := os.ReadDir(f.Path)
	first := -1
	for _, entry := range entries {
		match := ownName.FindStringSubmatch(entry.Name())
		if match == nil || (match[1] == "") != (match[3] == "") {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		s := stored{entry.Name(), units.Bytes(info.Size()), lesser}
		switch {
		case match[1] != "":
			s.rank = leftOver
		case match[2] != "":
			s.rank = essential
		}
		if n := len(all); match[2] == "last" && n > 0 && all[n-1].rank == lesser {
			all[n-1].rank = essential
		}
		if match[2] == "first" && s.rank == essential {
			first = len(all)
		}
		all = append(all, s)
	}
	if first >= 0 {
		all[first].rank = newestFirst
	}
	return all, err
}

var errNoRoom = errors.New("more important captures fill --capture-limit; raise it, or move them")

// toRemove makes room for a file of some size, or fails without removing any. The version
// that it replaces stays until it is whole, so that counts too.
func (f *Folder) toRemove(all []stored, name string, size units.Bytes) (names []string, err error) {
	// Only the first write of an essential capture, which is small, may push another one out.
	mayRemove, count := lesser, len(all)+1
	if slices.ContainsFunc(all, func(s stored) bool { return s.name == name }) {
		count--
	} else if ownName.FindStringSubmatch(name)[2] != "" {
		mayRemove = newestFirst
	}
	for _, s := range all {
		size += s.size
	}
	slices.SortStableFunc(all, func(a, b stored) int { return cmp.Compare(a.rank, b.rank) })
	for _, s := range all {
		if (size > f.limit || count > maxCaptures) && s.rank <= mayRemove && s.name != name {
			names, size, count = append(names, s.name), size-s.size, count-1
		}
	}
	if size > f.limit || count > maxCaptures {
		return nil, errNoRoom
	}
	return names, nil
}

// write saves a capture, or a fuller version of it, and names those that had to go.
func (f *Folder) write(name string, set evidence.Set) (removed []string, err error) {
	var content bytes.Buffer
	if err := bundle.Write(&content, set); err != nil {
		return nil, err
	}
	// It may have been moved away, to be looked at.
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return nil, err
	}
	all, err := f.list()
	if err != nil {
		return nil, err
	}
	unwanted, err := f.toRemove(all, name, units.Bytes(content.Len()))
	if err != nil {
		return nil, fmt.Errorf("%s has %v, and %w", name, units.Bytes(content.Len()), err)
	}
	for _, old := range unwanted {
		if err := os.Remove(f.pathOf(old)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return removed, err
		}
		removed = append(removed, old)
	}
	return removed, atomicfile.Write(f.pathOf(name), atomicfile.Private, func(w io.Writer) error {
		_, err := w.Write(content.Bytes())
		return err
	})
}
