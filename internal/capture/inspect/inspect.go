// Package inspect observes a running Go program by its process id, on Linux. It
// neither stops the program nor writes to it, and the program need serve nothing.
//
// A reading is what /proc and the cgroup say (system.go, end.go), with the runtime's
// counters from its memory. The heap and goroutine profiles come from there too, as
// ordinary pprof files. Without the right to read memory, the rest is still given.
package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

// A Target is one run of one program. Read and Profiles may be called at the same
// time, each from one goroutine.
type Target struct {
	PID int
	// Name is the program's, with the id.
	Name string

	system  *system
	ending  *ending
	program *program // nil where its memory cannot be read
	// fixed has what is the same in all readings.
	fixed recording.Reading
	last  *recording.Reading
}

// Open finds a process. It fails for one that is known not to be a Go program.
func Open(pid int) (*Target, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("--pid needs Linux; give the service's URL or its GC log instead")
	}
	id, err := identify(pid)
	if err != nil {
		return nil, err
	}
	t := &Target{PID: id.pid, fixed: recording.Reading{Format: recording.ReadingFormat, Started: id.started()}}
	if err := t.openProgram(id); err != nil {
		return nil, err
	}
	var notes []string
	t.system, notes = openSystem(id)
	t.fixed.Notes, t.ending = append(t.fixed.Notes, notes...), awaitEnd(id)
	return t, nil
}

// Close releases the process's files.
func (t *Target) Close() {
	t.ending.close()
	t.system.close()
	if t.program != nil {
		t.program.close()
	}
}

// While gives a context that also ends when the process does.
func (t *Target) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		select {
		case <-t.ending.done:
			stop()
		case <-ctx.Done():
		}
	}()
	return ctx, stop
}

// Read takes a reading. Once the process has ended, it gives the last one again, with that news.
func (t *Target) Read() (evidence.Item, error) {
	r := t.fixed
	r.Taken = time.Now().UTC()
	var unread error
	if t.program != nil {
		r.Runtime, unread = t.program.counters()
	}
	var alive bool
	if r.System, alive = t.system.read(); !alive {
		return t.readEnd()
	}
	if unread != nil {
		r.Notes = append(slices.Clip(r.Notes), fmt.Sprintf("A reading lacks the runtime's counters: %v.", unread))
	}
	t.last = &r
	return t.itemOf(&r)
}

func (t *Target) readEnd() (evidence.Item, error) {
	if t.last == nil {
		return evidence.Item{}, fmt.Errorf("process %d ended before it could be read", t.PID)
	}
	select {
	case <-t.ending.done:
	case <-time.After(killToEnd):
		return evidence.Item{}, fmt.Errorf("process %d is ending", t.PID)
	}
	r := *t.last
	r.System.End, r.System.OOMKills = &t.ending.end, t.ending.kills.processes()
	return t.itemOf(&r)
}

func (t *Target) itemOf(r *recording.Reading) (evidence.Item, error) {
	data, err := json.Marshal(r)
	return t.item("reading.json", r.Taken, append(data, '\n')), err
}

func (t *Target) item(file string, taken time.Time, data []byte) evidence.Item {
	item := evidence.Bytes(fmt.Sprintf("pid %d/%s", t.PID, file), data)
	item.Taken = taken
	return item
}

// Profiles are those of the heap and the goroutines at one moment, as far as they can be had.
type Profiles struct {
	Taken time.Time
	Items []evidence.Item
	// Notes say what they lack.
	Notes []string
}

// Time is when they were taken.
func (p Profiles) Time() time.Time { return p.Taken }

// Profiles fails where the process's memory cannot be read, or it has ended.
func (t *Target) Profiles() (Profiles, error) {
	if t.program == nil {
		return Profiles{}, fmt.Errorf("the memory of process %d cannot be read", t.PID)
	}
	p := Profiles{Taken: time.Now().UTC()}
	for _, kind := range []struct {
		name string
		read func(time.Time) (data []byte, note string, err error)
	}{{"heap", t.program.heapProfile}, {"goroutine", t.program.goroutineProfile}} {
		data, note, err := kind.read(p.Taken)
		if err != nil {
			note = fmt.Sprintf("No %s profile: %v.", kind.name, err)
		} else if data != nil {
			p.Items = append(p.Items, t.item(kind.name+".pprof", p.Taken, data))
		}
		if note != "" {
			p.Notes = append(p.Notes, note)
		}
	}
	if !t.system.holdsMemory() {
		return Profiles{}, fmt.Errorf("process %d has ended", t.PID)
	}
	return p, nil
}
