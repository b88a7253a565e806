package cgroup

import (
	"time"

	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// CPU is the processor quota of a process, and how often it has run out. The
// counters are those of the group that sets the quota, and run from that
// group's creation: subtract two readings.
type CPU struct {
	// Quota is the smallest quota on the group or an ancestor, in cores. It is
	// 0 if there is none, and then so are the counters.
	Quota float64
	// Periods counts the scheduler periods in which the group wanted to run.
	Periods int64
	// ThrottledPeriods counts those in which it used up the quota.
	ThrottledPeriods int64
	// ThrottledTime is the time spent waiting for quota, summed over CPUs.
	ThrottledTime time.Duration
}

type cpuLevel struct {
	v2                  bool
	quota, period, stat *procfile.File // v2 has quota and period in one file
}

func openCPU(h hierarchy, open opener) []cpuLevel {
	var levels []cpuLevel
	for _, dir := range h.dirs {
		level := cpuLevel{v2: h.v2}
		if h.v2 {
			level.quota = open(dir, "cpu.max")
			level.period = level.quota
		} else {
			level.quota, level.period = open(dir, "cpu.cfs_quota_us"), open(dir, "cpu.cfs_period_us")
		}
		if level.quota != nil && level.period != nil {
			level.stat = open(dir, "cpu.stat")
			levels = append(levels, level)
		}
	}
	return levels
}

// CPU reads the quota and the throttling counters.
func (g *Group) CPU() (CPU, error) {
	if len(g.cpu) == 0 {
		return CPU{}, ErrUnavailable
	}
	var cpu CPU
	var binding cpuLevel
	for _, level := range g.cpu {
		cores, err := level.cores()
		if err != nil {
			return CPU{}, err
		}
		// Of equal quotas take the innermost, whose counters concern this
		// process most nearly.
		if cores > 0 && (cpu.Quota == 0 || cores < cpu.Quota) {
			cpu.Quota, binding = cores, level
		}
	}
	if binding.stat == nil {
		return cpu, nil
	}
	stat, err := binding.stat.Read()
	if err != nil {
		return CPU{}, err
	}
	cpu.Periods, _ = procfile.Value(stat, "nr_periods")
	cpu.ThrottledPeriods, _ = procfile.Value(stat, "nr_throttled")
	key, unit := "throttled_time", time.Nanosecond
	if binding.v2 {
		key, unit = "throttled_usec", time.Microsecond
	}
	waited, _ := procfile.Value(stat, key)
	cpu.ThrottledTime = time.Duration(waited) * unit
	return cpu, nil
}

func (l cpuLevel) cores() (float64, error) {
	quota, err := readLimit(l.quota, 0)
	if err != nil || quota == 0 {
		return 0, err
	}
	periodWord := 0
	if l.v2 {
		periodWord = 1
	}
	period, err := readLimit(l.period, periodWord)
	if err != nil || period == 0 {
		return 0, err
	}
	return float64(quota) / float64(period), nil
}
