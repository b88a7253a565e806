package kill_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
)

const (
	cgroupKill = "Program=app PID=89 Scope=cgroup Limit=64MiB RSS=66420KiB FileRSS=4KiB Cache=0 Usage=64MiB"
	groupKill  = "Program=app PID=99 Scope=cgroup Limit=64MiB RSS=25288KiB FileRSS=4KiB Cache=39616KiB Usage=64MiB"
	hostKill   = "Program=app PID=104 Scope=host HostMemory=995604KiB RSS=866076KiB FileRSS=4KiB"
)

func TestRealKernel(t *testing.T) {
	cgroup, group, host := file(t, "linux-6.1-cgroup.txt"), file(t, "linux-6.1-group.txt"),
		file(t, "linux-6.1-host.txt")
	const oom = "OOMKilled "
	check(t, recording.Kernel, []sample{
		{"three kills", cgroup + group + host, oom + cgroupKill + "\n" + oom + groupKill + "\n" + oom + hostKill},
		{"kmsg", file(t, "linux-6.1-kmsg.txt"),
			oom + strings.Replace(strings.TrimSuffix(groupKill, " Usage=64MiB"), " Limit=64MiB", "", 1)},
		{"newest first", newestFirst(cgroup + host), oom + hostKill + "\n" + oom + cgroupKill},
		{"a group, newest first", newestFirst(group), oom + groupKill},
		{"cut before the usage", from(cgroup, "memory: usage"), oom + cgroupKill},
		{"cut before the victim", from(cgroup, "Killed process") + host,
			oom + "Program=app PID=89 Scope=cgroup RSS=66420KiB FileRSS=4KiB\n" + oom + hostKill},
		{"cut after the usage", upTo(cgroup, "stats for"), oom + "Scope=cgroup Limit=64MiB Usage=64MiB"},
		{"cut after the table", upTo(cgroup, "oom-kill:"), oom + strings.Replace(cgroupKill, " FileRSS=4KiB", "", 1)},
		{"cut, and none has half", upTo(group, "oom-kill:"), oom + "Scope=cgroup Limit=64MiB Cache=40MiB Usage=64MiB"},
		{"cut after the summary", upTo(host, "Killed process"), oom + strings.TrimSuffix(hostKill, " FileRSS=4KiB")},
		{"only the free memory", upTo(from(host, "Mem-Info"), "Tasks state"), ""},
		{"larger pages", strings.Replace(host, "1*4kB", "1*64kB", 1),
			oom + strings.Replace(hostKill, "995604", "15929664", 1)},
		{"larger pages, by the table", strings.Replace(from(host, "pages RAM"), "519986", " 32499", 1),
			oom + strings.Replace(hostKill, "995604", "15929664", 1)},
	})
}

