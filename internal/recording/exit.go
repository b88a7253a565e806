package recording

import (
	"cmp"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// An Exit is one record of how a process ended, and under which limits. A nil
// field, a zero time and an empty string are unknown.
type Exit struct {
	Cause Cause
	From  Witness
	// Also are the other witnesses of the same end, whose records this one sums up.
	Also []Witness
	// OtherRun says that it is not the end of the run that the recording's other sources show.
	OtherRun bool
	At       time.Time // as package clock gives it
	Names
	// Message is the reason in the record's own words, on one line: "fatal error: concurrent map writes".
	Message string

	// Scope says whose memory ran out.
	Scope Scope
	// Limit is the memory limit of its container or unit; also nil where there is none.
	Limit *units.Bytes
	// HostMemory is all that the machine has.
	HostMemory *units.Bytes
	// RSS is its size at the end, and FileRSS the part of that which is mapped files.
	RSS, FileRSS *units.Bytes
	// Cache is what else counted against the limit, and could not be freed: tmpfs and shared memory.
	Cache *units.Bytes
	// Usage is of its whole container or unit, with some page cache: at the end, or at its peak.
	// It is the only size that systemd and the kubelet give.
	Usage *units.Bytes

	Lived    *time.Duration
	Restarts *int64 // of its container or unit, for any cause
	CPUQuota *float64
	// GOGC and GOMEMLIMIT are as its environment had them.
	GOGC, GOMEMLIMIT string

	// Asked is the block that the runtime could not get, and InUse what it held by then.
	Asked, InUse *units.Bytes
	// Stack is of the goroutine that asked, or that crashed. It is as a HeapSample's.
	Stack []*Frame
}

// Names are what a record calls a process.
type Names struct {
	// Program is the kernel's name for it: at most 15 bytes of its executable's.
	Program string
	PID     int
	// Unit is systemd's, with its suffix: "api.service".
	Unit           string
	Pod, Container string
	// ContainerID is hexadecimal, and PodUID has hyphens.
	ContainerID, PodUID string
}

// Title is the name that people know the process by, or empty.
func (n Names) Title() string {
	if n.Pod != "" && n.Container != "" {
		return n.Pod + "/" + n.Container
	}
	return cmp.Or(n.Pod, n.Container, n.Program, n.Unit, n.ShortID())
}

// ShortID is ContainerID as docker ps prints it.
func (n Names) ShortID() string { return n.ContainerID[:min(len(n.ContainerID), 12)] }

// A Cause is why a process ended.
type Cause int

// The causes. Of two that are given for one end, the later says more, but for Killed.
const (
	// NoKill is of a container that runs, or ended in an ordinary way. Its record gives only limits.
	NoKill Cause = iota
	// Quit is SIGQUIT or SIGABRT from someone who wanted a dump of the goroutines.
	Quit
	// Crash is a panic, or a fatal error other than OutOfMemory.
	Crash
	// KilledOtherwise is SIGKILL for a reason that the record names, such as a failed liveness probe.
	KilledOtherwise
	// Killed is SIGKILL, or exit status 137, with no reason given.
	Killed
	// Evicted is an end for lack of memory, by the kubelet, systemd-oomd or earlyoom.
	Evicted
	// OOMKilled is the kernel's kill for lack of memory.
	OOMKilled
	// OutOfMemory is the runtime's own fatal error: the system refused it memory.
	OutOfMemory
)

// ForMemory reports whether the cause is surely a lack of memory.
func (c Cause) ForMemory() bool { return c == Evicted || c == OOMKilled || c == OutOfMemory }

// BySignal reports whether the process was ended from outside, with no chance to say so.
func (c Cause) BySignal() bool { return c >= KilledOtherwise && c <= OOMKilled }

// A Witness is who wrote an Exit. Its text is the source's name in reports.
type Witness string

// The witnesses.
const (
	Kernel     Witness = "kernel log"
	Kubernetes Witness = "Kubernetes"
	KubeState  Witness = "kube-state-metrics"
	CAdvisor   Witness = "cAdvisor"
	Docker     Witness = "Docker"
	Systemd    Witness = "systemd"
	OOMD       Witness = "systemd-oomd"
	EarlyOOM   Witness = "earlyoom"
	Runtime    Witness = "traceback"
	Parent     Witness = "exit status" // a shell, go run or a supervisor
)

// A Scope is whose memory ran out.
type Scope int

// The scopes.
const (
	UnknownScope Scope = iota
	CgroupScope        // of its container, pod or unit
	HostScope
)
