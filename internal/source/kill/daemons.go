package kill

import (
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Daemons reads systemd-oomd and earlyoom, which kill before the kernel has to.
var Daemons = notices(
	[]string{"due to memory", ", VmRSS "},
	notice{newForm("due to memory ",
		`(?:Killed (/\S+)|Marked (/\S+) for killing) (due to memory (?:pressure for /|used \().*)`), oomd},
	notice{newForm(", VmRSS ", `(?:sending SIG(?:TERM|KILL) to|Killing) process (\d+)(?: uid \d+)? "(.*?)": `+
		`(?:badness|oom_score) .*?VmRSS (\d+) MiB`), earlyOOM},
)

func oomd(m match) (recording.Exit, bool) {
	names := cgroupNames(m.groups[1] + m.groups[2])
	return recording.Exit{Cause: recording.Evicted, From: recording.OOMD, Names: names,
		Message: "killed " + m.groups[3]}, true
}

func earlyOOM(m match) (recording.Exit, bool) {
	return recording.Exit{
		Cause: recording.Evicted, From: recording.EarlyOOM, Message: m.groups[0], Scope: recording.HostScope,
		Names: recording.Names{PID: number(m.groups[1]), Program: m.groups[2]}, RSS: size(m.groups[3], units.MiB),
	}, true
}
