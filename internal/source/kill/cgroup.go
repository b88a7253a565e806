package kill

import (
	"regexp"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
)

var (
	// systemd's driver writes a pod's UID with underscores. That of a static pod is one number.
	podInPath       = regexp.MustCompile(`pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})\b`)
	containerInPath = regexp.MustCompile(`\b[0-9a-f]{64}\b`)
	// holderUnit has the units that only hold others' processes.
	holderUnit = regexp.MustCompile(`^(user@\d+|docker|containerd|crio)\.service$|\.slice$`)
	// allPods is the cgroup of all of a node's pods, or of one of their classes.
	allPods = regexp.MustCompile(`kubepods(?:[-/](?:burstable|besteffort))?(?:\.slice)?$`)
)

// cgroupNames reads the path of a cgroup, or the name of a unit.
func cgroupNames(path string) (n recording.Names) {
	for part := range strings.SplitSeq(path, "/") {
		if m := podInPath.FindStringSubmatch(part); m != nil {
			n.PodUID, n.Unit = strings.ReplaceAll(m[1], "_", "-"), ""
		}
		switch id := containerInPath.FindString(part); {
		case id != "":
			n.ContainerID = id
		case holderUnit.MatchString(part):
		case strings.HasSuffix(part, ".service"), strings.HasSuffix(part, ".scope"):
			n.Unit = part
		}
	}
	return n
}
