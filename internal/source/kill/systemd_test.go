package kill_test

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
)

const (
	unitJournal = `Mar 05 03:12:00 n1 systemd[1]: Started api.service - The API.
Mar 05 03:12:09 n1 systemd[1]: api.service: A process of this unit has been killed by the OOM killer.
Mar 05 03:12:09 n1 systemd[1]: system.slice: A process of this unit has been killed by the OOM killer.
Mar 05 03:12:09 n1 systemd[1]: api.service: Main process exited, code=killed, status=9/KILL
Mar 05 03:12:09 n1 systemd[1]: api.service: Failed with result 'oom-kill'.
Mar 05 03:12:09 n1 systemd[1]: api.service: Consumed 1.2s CPU time, 512.0M memory peak, 0B memory swap peak.
Mar 05 03:12:10 n1 systemd[1]: api.service: Scheduled restart job, restart counter is at 5.
`
	unitKill   = "OOMKilled At=Mar 5 03:12:09 Unit=api.service Usage=512MiB Lived=9s Restarts=5"
	unitStatus = `× api.service - The API
     Loaded: loaded (/etc/systemd/system/api.service; enabled; preset: enabled)
     Active: failed (Result: oom-kill) since Tue 2024-03-05 03:12:09 UTC; 5min ago
   Duration: 1min 9.5s
    Process: 70 ExecStart=/usr/bin/api --key hunter2 (code=killed, signal=KILL)
   Main PID: 70 (code=killed, signal=KILL)
   Mem peak: 512M

`
	runningStatus = `● api.service - The API
     Active: active (running) since Tue 2024-03-05 03:12:10 UTC; 5min ago
   Main PID: 71 (api)
      Tasks: 9 (limit: 4915)
     Memory: 100.0M (high: 400.0M max: 512.0M swap max: 2.0G available: 300.0M)
`
	unitProperties = `Type=simple
Result=oom-kill
NRestarts=5
ExecMainStartTimestamp=Tue 2024-03-05 03:12:00 UTC
ExecMainExitTimestamp=Tue 2024-03-05 03:12:09 UTC
ExecMainPID=70
ExecMainCode=2
ExecMainStatus=9
MemoryPeak=[not set]
CPUQuotaPerSecUSec=1.500000s
DefaultMemoryMax=1073741824
MemoryMax=536870912
MemoryLimit=infinity
Environment=TOKEN=hunter2 GOGC=off GOMEMLIMIT=450MiB
Id=api.service
`
)

func TestJournal(t *testing.T) {
	const exit = "api.service: Main process exited, code=killed, status=9/KILL\n"
	const killed = "Killed Unit=api.service"
	later := func(text string) string { return edit(text, "03:12", "03:13") }
	check(t, recording.Systemd, []sample{
		{"one kill", unitJournal, unitKill},
		{"two", unitJournal + later(unitJournal), unitKill + "\n" + later(unitKill)},
		{"two, without times", strings.Repeat(eachLine(unitJournal, func(_ int, l string) string { return l[31:] }), 2),
			strings.TrimSpace(strings.Repeat(edit(unitKill, " At=Mar 5 03:12:09", "", " Lived=9s", "")+"\n", 2))},
		{"two units", eachLine(unitJournal, func(_ int, l string) string { return l + "\n" + edit(l, "api", "web") }),
			unitKill + "\n" + edit(unitKill, "api", "web")},
		{"noted twice", upTo(unitJournal, "system.slice") + from(unitJournal, "A process"), unitKill},
		{"a user's manager", "user@1000.service: A process of this unit has been killed by the OOM killer.", ""},
		{"a container", "docker-<ID>.scope: A process of this unit has been killed by the OOM killer.",
			"OOMKilled ContainerID=<ID>"},
		{"the result alone", "api.service: Failed with result 'oom-kill'.", "OOMKilled Unit=api.service"},
		{"no reason", exit + "api.service: Failed with result 'signal'.", killed},
		{"systemd 219", edit(exit, "Main", "main"), killed},
		{"a wrapper's status", "api.service: Main process exited, code=exited, status=137/n/a", killed},
		{"a stop that timed out", "api.service: State 'stop-sigterm' timed out. Killing.\n" + exit,
			"KilledOtherwise Unit=api.service"},
		{"systemctl kill", "api.service: Sent signal SIGKILL to main process 70 (api) on client request.\n" + exit,
			"KilledOtherwise Unit=api.service"},
		{"another failure", "api.service: Main process exited, code=exited, status=2/INVALIDARGUMENT\n" +
			"api.service: Failed with result 'exit-code'.", ""},
		{"systemd-oomd", "api.service: systemd-oomd killed 2 process(es) in this unit.\n" + exit +
			"api.service: Failed with result 'oom-kill'.", "Evicted Unit=api.service"},
		{"wall clock time",
			exit + "api.service: Consumed 2s CPU time over 1h 2min 3s wall clock time, 1.5G memory peak.",
			killed + " Usage=1536MiB Lived=1h2m3s"},
		{"two minutes apart", "Mar 05 03:10:00 api.service: State 'stop' timed out. Killing.\nMar 05 03:12:00 " + exit,
			"KilledOtherwise At=Mar 5 03:12:00 Unit=api.service"},
		{"further apart", "Mar 05 03:10:00 api.service: State 'stop' timed out. Killing.\nMar 05 03:12:01 " + exit,
			"Killed At=Mar 5 03:12:01 Unit=api.service"},
	})
}

