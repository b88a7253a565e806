package child

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/proc"
)

const (
	// Samples start close together, for short programs, and spread out.
	firstInterval = 2 * time.Millisecond
	usualInterval = 50 * time.Millisecond
	// They spread further for a program with many threads, up to this.
	longestInterval = 500 * time.Millisecond
	threadInterval  = time.Millisecond
	// rssSlack covers the kernel's RSS counters, which lag by a few pages a CPU.
	rssSlack = units.MiB
)

// A sampler reads from /proc what rusage does not say.
type sampler struct {
	dir    exchange
	script bool
	begin  time.Time

	living map[int]*observed
	// largest is the Go program with the highest peak, or else any process.
	largest    *observed
	goPrograms int
	ended      proc.Schedule // of threads that are gone
	versions   map[string]string
}

// observed is one process, as it was last seen.
type observed struct {
	pid         int
	executable  string
	goVersion   string
	env         []string
	stderr      string
	first, last time.Time
	peak, files units.Bytes
	cpu         time.Duration
	threads     proc.Schedules
}

// newSampler must come just before the command starts.
func newSampler(dir exchange, script bool) *sampler {
	lowerOwnPeak()
	return &sampler{dir: dir, script: script, begin: time.Now(), living: map[int]*observed{}, versions: map[string]string{}}
}

// sample gives the memory that the family holds, and the time to the next sample.
func (s *sampler) sample(f *family, command int) (rss units.Bytes, next time.Duration) {
	f.reapOrphans(command)
	var tools []int
	if s.script {
		tools = s.dir.pids(".tool")
	}
	members := f.members(tools)
	for pid, gone := range s.living {
		if !slices.Contains(members, pid) {
			s.ended = s.ended.Plus(gone.threads.Except(nil))
			delete(s.living, pid)
		}
	}
	var private, files units.Bytes
	threads := 0
	for _, pid := range members {
		seen, now := s.identify(pid), proc.ReadMemory(pid)
		if seen == nil || now.Resident == 0 {
			continue
		}
		s.update(seen, now)
		// Mapped files are mostly shared among the members.
		private, files = private+now.Resident-now.Files, max(files, now.Files)
		rss = max(rss, now.Peak)
		threads += len(seen.threads)
	}
	next = min(max(time.Since(s.begin)/4, firstInterval), usualInterval)
	return max(rss, private+files), min(max(next, time.Duration(threads)*threadInterval), longestInterval)
}

// identify finds what is known of a process, and starts anew after an exec. It
// gives nil for one that still runs this executable on its way to another.
func (s *sampler) identify(pid int) *observed {
	executable := proc.Executable(pid)
	seen := s.living[pid]
	if seen != nil && (seen.executable == executable || executable == "") {
		return seen
	}
	// Between fork and exec, a process shows its parent's memory.
	if own, _ := proc.ReadStat(pid); own.Borrowed || strings.Contains(string(proc.Read(pid, "cmdline")), helperMark) {
		return nil
	}
	seen = &observed{pid: pid, executable: executable, first: time.Now()}
	s.living[pid] = seen
	if s.script {
		version, known := s.versions[executable]
		if !known {
			version = goVersion(proc.Path(pid, "exe"))
			s.versions[executable] = version
		}
		if seen.goVersion = version; version != "" {
			s.goPrograms++
		}
	}
	return seen
}

// update takes the readings that vanish with a process, in case this sample is its
// last.
func (s *sampler) update(seen *observed, now proc.Memory) {
	seen.last = time.Now()
	if now.Peak > seen.peak {
		seen.peak, seen.files = now.Peak, now.Files
	}
	if seen.goVersion != "" && len(seen.env) < 2 { // it reads as empty during exec
		seen.env = strings.Split(string(proc.Read(seen.pid, "environ")), "\x00")
	}
	if target, err := os.Readlink(proc.Path(seen.pid, "fd/2")); err == nil {
		seen.stderr = target
	}
	if own, ok := proc.ReadStat(seen.pid); ok {
		seen.cpu = own.CPU
	}
	threads := proc.ReadSchedules(seen.pid)
	s.ended = s.ended.Plus(seen.threads.Except(threads))
	seen.threads = threads
	if s.largest == nil || seen.outranks(s.largest) {
		s.largest = seen
	}
}

func (a *observed) outranks(b *observed) bool {
	if (a.goVersion == "") != (b.goVersion == "") {
		return a.goVersion != ""
	}
	return a.peak > b.peak
}

// subject is the running Go program that a script stands for, or 0.
func (s *sampler) subject() int {
	if s.largest == nil || s.largest.goVersion == "" || s.living[s.largest.pid] != s.largest {
		return 0
	}
	return s.largest.pid
}

// finish completes and corrects a record that holds rusage's figures.
func (s *sampler) finish(r *record, stderr *os.File) {
	u := &r.Usage
	for _, seen := range s.living {
		s.ended = s.ended.Plus(seen.threads.Except(nil))
	}
	// A share from a small part of the run would only show its start.
	if runnable := s.ended.Running + s.ended.Waiting; runnable > 0 && s.ended.Running > u.CPU/2 {
		u.WaitShare = new(s.ended.Waiting.Seconds() / runnable.Seconds())
	}
	// A child's ru_maxrss starts from its parent's peak, so a figure that is no
	// higher than the monitor's own says nothing. Samples must do then, if they
	// reach to near the end.
	tools := len(s.dir.pids(".tool")) > 0 && !r.Nested
	if tools || *u.PeakRSS <= proc.ReadMemory(os.Getpid()).Peak+rssSlack {
		u.PeakRSS = nil
		if s.largest != nil && (tools || s.largest.last.Sub(s.begin) > u.Wall*3/4) {
			u.PeakRSS = &s.largest.peak
		}
	}
	if s.largest == nil {
		return
	}
	if u.PeakRSS != nil {
		u.FileRSS = new(min(s.largest.files, *u.PeakRSS))
	}
	if s.largest.goVersion != "" {
		s.describeSubject(r, tools)
	}
	if u.Traced && s.largest.stderr != "" && s.largest.stderr != pipeName(stderr) {
		u.Traced = false
		r.Untraced = "its standard error goes elsewhere; leave that alone, or give that log to gctriage analyze"
	}
}

// describeSubject makes a script's record that of the Go program in it.
func (s *sampler) describeSubject(r *record, tools bool) {
	u, subject := &r.Usage, s.largest
	r.Name, u.GoVersion = programName(subject.executable), subject.goVersion
	if len(subject.env) > 1 {
		u.GOGC, u.GOMEMLIMIT = getEnv(subject.env, "GOGC"), getEnv(subject.env, "GOMEMLIMIT")
		if _, u.Traced = withoutTrace(getEnv(subject.env, "GODEBUG")); !u.Traced {
			r.Untraced = "the script replaces GODEBUG; make it add to the value that it is given"
		}
	}
	if s.goPrograms > 1 {
		return
	}
	// The time after the last cycle counts as the program's, so a script's own
	// must be taken off. Less than this is within the sampling error.
	if life := subject.last.Sub(subject.first) + usualInterval; u.Wall-life > 2*usualInterval {
		u.Wall = life
	}
	if tools {
		u.CPU = subject.cpu
	}
}

// pipeName is how /proc shows a pipe.
func pipeName(pipe *os.File) string {
	name, _ := os.Readlink(proc.Path(os.Getpid(), "fd/"+fileOf(int(pipe.Fd()), "")))
	return name
}
