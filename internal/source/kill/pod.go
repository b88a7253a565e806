package kill

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A pod is what kubectl showed of one, in any of its formats.
type pod struct {
	name, uid string
	// reason and message say why the kubelet ended the whole pod.
	reason, message string
	deleted         bool
	// limit is the pod's own, from Kubernetes 1.32 on.
	limit      *units.Bytes
	containers []*container
	// unhealthy has the containers that failed a probe, and "" for an event that names none.
	unhealthy map[string]bool
}

type container struct {
	// Exit has what holds for all its runs.
	recording.Exit
	// limitsSeen tells a container without a limit from a record that is cut short.
	limitsSeen bool
	last, now  termination
}

// A termination is the end of one run. It is zero for a run that goes on.
type termination struct {
	reason            string
	status            int
	containerID       string
	started, finished time.Time
}

const (
	reasonOOMKilled = "OOMKilled"
	reasonEvicted   = "Evicted"
	// reasonLost comes with a status of 137 that the kubelet made up.
	reasonLost = "ContainerStatusUnknown"
)

func (p *pod) exits() (exits []recording.Exit) {
	evicted, blamed := p.eviction()
	untold := evicted.Cause == recording.Evicted
	for _, c := range p.containers {
		base, before := c.Exit, len(exits)
		base.From, base.Pod, base.PodUID, base.Limit = recording.Kubernetes, p.name, p.uid, cmp.Or(c.Limit, p.limit)
		if c.last.finished.IsZero() || !c.last.finished.Equal(c.now.finished) {
			if e, ok := p.ended(base, c, c.last, ""); ok {
				exits = append(exits, e)
			}
		}
		e, ok := p.ended(base, c, c.now, p.endedBecause())
		switch usage, named := blamed[c.Container]; {
		case evicted.Cause == recording.Evicted && (named || len(blamed) == 0 && len(p.containers) == 1):
			e.Cause, e.Scope, e.Message, e.Usage = evicted.Cause, evicted.Scope, evicted.Message, usage
			exits, untold = append(exits, e), false
		case ok && (evicted.Cause != recording.Evicted || e.Cause.ForMemory()):
			exits = append(exits, e)
		case len(exits) == before:
			exits = append(exits, base)
		}
	}
	if untold {
		exits = append(exits, evicted)
	}
	return exits
}

// endedBecause is the reason for which the kubelet stops all the containers, if it has one.
func (p *pod) endedBecause() string {
	if p.deleted && p.reason == "" {
		return "the pod was deleted, and did not stop in time"
	}
	return cmp.Or(p.message, p.reason)
}

// ended gives false for a run that no SIGKILL ended.
func (p *pod) ended(e recording.Exit, c *container, t termination, because string) (recording.Exit, bool) {
	e.ContainerID, e.At, e.Lived = t.containerID, t.finished, lived(t.started, t.finished)
	switch {
	case t.reason == reasonOOMKilled:
		// The reason is the same where the node ran out, so a limit does not show whose memory it was.
		if e.Cause, e.Message = recording.OOMKilled, t.reason; c.limitsSeen && e.Limit == nil {
			e.Scope = recording.HostScope
		}
	case t.status != killStatus || t.reason == reasonLost:
		return e, false
	case because != "":
		e.Cause, e.Message = recording.KilledOtherwise, because
	case p.mayHaveFailedProbe(c.Container):
		e.Cause, e.Message = recording.KilledOtherwise, "it failed a liveness or startup probe"
	default:
		e.Cause, e.Message = recording.Killed, "exit code 137"
	}
	return e, true
}

var (
	lowOnMemory = regexp.MustCompile(`The node was low on resource: \[?(?:memory|MemoryPressure)\b`)
	wasUsing    = regexp.MustCompile(`Container (\S+) was using (\w+)`)
)

// eviction is zero unless the kubelet ended the pod for memory. It gives the working set of
// each container that was above its request.
func (p *pod) eviction() (e recording.Exit, blamed map[string]*units.Bytes) {
	if p.reason != reasonEvicted || !lowOnMemory.MatchString(p.message) {
		return e, nil
	}
	e = recording.Exit{Cause: recording.Evicted, From: recording.Kubernetes, Scope: recording.HostScope,
		Message: p.message}
	e.Pod, e.PodUID, blamed = p.name, p.uid, map[string]*units.Bytes{}
	for _, m := range wasUsing.FindAllStringSubmatch(p.message, -1) {
		usage := memoryQuantity(m[2])
		if blamed[m[1]] = usage; orZero(usage) > orZero(e.Usage) {
			e.Container, e.Usage = m[1], usage
		}
	}
	return e, blamed
}

var failedProbe = newForm(" probe",
	`(?:Container (\S+) )?failed (?:liveness|startup) probe|(?:Liveness|Startup) probe failed`)

// mayHaveFailedProbe also holds where the event or the container has no name.
func (p *pod) mayHaveFailedProbe(name string) bool {
	return p.unhealthy[name] || name == "" && len(p.unhealthy) > 0 || p.unhealthy[""] && len(p.unhealthy) == 1
}

func (p *pod) probeFailed(container string) {
	if p.unhealthy == nil {
		p.unhealthy = map[string]bool{}
	}
	p.unhealthy[container] = true
}

func exitsOfPods(pods []*pod) (exits []recording.Exit) {
	for _, p := range pods {
		exits = append(exits, p.exits()...)
	}
	return exits
}

// memoryQuantity reads Kubernetes's notation, in which m is always a thousandth.
func memoryQuantity(text string) *units.Bytes {
	if digits, milli := strings.CutSuffix(text, "m"); milli {
		return size(digits+"e-3", 1)
	}
	b, err := units.ParseBytes(text)
	if err != nil {
		return nil
	}
	return &b
}

func cpuQuantity(text string) *float64 {
	n, err := strconv.ParseFloat(strings.Replace(text, "m", "e-3", 1), 64)
	if err != nil {
		return nil
	}
	return cores(n, 1)
}

// containerID takes the runtime's name off, as in containerd://.
func containerID(text string) string { return containerInPath.FindString(text) }
