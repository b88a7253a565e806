package child

import (
	"github.com/gctriage/gctriage/internal/capture/limitnote"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
)

// limits watches the cgroup, which the command shares with the monitor.
type limits struct {
	group  *cgroup.Group // nil where there is none
	before cgroup.CPU
	kills  cgroup.Kills
}

func watchLimits() limits {
	group, err := cgroup.Self()
	if err != nil {
		return limits{}
	}
	// A failure shows again in finish.
	before, _ := group.CPU()
	kills, _ := group.OOMKills()
	return limits{group, before, kills}
}

// finish adds the cgroup's limits, and its kills and throttling since watchLimits.
// What cannot be read stays unknown. The command must have ended.
func (l limits) finish(u *recording.Usage) (notes []string) {
	if l.group == nil {
		return nil
	}
	defer l.group.Close()
	if limit, err := l.group.MemoryLimit(); err == nil && limit > 0 {
		u.MemoryBudget = &limit
	}
	if kills, err := l.group.OOMKills(); err == nil {
		u.OOMKills = new(max(0, kills.Signals-l.kills.Signals))
	}
	l.addCPU(u)
	left, _ := limitnote.Read(l.group)
	return left.Notes()
}

func (l limits) addCPU(u *recording.Usage) {
	after, err := l.group.CPU()
	if err != nil || after.Quota == 0 {
		return
	}
	u.CPUQuota = &after.Quota
	if periods := after.Periods - l.before.Periods; periods > 0 && l.before.Quota > 0 {
		share := float64(after.ThrottledPeriods-l.before.ThrottledPeriods) / float64(periods)
		u.ThrottledShare = new(min(max(share, 0), 1))
	}
}
