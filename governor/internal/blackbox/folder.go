package blackbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// A folder holds the captures of any number of processes, which take no lock. Each writes its own files, and
// then removes what is least worth keeping. The names say all that it needs to know of the others'.
type folder struct {
	dir   string
	limit units.Bytes
	// host and run are plain words for the machine or pod, and for this process's lifetime.
	host, run string
	// named is the time in the last name, which makes the next one differ.
	named   time.Time
	written bool
}

const (
	// A capture without a trace has some 200 KiB.
	maxCaptures, folderLimit = 200, 128 * units.MiB
	// No one capture takes more than its part of the limit.
	capturesInLimit = 4
	// A file is written under a name with this in front.
	unfinished = ".unfinished_"
	timeInName = "20060102T150405.000Z"
)

var (
	errNoRoom   = errors.New("it is full of more important captures")
	errTooLarge = errors.New("a capture is too large")
)

// plain makes a word that is safe in a file's name on any system.
func plain(text string) string {
	const longest = 63 // as of a pod's name
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' {
			return r
		}
		return '-'
	}, strings.ToLower(text[:min(len(text), longest)]))
}

// nameFor gives a name such as capture_20260102T100000.500Z_api-0_K7Q2ZX4B_memory.zip.
func (f *folder) nameFor(c recording.Capture) string {
	if at := c.Taken.Truncate(time.Millisecond); at.After(f.named) {
		f.named = at
	} else {
		f.named = f.named.Add(time.Millisecond) // also where the clock was set back
	}
	why := c.Reasons[len(c.Reasons)-1]
	if i := slices.IndexFunc(c.Reasons, recording.Reason.NearKill); i >= 0 {
		why = c.Reasons[i]
	}
	return fmt.Sprintf("capture_%s_%s_%s_%s.zip", f.named.UTC().Format(timeInName), f.host, f.run, why.Trigger)
}

// check finds a folder that cannot be written at the start, and not in an incident.
func (f *folder) check() error {
	return f.create(f.nameFor(recording.Capture{Taken: time.Now(), Reasons: []recording.Reason{{Trigger: "check"}}}),
		func(*os.File) error { return nil })
}

// create has fill write a private file, and removes it afterwards unless fill has renamed it.
func (f *folder) create(name string, fill func(*os.File) error) error {
	// It may have been moved away, to be looked at.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(f.dir, unfinished+name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	return fill(file)
}

// write saves a capture, or a fuller version of it. Nothing is replaced or removed until it is whole.
func (f *folder) write(name string, set evidence.Set) error {
	err := f.create(name, func(file *os.File) error {
		if err := cmp.Or(bundle.Write(&capped{file, f.limit / capturesInLimit}, set), file.Close()); err != nil {
			return err
		}
		return os.Rename(file.Name(), filepath.Join(f.dir, name))
	})
	if err != nil {
		return err
	}
	f.written = true
	all, err := f.list()
	for _, old := range surplus(all, f.limit, time.Now()) {
		if failure := os.Remove(filepath.Join(f.dir, old)); old == name {
			err = errNoRoom
		} else if !errors.Is(failure, fs.ErrNotExist) { // a replica may have been quicker
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// hasRoomForTraces keeps a large file from pushing out the small ones that were made near a kill.
func (f *folder) hasRoomForTraces() bool {
	all, err := f.list()
	size := f.limit / capturesInLimit
	for _, s := range all {
		if s.rank >= survived {
			size += s.size
		}
	}
	return err == nil && size <= f.limit
}

// capped fails a write past the bytes that are left.
type capped struct {
	to   io.Writer
	left units.Bytes
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= units.Bytes(len(p)); c.left < 0 {
		return 0, errTooLarge
	}
	return c.to.Write(p)
}
