package kill

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// An oomRecord is what the kernel has said of one kill. Each method that is named
// after a line takes the groups of its form.
type oomRecord struct {
	recording.Exit
	first, stage stage
	// backward is for a log that is newest first.
	backward bool
	// byHand is for the SysRq key, which kills though memory is free.
	byHand bool

	// cgroup is the victim's, and limiter the one whose limit was reached.
	cgroup, limiter string
	shared          *units.Bytes // of the cgroup

	// The victim's sizes. Its line may go on in the next, until it is sized.
	virtual, anon, ownShared *units.Bytes
	sized                    bool
	wraps                    int

	pageSize                units.Bytes
	ramPages, reservedPages int
	tasks                   map[int]task
}

// A task is a row of the kernel's table. Its sizes are in pages.
type task struct {
	name         string
	virtual, rss int
}

// fits reports whether a line can be the next of this record. Its pid is 0 if it names no victim.
func (r *oomRecord) fits(next stage, pid int) bool {
	same := pid == 0 || r.PID == 0 || pid == r.PID
	switch {
	case next == r.stage:
		return next == detailed
	case r.backward:
		return next < r.stage && same
	case next > r.stage:
		return same || r.stage == chosen // old kernels kill a child of the chosen process first
	}
	return pid != 0 && pid == r.PID && next < r.first
}

func (r *oomRecord) invoked(m []string) { r.Message, r.byHand = cmp.Or(r.Message, m[1]), m[2] != "" }

func (r *oomRecord) located(m []string) {
	r.Scope, r.cgroup, r.limiter = recording.CgroupScope, m[1], m[2]
}

func (r *oomRecord) charged(m []string) {
	r.Scope, r.Usage, r.Limit = recording.CgroupScope, size(m[1], units.KiB), asLimit(size(m[2], units.KiB))
}

var oldStat = regexp.MustCompile(`(\w+):(\d+)KB`)

// stats has figures on its own line before 5.3, and then comes again for each cgroup within.
func (r *oomRecord) stats(m []string) {
	r.Scope, r.limiter = recording.CgroupScope, cmp.Or(r.limiter, m[1])
	stat := map[string]units.Bytes{}
	for _, pair := range oldStat.FindAllStringSubmatch(m[2], -1) {
		stat[pair[1]] = orZero(size(pair[2], units.KiB))
	}
	shared, known := stat["shmem"]
	if _, whole := stat["active_file"]; whole && !known {
		// Before 4.12, it is the cache that is on no list of file pages.
		shared, known = max(0, stat["cache"]-stat["inactive_file"]-stat["active_file"]), true
	}
	if known {
		r.shared = new(min(noLimit, orZero(r.shared)+shared))
	}
}

// shmem also takes cgroup v1's total_shmem, which counts the cgroups within.
func (r *oomRecord) shmem(m []string) { r.shared = new(max(orZero(r.shared), orZero(size(m[1], 1)))) }

func (r *oomRecord) ram(m []string) {
	r.Scope, r.ramPages = cmp.Or(r.Scope, recording.HostScope), number(m[1])
}

func (r *oomRecord) reserved(m []string) { r.reservedPages = number(m[1]) }

func (r *oomRecord) smallestBlock(m []string) { r.pageSize = orZero(size(m[1], units.KiB)) }

func (r *oomRecord) task(m []string) {
	if r.tasks == nil {
		r.tasks = map[int]task{}
	}
	r.tasks[number(m[1])] = task{name: m[4], virtual: number(m[2]), rss: number(m[3])}
}

var memcgField = regexp.MustCompile(`,(oom|task)_memcg=([^,]+)`)

func (r *oomRecord) summed(m []string) {
	if r.Scope = recording.HostScope; m[1] == "CONSTRAINT_MEMCG" {
		r.Scope = recording.CgroupScope
	}
	for _, field := range memcgField.FindAllStringSubmatch(m[2], -1) {
		if field[1] == "oom" {
			r.limiter = field[2]
		} else {
			r.cgroup = field[2]
		}
	}
	if r.PID == 0 {
		r.Program, r.PID, r.Message = m[3], number(m[4]), "oom-kill:constraint="+m[1]
	}
}