func TestKernelPrefixes(t *testing.T) {
	record := file(t, "linux-6.1-cgroup.txt")
	for _, c := range []struct{ name, first, later, at string }{
		{"journalctl -o cat", "", "", ""},
		{"a longer uptime", "[ 9999.999999] ", "[10000.000001] ", ""},
		{"dmesg -T", "[Tue Mar  5 03:12:09 2024] ", "[Tue Mar  5 03:12:10 2024] ", "2024-03-05 03:12:10"},
		{"dmesg -H", "[Mar 5 03:12] ", "[  +0.000012] ", "Mar 5 03:12:00"},
		{"dmesg -H, later in a minute", "[Mar15 03:12] eth0: up\n[  +4.000012] ", "[  +0.000012] ", "Mar 15 03:12:00"},
		{"dmesg -x", "kern  :warn  : [    5.092248] ", "kern  :err   : [    5.092249] ", ""},
		{"dmesg -r", "<4>[    5.092248] ", "<3>[    5.092249] ", ""},
		{"iso", "2024-03-05T03:12:09,000001+01:00 ", "2024-03-05T03:12:09,000002+01:00 ", "2024-03-05 02:12:09 UTC"},
		{"kmsg", "4,392,6658808,-;", "3,393,6658809,-;", ""},
		{"syslog", "Mar  5 03:12:09 n1 kernel: [ 5.1] ", "Mar  5 03:12:09 n1 kernel: [ 5.2] ", "Mar 5 03:12:09"},
	} {
		text := eachLine(record, func(i int, line string) string {
			if _, line, _ = strings.Cut(line, "] "); i == 0 {
				return c.first + line
			}
			return c.later + line
		})
		want := strings.Replace("OOMKilled At="+c.at+" ", "At= ", "", 1) + cgroupKill
		check(t, recording.Kernel, []sample{{c.name, text, want}})
	}
	journal := eachLine(record, func(_ int, line string) string {
		return fmt.Sprintf(`{"__REALTIME_TIMESTAMP":"1709608329000000","SYSLOG_IDENTIFIER":"kernel","MESSAGE":%q}`,
			line[15:])
	})
	check(t, recording.Kernel,
		[]sample{{"journalctl -o json", journal, "OOMKilled At=2024-03-05 03:12:09 UTC " + cgroupKill}})
}

func TestKernelReleases(t *testing.T) {
	check(t, recording.Kernel, []sample{
		{"2.6.32", `Out of memory: kill process 70 (api) score 9911 or a child
Killed process 70 (api) vsz:9000kB, anon-rss:4096kB, file-rss:1024kB`,
			"OOMKilled Program=api PID=70 Scope=host RSS=5MiB FileRSS=1MiB"},
		{"RHEL 6", `Killed process 70, UID 500, (api) total-vm:9000kB, anon-rss:4096kB, file-rss:0kB`,
			"OOMKilled Program=api PID=70 RSS=4MiB FileRSS=0"},
		{"RHEL 7, in a pod",
			`Task in /kubepods/burstable/pod<UID>/<ID> killed as a result of limit of /kubepods/burstable/pod<UID>
memory: usage 102400kB, limit 102400kB, failcnt 8
memory+swap: usage 102400kB, limit 9007199254740988kB, failcnt 0
kmem: usage 0kB, limit 9007199254740988kB, failcnt 0
Memory cgroup stats for /kubepods/burstable/pod<UID>: cache:1024KB rss:0KB inactive_file:0KB active_file:0KB
Memory cgroup stats for /kubepods/burstable/pod<UID>/<ID>: cache:3072KB inactive_file:512KB active_file:512KB
Memory cgroup out of memory: Kill process 70 (api) score 1900 or sacrifice child
Killed process 70 (api), UID 0, total-vm:900000kB, anon-rss:98304kB, file-rss:0kB, shmem-rss:0kB`,
			"OOMKilled Program=api PID=70 ContainerID=<ID> PodUID=<UID> Scope=cgroup Limit=100MiB " +
				"RSS=96MiB FileRSS=0 Cache=3MiB Usage=100MiB"},
		{"a child is sacrificed", `Out of memory: Kill process 70 (api) score 900 or sacrifice child
Killed process 71 (my (odd) job) total-vm:9000kB, anon-rss:4096kB, file-rss:0kB, shmem-rss:0kB
oom_reaper: reaped process 71 (my (odd) job), now anon-rss:0kB, file-rss:0kB, shmem-rss:0kB`,
			"OOMKilled Program=my (odd) job PID=71 Scope=host RSS=4MiB FileRSS=0"},
		{"the size from the table", `x invoked oom-killer: gfp_mask=0x201da, order=0, oom_score_adj=0
[ pid ]   uid  tgid total_vm      rss nr_ptes nr_pmds swapents oom_score_adj name
[   70]     0    70     9000     2048      12       3        0          -500 api
Out of memory: Kill process 70 (api) score 900 or sacrifice child`, "OOMKilled Program=api PID=70 Scope=host RSS=8MiB"},
		{"the table of 6.8", `memory: usage 8192kB, limit 8192kB, failcnt 1
[     70]     0    70   323162     2048     2000       48         0   221184        0             0 api`,
			"OOMKilled Program=api PID=70 Scope=cgroup Limit=8MiB RSS=8MiB Usage=8MiB"},
		{"grep", `[Tue Mar  5 03:12:09 2024] Out of memory: Kill process 70 (api) score 900 or sacrifice child
[Tue Mar  5 04:00:00 2024] Out of memory: Kill process 80 (api) score 900 or sacrifice child
[Tue Mar  5 04:01:01 2024] Out of memory: Kill process 80 (api) score 900 or sacrifice child
[Tue Mar  5 04:02:01 2024] Out of memory: Kill process 80 (api) score 900 or sacrifice child`,
			`OOMKilled At=2024-03-05 03:12:09 Program=api PID=70 Scope=host
OOMKilled At=2024-03-05 04:00:00 Program=api PID=80 Scope=host
OOMKilled At=2024-03-05 04:01:01 Program=api PID=80 Scope=host`},
		{"folded", `Out of memory (oom_kill_allocating_task): Killed process 70 (api) total-vm:9000kB,
  anon-rss:4096kB, file-rss:1024kB,
  shmem-rss:1024kB, UID:0`, "OOMKilled Program=api PID=70 Scope=host RSS=6MiB FileRSS=1MiB"},
		{"cut within a number", `Out of memory: Killed process 70 (api) total-vm:9000kB, anon-rss:40`,
			"OOMKilled Program=api PID=70 Scope=host"},
		{"only the reaper", `oom_reaper: reaped process 70 (api), now anon-rss:0kB, file-rss:0kB, shmem-rss:0kB`,
			"OOMKilled Program=api PID=70"},
		{"no limit", `memory: usage 1024kB, limit 18014398509481983kB, failcnt 0`, "OOMKilled Scope=cgroup Usage=1MiB"},
		{"the limit of all pods", `memory: usage 8388608kB, limit 8388608kB, failcnt 5
oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/kubepods.slice,task_memcg=/kubepods.slice/x,task=api,pid=70,uid=0`,
			"OOMKilled Program=api PID=70 Scope=host HostMemory=8GiB"},
		{"SysRq", `kworker/0:1 invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=-1, oom_score_adj=0
Out of memory: Killed process 70 (api)`, "KilledOtherwise Program=api PID=70"},
		{"a supervisor's own line", `INFO Killed process 70 (worker) after 30s`, ""},
	})
}

