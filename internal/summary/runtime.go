package summary

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/gctriage/gctriage/internal/recording"
)

// Runtime is what is known of the process's Go release.
type Runtime struct {
	Version string // such as "go1.26.8"; empty unless a source names it
	recording.Releases
}

// FirstWithLimit is the release that brought GOMEMLIMIT.
const FirstWithLimit = 19

var versionPattern = regexp.MustCompile(`go1\.(\d{1,3})(\.\d+|rc\d+|beta\d+)?`)

// named records a version that a source gave, such as "go1.26.8".
func (r *Runtime) named(version string) {
	match := versionPattern.FindStringSubmatch(version)
	if match == nil || r.Version != "" {
		return
	}
	minor, _ := strconv.Atoi(match[1])
	r.Version, r.Releases = match[0], recording.Releases{Oldest: minor, Newest: minor}
}

// narrow records the releases that a source's shape allows.
func (r *Runtime) narrow(to recording.Releases) {
	if r.Version != "" || r.Before(to.Oldest) || to.Newest != 0 && to.Newest < r.Oldest {
		return
	}
	r.Oldest = max(r.Oldest, to.Oldest)
	if r.Newest == 0 || to.Newest != 0 && to.Newest < r.Newest {
		r.Newest = to.Newest
	}
}

// Since reports whether the release is certainly Go 1.minor or later.
func (r Runtime) Since(minor int) bool { return r.Oldest >= minor }

// Before reports whether the release is certainly older than Go 1.minor.
func (r Runtime) Before(minor int) bool { return r.Newest != 0 && r.Newest < minor }

// Known reports whether anything is known of the release.
func (r Runtime) Known() bool { return r.Releases != recording.Releases{} }

func (r Runtime) String() string {
	switch {
	case r.Version != "":
		return "Go " + r.Version[len("go"):]
	case !r.Known():
		return "an unknown Go release"
	case r.Newest == 0:
		return fmt.Sprintf("Go 1.%d or later", r.Oldest)
	case r.Oldest == r.Newest:
		return fmt.Sprintf("Go 1.%d", r.Oldest)
	}
	return fmt.Sprintf("Go 1.%d to 1.%d", r.Oldest, r.Newest)
}