// victim has the kernel's reason, the PID, the name and perhaps the rest of the line.
func (r *oomRecord) victim(m []string) {
	r.PID, r.Program = number(m[2]), m[3]
	if reason := strings.TrimSuffix(m[1], ": "); reason != "" {
		if r.Message, r.Scope = reason, recording.HostScope; strings.HasPrefix(reason, "Memory cgroup") {
			r.Scope = recording.CgroupScope
		}
	}
	if r.wraps = 0; len(m) > 4 {
		r.sizes(m[4])
	}
}

var victimSize = regexp.MustCompile(`(total-vm|anon-rss|file-rss|shmem-rss):(\d+)kB`)

func (r *oomRecord) sizes(text string) {
	for _, m := range victimSize.FindAllStringSubmatch(text, -1) {
		switch b := size(m[2], units.KiB); m[1] {
		case "total-vm":
			r.virtual = b
		case "anon-rss":
			r.anon = b
		case "file-rss":
			r.FileRSS = b
		default:
			r.ownShared, r.sized = b, true
		}
	}
}

func orZero(b *units.Bytes) units.Bytes { return *cmp.Or(b, new(units.Bytes)) }

// pages is nil for none. They are of 4 KiB unless the record shows another size, as on some arm64.
func (r *oomRecord) pages(n int) *units.Bytes {
	page := r.pageSize
	if t := r.tasks[r.PID]; page == 0 && t.virtual > 0 {
		page = orZero(r.virtual) / units.Bytes(t.virtual)
	}
	if page != 16*units.KiB && page != 64*units.KiB {
		page = 4 * units.KiB
	}
	if n <= 0 || units.Bytes(n) >= noLimit/page {
		return nil
	}
	return new(units.Bytes(n) * page)
}

// exit gives false for the figures alone, which the kernel prints on other occasions too.
func (r *oomRecord) exit() (recording.Exit, bool) {
	if r.PID == 0 && r.Message == "" && r.Scope != recording.CgroupScope {
		return recording.Exit{}, false
	}
	e := r.Exit
	e.Cause, e.From, e.Message = recording.OOMKilled, recording.Kernel, cmp.Or(e.Message, "oom-killer")
	e.Names = cgroupNames(cmp.Or(r.cgroup, r.limiter))
	e.PID, e.Program = r.PID, r.Program
	if e.PID == 0 {
		e.PID, e.Program = r.surelyVictim()
	}

	if e.RSS = r.pages(r.tasks[e.PID].rss); r.anon != nil {
		e.RSS = new(*r.anon + orZero(r.FileRSS) + orZero(r.ownShared))
	}
	if r.shared != nil {
		e.Cache = new(max(0, *r.shared-orZero(r.ownShared)))
	}
	e.HostMemory = r.pages(r.ramPages - r.reservedPages)

	switch {
	case r.byHand:
		e.Cause, e.Scope = recording.KilledOtherwise, recording.UnknownScope
		e.Message = "the SysRq key invoked oom-killer"
	case e.Scope == recording.HostScope:
		e.Limit, e.Usage, e.Cache = nil, nil, nil
	case allPods.MatchString(r.limiter):
		// The limit is all that the node gives to pods, and none of this one's.
		e.Scope, e.HostMemory, e.Limit, e.Usage, e.Cache = recording.HostScope, e.Limit, nil, nil, nil
	}
	return e, true
}

// surelyVictim is for a record that is cut before it names one. The kernel takes the
// largest of a cgroup, and one that has most of the limit is that, whatever rows are lost.
func (r *oomRecord) surelyVictim() (pid int, name string) {
	for id, t := range r.tasks {
		if r.Limit != nil && orZero(r.pages(t.rss)) > *r.Limit/2 {
			if pid != 0 {
				return 0, "" // they share their memory
			}
			pid, name = id, t.name
		}
	}
	return pid, name
}
