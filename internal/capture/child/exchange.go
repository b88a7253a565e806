package child

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// An exchange is the private directory through which the caller and its
// helpers talk. Files reach a monitor that the go tool starts, where inherited
// descriptors would not, and they keep a long log out of memory.
//
//	plan      the caller's wishes
//	orders    signals for the monitors to deliver, a byte each
//	PID.json  a monitor's record, replaced when its program ends
//	PID.log   that program's GC lines
//	PID.bench its benchmarks' lines, where it ran any
//	PID.tool  marks a go tool that a script started
//	bin/go    stands in for the go tool in a script's PATH
type exchange string

// A plan is the part of a Command that helpers need.
type plan struct {
	Caller     int
	Env        []string
	MaxRSS     units.Bytes
	Foreground bool
	Plain      bool
	ShowGC     bool // the user had switched the GC log on
	GoTool     bool // the command is go run or go test
}

// A record is what one monitor has to say.
type record struct {
	Monitor int
	Started time.Time
	Name    string
	Nested  bool // started by the go tool
	GoTool  bool // watches the go tool, which is not measured

	Ended      bool
	StartError string
	Exit       Exit
	OverBudget bool
	Leftovers  bool
	Usage      recording.Usage
	// Untraced is why GC lines would not have been caught, and what to do.
	Untraced string
	Notes    []string
}

// pollInterval is how often helpers look for orders and for their parent.
const pollInterval = 20 * time.Millisecond

// newExchange makes the directory, with the plan in it. Its path is absolute, since
// the go tool runs tests in other directories.
func newExchange(p plan) (exchange, error) {
	path, err := os.MkdirTemp("", "gctriage-")
	if err != nil {
		// A container without /tmp, or with a read-only root, still has this.
		var second error
		if path, second = os.MkdirTemp("/dev/shm", "gctriage-"); second != nil {
			return "", err
		}
	}
	dir := exchange(path)
	if path, err = filepath.Abs(path); err == nil {
		dir = exchange(path)
		err = cmp.Or(dir.store("plan", p), os.WriteFile(dir.path("orders"), nil, 0o600))
	}
	if err != nil {
		dir.remove()
	}
	return dir, err
}

func (e exchange) path(name string) string { return filepath.Join(string(e), name) }

func (e exchange) remove() { os.RemoveAll(string(e)) }

func fileOf(pid int, ending string) string { return strconv.Itoa(pid) + ending }

// store replaces a file in one step. Nothing here needs to survive a crash, so
// it spares itself the sync that atomicfile does.
func (e exchange) store(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(e.path(name+".new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(e.path(name+".new"), e.path(name))
}

func (e exchange) load(name string, value any) error {
	data, err := os.ReadFile(e.path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// order asks every monitor to deliver a signal. One appended byte is atomic, so no
// lock is needed.
func (e exchange) order(sig syscall.Signal) error {
	f, err := os.OpenFile(e.path("orders"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.Write([]byte{byte(sig)})
	return cmp.Or(err, f.Close())
}

// pids lists the processes that have a file with the given ending.
func (e exchange) pids(ending string) (pids []int) {
	entries, _ := os.ReadDir(string(e))
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ending); ok {
			if pid, err := strconv.Atoi(name); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// records gives every monitor's record, the outermost first.
func (e exchange) records() ([]record, error) {
	var records []record
	for _, pid := range e.pids(".json") {
		var r record
		if err := e.load(fileOf(pid, ".json"), &r); err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b record) int {
		switch {
		case a.Nested == b.Nested:
			return a.Started.Compare(b.Started)
		case b.Nested:
			return -1
		}
		return 1
	})
	return records, nil
}

const followBuffer = 64 << 10

// follow copies whole lines from every log to w as they are written.
func (e exchange) follow(w io.Writer, ended <-chan struct{}) {
	offsets := map[int]int64{}
	buffer := make([]byte, followBuffer)
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for last := false; !last; {
		select {
		case <-ended:
			last = true
		case <-tick.C:
		}
		for _, pid := range e.pids(".log") {
			offsets[pid] = copyLines(w, e.path(fileOf(pid, ".log")), offsets[pid], buffer)
		}
	}
}

// copyLines copies the whole lines past offset, and returns where they end.
func copyLines(w io.Writer, path string, offset int64, buffer []byte) int64 {
	f, err := os.Open(path)
	if err != nil {
		return offset
	}
	defer f.Close()
	for {
		n, _ := f.ReadAt(buffer, offset)
		whole := bytes.LastIndexByte(buffer[:n], '\n') + 1
		if whole == 0 {
			return offset
		}
		_, _ = w.Write(buffer[:whole]) // a reader that has left must not disturb the run
		offset += int64(whole)
	}
}