func TestCgroupNames(t *testing.T) {
	const inPod = "ContainerID=<ID> PodUID=<UID> "
	for path, want := range map[string]string{
		"/kubepods/pod<UID>/<ID>": inPod,
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<U_ID>.slice/cri-containerd-<ID>.scope": inPod,
		"/kubepods.slice/kubepods-pod<U_ID>.slice/crio-<ID>.scope/container":                                    inPod,
		"/system.slice/containerd.service/kubepods-burstable-pod<U_ID>.slice:cri-containerd:<ID>":               inPod,
		"/system.slice/docker-<ID2>.scope/kubelet.slice/kubelet-kubepods-pod<U_ID>.slice/docker-<ID>.scope":     inPod,
		"/docker/<ID>": "ContainerID=<ID> ",
		"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-<ID>.scope": "ContainerID=<ID> ",

		"/system.slice/api.service/libpod-payload-<ID>": "Unit=api.service ContainerID=<ID> ",
		"/system.slice/system-api.slice/api@1.service":  "Unit=api@1.service ",
	} {
		line := "oom-kill:constraint=CONSTRAINT_NONE,cpuset=/,global_oom,task_memcg=" + path + ",task=api,pid=70,uid=0"
		check(t, recording.Kernel, []sample{{path, line, "OOMKilled Program=api PID=70 " + want + "Scope=host"}})
	}
}
