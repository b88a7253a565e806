package cgroup

import "github.com/gctriage/gctriage/internal/sys/procfile"

// Kills is what the kernel has done for lack of memory, a group's or the host's. Linux counts from 4.13.
type Kills struct {
	// Signals rises with every kill.
	Signals int64
	// Groups counts the times that memory.oom.group took all processes at once.
	Groups int64
}

// Processes counts the victims. The first of a whole group gets a second signal, unless it has ended by then.
func (k Kills) Processes() int64 { return max(k.Signals-k.Groups, min(k.Groups, k.Signals)) }

// OOMKills reads the kills in the process's own group.
func (g *Group) OOMKills() (Kills, error) {
	if len(g.memory) == 0 {
		return Kills{}, ErrUnavailable
	}
	return g.memory[0].kills()
}

// ParentOOMKills reads those of the group above. In v2 they include the process's, and outlast its group.
func (g *Group) ParentOOMKills() (Kills, error) {
	if len(g.memory) < 2 || !g.memory[1].v2 {
		return Kills{}, ErrUnavailable
	}
	return g.memory[1].kills()
}

func (l memoryLevel) kills() (Kills, error) {
	if l.events == nil {
		return Kills{}, ErrUnavailable
	}
	events, err := l.events.Read()
	if err != nil {
		return Kills{}, err
	}
	signals, ok := procfile.Value(events, "oom_kill")
	if !ok {
		return Kills{}, ErrUnavailable
	}
	groups, _ := procfile.Value(events, "oom_group_kill") // from 5.17
	return Kills{signals, groups}, nil
}