func TestSystemctl(t *testing.T) {
	const (
		failed = "OOMKilled At=2024-03-05 03:12:09 UTC Program=api PID=70 Unit=api.service Usage=512MiB Lived=1m9.5s"
		shown  = "OOMKilled At=2024-03-05 03:12:09 UTC PID=70 Unit=api.service Limit=512MiB Lived=9s Restarts=5 " +
			"CPUQuota=1.5 GOGC=off GOMEMLIMIT=450MiB"
	)
	check(t, recording.Systemd, []sample{
		{"failed", unitStatus, failed},
		{"failed, with its journal", unitStatus + unitJournal, failed + " Restarts=5"},
		{"from Loaded on", from(unitStatus, "Loaded"), failed},
		{"running", runningStatus, "NoKill Unit=api.service Limit=512MiB"},
		{"running, on cgroup v1", upTo(runningStatus, "Memory") + "   Memory: 100.0M (limit: 1.0G)",
			"NoKill Unit=api.service Limit=1GiB"},
		{"running, with only swap limited", edit(runningStatus, " max: 512.0M", ""), ""},
		{"running after a kill", runningStatus + unitJournal, edit(unitKill, "Usage", "Limit=512MiB Usage")},
		{"show", unitProperties, shown},
		{"show, of two units", unitProperties + edit(unitProperties, "api", "web"),
			shown + "\n" + edit(shown, "api", "web")},
		{"show, of a signal", edit(unitProperties, "oom-kill", "signal"), edit(shown, "OOMKilled", "Killed")},
		{"show -p", "MemoryMax=536870912", "NoKill Limit=512MiB"},
		{"a program's own line", "level=info MemoryMax=536870912", ""},
	})
}

func TestDaemons(t *testing.T) {
	check(t, recording.OOMD, []sample{
		{"pressure",
			"Mar 05 03:12:09 n1 systemd-oomd[5]: Killed /system.slice/api.service due to memory pressure for " +
				"/system.slice being 71.02% > 50.00% for > 20s with reclaim activity",
			"Evicted At=Mar 5 03:12:09 Unit=api.service"},
		{"swap", "Killed /system.slice/api.service due to memory used (95) / total (100) and " +
			"swap used (95) / total (100) being more than 90.00%", "Evicted Unit=api.service"},
	})
	const want = "Evicted Program=api PID=70 Scope=host RSS=900MiB"
	check(t, recording.EarlyOOM, []sample{
		{"1.6", `sending SIGTERM to process 70 uid 0 "api": badness 900, VmRSS 900 MiB`, want},
		{"1.8", `sending SIGKILL to process 70 uid 0 "api": oom_score 900, VmRSS 900 MiB, cmdline "api --key hunter2"`,
			want},
		{"its test at the start", `sending 0 (no-op signal) to process 70 uid 0 "api": oom_score 9, VmRSS 9 MiB`, ""},
	})
}
