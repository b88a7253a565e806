package gc

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

// The releases, by minor version, that changed what gctriage reasons about.
const (
	FirstConcurrent = 5  // marks while the program runs
	FirstWithLimit  = 19 // has GOMEMLIMIT
)

// Releases is a span of Go releases, by minor version: 18 is Go 1.18. A zero
// bound is open, so the zero value says nothing.
type Releases struct {
	Oldest, Newest int
}

// Since reports whether the release is certainly Go 1.minor or later.
func (r Releases) Since(minor int) bool { return r.Oldest >= minor }

// Before reports whether the release is certainly older than Go 1.minor.
func (r Releases) Before(minor int) bool { return r.Newest != 0 && r.Newest < minor }

// ReleasesLazily reports whether the release is certainly from Go 1.12 to 1.15. On Linux
// those return pages with MADV_FREE, which leaves them in RSS until memory is short.
func (r Releases) ReleasesLazily() bool { return r.Since(12) && r.Before(16) }

// Known reports whether anything is known of the release.
func (r Releases) Known() bool { return r != Releases{} }

// Overlaps reports whether some release is in both spans.
func (r Releases) Overlaps(other Releases) bool {
	return !r.Before(other.Oldest) && !other.Before(r.Oldest)
}

// Shared gives the releases in both spans, or r where they have none in common.
func (r Releases) Shared(other Releases) Releases {
	if !r.Overlaps(other) {
		return r
	}
	r.Oldest = max(r.Oldest, other.Oldest)
	if r.Newest == 0 || other.Before(r.Newest) {
		r.Newest = other.Newest
	}
	return r
}

// A Version is what is known of a process's Go release.
type Version struct {
	Name string // such as "go1.26.8"; empty unless a source names it
	Releases
}

var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`go1\.(\d{1,3})(\.\d+|rc\d+|beta\d+)?`)
})

// ParseVersion finds a name such as "go1.26.8" in text, as runtime.Version
// gives it. Without one it returns the zero Version.
func ParseVersion(text string) Version {
	match := versionPattern().FindStringSubmatch(text)
	if match == nil {
		return Version{}
	}
	minor, _ := strconv.Atoi(match[1])
	return Version{match[0], Releases{minor, minor}}
}

// Within narrows the version to the releases that a source's shape allows. A
// name stands, and so does what is known against a span that contradicts it.
func (v Version) Within(span Releases) Version {
	if v.Name == "" {
		v.Releases = v.Shared(span)
	}
	return v
}

// String names the release for a reader.
func (v Version) String() string {
	switch {
	case v.Name != "":
		return "Go " + v.Name[len("go"):]
	case !v.Known():
		return "an unknown Go release"
	case v.Newest == 0:
		return fmt.Sprintf("Go 1.%d or later", v.Oldest)
	case v.Oldest == v.Newest:
		return fmt.Sprintf("Go 1.%d", v.Oldest)
	}
	return fmt.Sprintf("Go 1.%d to 1.%d", v.Oldest, v.Newest)
}
