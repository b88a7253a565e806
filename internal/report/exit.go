package report

import (
	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// An Exit is a recorded end of a process. What the records do not give is null.
type Exit struct {
	Cause     string              `json:"cause"`
	Witnesses []recording.Witness `json:"witnesses"`
	OtherRun  bool                `json:"other_run"`
	At        *string             `json:"at"`
	Name      *string             `json:"name"`
	PID       *int                `json:"pid"`
	Message   *string             `json:"message"`
	Scope     *string             `json:"scope"`
	Limit     *units.Bytes        `json:"limit_bytes"`
	RSS       *units.Bytes        `json:"rss_bytes"`
	Asked     *units.Bytes        `json:"asked_bytes"`
}

var (
	causeNames = map[recording.Cause]string{
		recording.Quit: "quit", recording.Crash: "crash", recording.KilledOtherwise: "killed_otherwise",
		recording.Killed: "killed", recording.Evicted: "evicted", recording.OOMKilled: "oom_killed",
		recording.OutOfMemory: "out_of_memory",
	}
	scopeNames = map[recording.Scope]string{recording.CgroupScope: "cgroup", recording.HostScope: "host"}
)

// listedExits are the latest of a crash loop.
const listedExits = 100

func listExits(all []recording.Exit) []Exit {
	listed := []Exit{}
	for _, e := range all[max(0, len(all)-listedExits):] {
		x := Exit{
			Cause: causeNames[e.Cause], Witnesses: append([]recording.Witness{e.From}, e.Also...), OtherRun: e.OtherRun,
			Name: orNull(e.Title()), PID: orNull(e.PID), Message: orNull(e.Message), Scope: orNull(scopeNames[e.Scope]),
			Limit: e.Limit, RSS: e.RSS, Asked: e.Asked,
		}
		if !e.At.IsZero() {
			x.At = new(clock.ISO(e.At))
		}
		listed = append(listed, x)
	}
	return listed
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
