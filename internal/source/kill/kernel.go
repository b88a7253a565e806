package kill

import (
	"cmp"
	"regexp"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Kernel reads the records of Linux's out-of-memory killer, from 2.6.32 on.
var Kernel = paste.Kind{
	Words: []string{"oom-killer: gfp", "oom-kill:constraint", "Kill process", "Killed process", "oom_reaper:",
		"failcnt ",
		"killed as a result", "pages RAM"},
	Begin: beginKernel,
	New:   func() paste.Parser { return &kernelLog{known: map[recording.Names]int{}} },
}

// A stage is a part of a record. They are in the order in which the kernel prints them.
type stage int

const (
	invoked stage = iota + 1
	located       // in a cgroup, before 5.0
	charged
	detailed // the only one with many lines
	summed   // from 5.0 on
	chosen   // before 5.1
	killed
)

// A kernelLine is one of the messages of mm/oom_kill.c and mm/memcontrol.c.
type kernelLine struct {
	form
	stage stage
	read  func(*oomRecord, []string)
}

const outOfMemory = `((?:Memory cgroup out of memory|Out of [Mm]emory(?: \(oom_kill_allocating_task\))?): )`

// kernelLines can each begin a passage. A group named pid has the victim.
var kernelLines = []kernelLine{
	{newForm("invoked oom-killer", `([^\s;\]]+ invoked oom-killer): gfp_mask=(.*order=-1)?`), invoked,
		(*oomRecord).invoked},
	{newForm("killed as a result", `(?:Task in (\S+) )?killed as a result of limit of (\S+)`), located,
		(*oomRecord).located},
	{newForm("memory: usage", `memory: usage (\d+)kB, limit (\d+)kB`), charged, (*oomRecord).charged},
	{newForm("cgroup stats for", `Memory cgroup stats for (/\S*):(?:$| (.*))`), detailed, (*oomRecord).stats},
	{newForm(" pages RAM", `(\d+) pages RAM$`), detailed, (*oomRecord).ram},
	{newForm("oom-kill:", `oom-kill:constraint=(\w+)(.*?)(?:,task=(.*),pid= *(?P<pid>\d+),.*)?$`), summed,
		(*oomRecord).summed},
	{newForm("ill process", outOfMemory+`[Kk]ill process (?P<pid>\d+) \((.*?)\)(?: score|$)`), chosen,
		(*oomRecord).victim},
	{newForm("Killed process", outOfMemory+`Killed process (?P<pid>\d+)(?:, UID \d+,)? \((.*?)\)([ ,.].*|$)`),
		killed, (*oomRecord).victim},
	// Without its sizes, this could be any supervisor's line.
	{newForm("Killed process",
		`()Killed process (?P<pid>\d+)(?:, UID \d+,)? \((.*)\),?(?: UID \d+,)? ((?:total-vm|vsz):.*)`),
		killed, (*oomRecord).victim},
}

// kernelDetails mean something only within a record.
var kernelDetails = []kernelLine{
	{newForm("shmem ", `(?:^|[\s_;]|\\x0a|#012)shmem (\d+)(?:$|\\x0a|#012)`), detailed, (*oomRecord).shmem},
	{newForm(" pages reserved", `(\d+) pages reserved$`), detailed, (*oomRecord).reserved},
	{newForm("kB = ", `Node \d+ \w+: \d+\*(\d+)kB`), detailed, (*oomRecord).smallestBlock},
	{newForm("  ", `\[ *(\d+)\] +\d+ +\d+ +(\d+) +(\d+)(?: +-?\d+){3,} (.+)`), detailed, (*oomRecord).task},
}

var (
	groupKill = newForm("memory.oom.group", `Tasks in \S+ are going to be killed`)
	reaped    = newForm("oom_reaper: ", `oom_reaper: reaped process (\d+) \((.*)\)`)
	wrapped   = newForm("-rss:", `\b(?:anon|file|shmem)-rss:.*`)
	// dmesg -H gives the time only on the first line of each minute.
	newMinute = regexp.MustCompile(`^\[([A-Z][a-z]{2}) ?(\d\d? \d\d:\d\d)\] `)
)

func beginKernel(line []byte) int {
	if newMinute.Match(line) {
		return 0
	}
	for _, k := range kernelLines {
		if at := k.index(line); at >= 0 {
			return at
		}
	}
	return reaped.index(line)
}

// A kernelLog is a series of records. Grep, or the kernel's rate limit, may have left one line of each.
type kernelLog struct {
	record oomRecord
	exits  []recording.Exit
	// known has the index in exits of each PID and program.
	known  map[recording.Names]int
	minute time.Time
	// group is the kill that takes a whole cgroup with it.
	group *recording.Exit
}

func (k *kernelLog) Take(l paste.Line) bool {
	minute := newMinute.FindSubmatch(l.Text)
	if minute != nil {
		k.minute = clock.Find(string(minute[1]) + " " + string(minute[2]))
	}
	for _, line := range kernelLines {
		if m, ok := line.find(l); ok {
			k.read(line, m)
			return true
		}
	}
	r := &k.record
	for _, line := range kernelDetails {
		if r.stage != 0 && r.fits(detailed, 0) {
			if m, ok := line.find(l); ok {
				k.read(line, m)
				return true
			}
		}
	}
	return k.afterKill(l) || minute != nil
}

func (k *kernelLog) read(line kernelLine, m match) {
	r, pid := &k.record, 0
	if i := line.pattern.SubexpIndex("pid"); i >= 0 {
		pid = number(m.groups[i])
	}
	if !r.fits(line.stage, pid) {
		k.endRecord()
	}
	if line.stage < killed {
		k.group = nil
	}
	if line.stage != detailed {
		r.At = cmp.Or(m.time(), k.minute, r.At)
	}
	r.backward = r.backward || line.stage < r.stage
	r.first, r.stage = cmp.Or(r.first, line.stage), line.stage
	line.read(r, m.groups)
}

// afterKill takes the lines that may follow the one with the victim's sizes.
func (k *kernelLog) afterKill(l paste.Line) bool {
	r := &k.record
	if m, ok := reaped.find(l); ok {
		if r.stage == 0 && len(k.exits) == 0 { // all else was cut off
			r.At, r.first, r.stage = cmp.Or(m.time(), k.minute), killed, killed
			r.PID, r.Program, r.Message = number(m.groups[1]), m.groups[2], m.groups[0]
		}
		r.sized = true
		return true
	}
	if _, ok := groupKill.find(l); ok {
		k.group = new(r.Exit)
		return true
	}
	m, ok := wrapped.find(l)
	if ok = ok && r.stage == killed && !r.sized && r.wraps < maxWraps; ok {
		r.sizes(m.groups[0])
	}
	r.wraps++
	return ok
}

const (
	// maxWraps is for a line that a narrow terminal or YAML has folded.
	maxWraps = 2
	// Within sameKill, two lines with one PID are of one kill.
	sameKill = time.Minute
)

func (k *kernelLog) endRecord() {
	r := k.record
	k.record = oomRecord{}
	// The rest of a cgroup is part of the same kill, which its first victim stands for.
	g := k.group
	withGroup := g != nil && g.PID != 0 && g.PID != r.PID && g.Scope == r.Scope && near(g.At, r.At, sameKill)
	e, ok := r.exit()
	if !ok || withGroup || len(k.exits) > maxRecords {
		return
	}
	i, again := k.known[victimOf(e)]
	if !again || e.PID == 0 || !near(k.exits[i].At, e.At, sameKill) {
		k.known[victimOf(e)], k.exits = len(k.exits), append(k.exits, e)
		return
	}
	if r.backward || k.exits[i].RSS == nil && e.RSS != nil {
		k.exits[i] = e
	}
	// The kill of a whole cgroup names its first victim again, which shows it after grep too.
	for last := len(k.exits) - 1; last > i && e.Scope == recording.CgroupScope && k.exits[last].Limit == nil; last-- {
		delete(k.known, victimOf(k.exits[last]))
		k.exits = k.exits[:last]
	}
}

func victimOf(e recording.Exit) recording.Names {
	return recording.Names{PID: e.PID, Program: e.Program}
}

// near is also true where a time is unknown.
func near(a, b time.Time, within time.Duration) bool {
	return a.IsZero() || b.IsZero() || clock.Sub(a, b).Abs() <= within
}

func (k *kernelLog) End() (*recording.Recording, error) {
	k.endRecord()
	return found(k.exits...)
}
