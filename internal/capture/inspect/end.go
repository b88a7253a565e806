package inspect

import (
	"context"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
)

const (
	// endPoll is how often the count of kills is read, and the longest that Close waits.
	endPoll = 50 * time.Millisecond
	// The kernel counts a kill as it sends the signal. A large process then takes
	// some time to give up its memory.
	killToEnd = 3 * time.Second
	// reapWait is how long a parent gets to collect its child, after which the kernel may say how it ended.
	reapWait = 200 * time.Millisecond
)

// An ending waits for a process to end. It has a goroutine of its own, since a
// container's cgroup, with its count of kills, is removed moments later.
type ending struct {
	done chan struct{}
	// These are set before done is closed.
	end   recording.End
	kills killCount

	stop    context.CancelFunc
	stopped chan struct{}
}

func awaitEnd(id identity) *ending {
	ctx, stop := context.WithCancel(context.Background())
	e := &ending{done: make(chan struct{}), stop: stop, stopped: make(chan struct{})}
	handle := openHandle(id.pid)
	group, _ := cgroup.Of(id.pid) // openSystem tells of a failure
	e.kills.read(group)
	go func() {
		defer close(e.stopped)
		defer handle.close()
		if group != nil {
			defer group.Close()
		}
		e.await(ctx, id, handle, group)
	}()
	return e
}

func (e *ending) await(ctx context.Context, id identity, handle handle, group *cgroup.Group) {
	for ctx.Err() == nil {
		handle.await(endPoll)
		stat, state := id.check()
		counted := e.kills.read(group)
		switch {
		case state == running:
			continue
		case state == replaced:
			e.end.Replaced = true
		case state == zombie && id.first.Stack != 0: // otherwise the status is hidden, as 0
			e.end = endOf(&stat.WaitStatus, e.kills.rose, counted)
		default:
			e.end = endOf(handle.status(reapWait), e.kills.rose, counted)
		}
		close(e.done)
		return
	}
}

func (e *ending) close() {
	e.stop()
	<-e.stopped
}

// A killCount follows a cgroup's count of kills for memory.
type killCount struct {
	own, parent *cgroup.Kills // nil until read
	rose        time.Time
}

// read reports whether the count is up to date.
func (k *killCount) read(group *cgroup.Group) bool {
	if group == nil {
		return false
	}
	// In the other order, a kill between the two would be in neither this count nor the parent's next rise.
	parent := known(group.ParentOOMKills())
	return k.update(known(group.OOMKills()), parent)
}

func known(kills cgroup.Kills, err error) *cgroup.Kills {
	if err != nil {
		return nil
	}
	return &kills
}

// update takes nil for a count that cannot be read. Where the group has just been removed,
// any kill since the last poll under its parent is taken for its own.
func (k *killCount) update(own, parent *cgroup.Kills) bool {
	if own == nil && k.own != nil && parent != nil && k.parent != nil {
		own = &cgroup.Kills{
			Signals: k.own.Signals + parent.Signals - k.parent.Signals,
			Groups:  k.own.Groups + parent.Groups - k.parent.Groups,
		}
	}
	if own == nil {
		return false
	}
	if k.own != nil && own.Signals > k.own.Signals {
		k.rose = time.Now()
	}
	k.own, k.parent = own, parent
	return true
}

// processes is nil where no count was read.
func (k *killCount) processes() *int64 {
	if k.own == nil {
		return nil
	}
	return new(k.own.Processes())
}

// endOf takes a wait status, which may be unknown, and the time of the last kill in
// the cgroup. counted says that the kills could still be read after the end.
func endOf(status *int, lastKill time.Time, counted bool) (end recording.End) {
	if status != nil {
		const signalBits = 0x7f
		if signal := *status & signalBits; signal != 0 {
			end.Signal = &signal
		} else {
			end.ExitStatus = new(*status >> 8 & 0xff)
		}
	}
	switch {
	case status != nil && (end.Signal == nil || *end.Signal != recording.KillSignal):
		end.ForMemory = new(false) // any kill was of another process
	case time.Since(lastKill) < killToEnd:
		end.ForMemory = new(true)
	case counted:
		end.ForMemory = new(false)
	}
	return end
}
