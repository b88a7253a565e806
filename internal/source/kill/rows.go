package kill

import (
	"regexp"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
)

// Rows reads the tables of kubectl get pods, kubectl get events and docker ps, and docker events.
var Rows = notices(
	[]string{"OOMKilled", "System OOM", "low on resource", "Exited (137)", "ing (137)", "container oom "},
	notice{newForm("OOMKilled",
		`(?:[a-z0-9-]+ +)??(?:pod/)?([a-z0-9][a-z0-9.-]*)\s+\d+/\d+\s+(?:Init:)?OOMKilled\s+(\d+)\b`), podRow},
	notice{newForm("System OOM", `System OOM encountered(?:, victim process: ([^,]+)(?:, pid: (\d+))?)?`), systemOOM},
	notice{newForm("low on resource", `\bEvicted\s.*?(The node was low on resource: .*)`), evictionRow},
	notice{newForm(" (137) ", `\b((?:Exited|Restarting) \(137\)) [\w ]+? ago(?:\s+(?:.*\s)?([a-zA-Z0-9][\w.-]+))?$`),
		containerRow},
	notice{newForm("container oom ", `container oom ([0-9a-f]{64}) \((?:(?:.*, )?name=([\w.-]+))?`), dockerOOM},
)

func podRow(m match) (recording.Exit, bool) {
	e := recording.Exit{Cause: recording.OOMKilled, From: recording.Kubernetes, Message: reasonOOMKilled}
	e.Pod, e.Restarts = m.groups[1], count(m.groups[2])
	return e, true
}

// systemOOM has no scope: the kubelet also reports kills within a container so.
func systemOOM(m match) (recording.Exit, bool) {
	e := recording.Exit{Cause: recording.OOMKilled, From: recording.Kubernetes, Message: "System OOM encountered"}
	e.Program, e.PID = m.groups[1], number(m.groups[2])
	return e, true
}

var eventObject = regexp.MustCompile(`\s[Pp]od/(\S+)`)

// evictionRow leaves the events in a description, which name no pod, to the pod's own fields.
func evictionRow(m match) (recording.Exit, bool) {
	object := eventObject.FindStringSubmatch(m.groups[0])
	if object == nil {
		return recording.Exit{}, false
	}
	e, _ := (&pod{name: object[1], reason: reasonEvicted, message: m.groups[1]}).eviction()
	return e, e.Cause == recording.Evicted
}

var shortID = regexp.MustCompile(`\b[0-9a-f]{12,64}\b`)

// containerRow has the name last in docker ps, and first in docker compose ps.
func containerRow(m match) (recording.Exit, bool) {
	e := recording.Exit{Cause: recording.Killed, From: recording.Docker, Message: m.groups[1]}
	e.Container = m.groups[2]
	if first := strings.Fields(string(m.head.Prefix)); len(first) > 0 && shortID.FindString(first[0]) == first[0] {
		e.ContainerID = first[0]
	} else if len(first) > 0 && e.Container == "" {
		e.Container = first[0]
	}
	return e, true
}

func dockerOOM(m match) (recording.Exit, bool) {
	e := recording.Exit{Cause: recording.OOMKilled, From: recording.Docker, Message: "container oom"}
	e.ContainerID, e.Container = m.groups[1], m.groups[2]
	return e, true
}
