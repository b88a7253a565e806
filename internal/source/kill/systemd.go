package kill

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Systemd reads systemd's lines in the journal, and systemctl status, which ends with some of them.
var Systemd = paste.Kind{
	Words: []string{"OOM killer", "oomd killed", "with result '", "s=9/KILL", "status=137", "timed out. Killing",
		"signal SIGKILL",
		"(Result: ", "Loaded: loaded", "signal=KILL"},
	Begin: beginSystemd,
	New:   func() paste.Parser { return &journal{units: map[string]*unit{}} },
}

// A step is a kind of line that one run of a unit has at most once.
type step int

const (
	started step = iota
	timedOut
	signalled
	outOfMemoryNoted
	exited
	failed
	consumed
	restarted
)

// A unitLine has the unit in its first group.
type unitLine struct {
	form
	step step
	read func(*run, []string)
}

const unitName = `([\w:.@\\-]+\.(?:service|scope))`

var unitLines = []unitLine{
	{newForm("Started ", `Started `+unitName+`(?: - |\.$)`), started, func(*run, []string) {}},
	{newForm("timed out. Killing", unitName+`:? (.*timed out)\. Killing`), timedOut,
		func(r *run, m []string) { r.because = m[2] }},
	{newForm("Sent signal SIGKILL", unitName+`: (Sent signal SIGKILL to main process .*)`), signalled,
		func(r *run, m []string) { r.because = m[2] }},
	{newForm("OOM killer",
		unitName+`: (A process of this unit has been killed by the OOM killer|The kernel OOM killer killed .*)`),
		outOfMemoryNoted, func(r *run, m []string) { r.Cause, r.Message = recording.OOMKilled, m[2] }},
	{newForm("oomd killed", unitName+`: (systemd-oomd killed .*)`), outOfMemoryNoted,
		func(r *run, m []string) { r.Cause, r.Message = recording.Evicted, m[2] }},
	{newForm("ain process exited", unitName+`: ([Mm]ain process exited, code=\w+, status=(9/KILL|137\b)?.*)`), exited,
		func(r *run, m []string) { r.mainExited(m[3] != "", m[2]) }},
	{newForm("Failed with result", unitName+`: Failed with result '([\w-]+)'`), failed,
		func(r *run, m []string) { r.result = m[2] }},
	{newForm(": Consumed ", unitName+`: Consumed .*?(?:over (.*) wall clock time)?, (\S+) memory peak`), consumed,
		func(r *run, m []string) { r.Lived, r.Usage = timeSpan(m[2]), systemdSize(m[3]) }},
	{newForm("restart counter is", unitName+`: Scheduled restart job.*, restart counter is at (\d+)`), restarted,
		func(r *run, m []string) { r.Restarts = count(m[2]) }},
}

func beginSystemd(line []byte) int {
	for _, u := range unitLines {
		if at := u.index(line); at >= 0 {
			return at
		}
	}
	return beginStatus(line)
}

// A run is what systemd has said of one run of a unit.
type run struct {
	recording.Exit
	steps          []step
	started, heard time.Time
	// sigkill is how the main process ended, if by that signal. because is why systemd sent it.
	sigkill, because string
	result           string
}

func (r *run) mainExited(killed bool, words string) {
	if killed {
		r.sigkill = words
	}
}

// exit has no cause, and no time, for a run that ended in another way.
func (r *run) exit() recording.Exit {
	e := r.Exit
	e.From, e.Lived = recording.Systemd, cmp.Or(e.Lived, lived(r.started, e.At))
	switch result := "result '" + r.result + "'"; {
	case e.Cause != recording.NoKill:
	case r.result == "oom-kill":
		e.Cause, e.Message = recording.OOMKilled, result
	case r.sigkill == "":
		e.At, e.Lived, e.Usage = time.Time{}, nil, nil
	case r.because != "" || r.result == "timeout" || r.result == "watchdog":
		e.Cause, e.Message = recording.KilledOtherwise, cmp.Or(r.because, result)
	default:
		e.Cause, e.Message = recording.Killed, r.sigkill
	}
	return e
}

type unit struct {
	name   string
	run    run
	kills  []recording.Exit
	status *run // nil without systemctl status
}

func (u *unit) endRun() {
	if e := u.run.exit(); e.Cause != recording.NoKill {
		u.kills = append(u.kills, e)
	}
	u.run = run{}
}

// A journal is the lines of all units, which may be mixed.
type journal struct {
	units map[string]*unit
	order []*unit
	// shown is the unit whose status is being read, or nil.
	shown *unit
}

func (j *journal) unit(name string) *unit {
	if j.units[name] == nil {
		j.units[name] = &unit{name: name}
		j.order = append(j.order, j.units[name])
	}
	return j.units[name]
}

// oneEnd is above the 90 s that systemd gives each stage of a stop. A line after a longer gap is of another end.
const oneEnd = 2 * time.Minute

func (j *journal) Take(l paste.Line) bool {
	for _, line := range unitLines {
		if m, ok := line.find(l); ok {
			j.unit(m.groups[1]).read(line, m)
			return true
		}
	}
	return j.takeStatus(l)
}

func (u *unit) read(line unitLine, m match) {
	r, at := &u.run, m.time()
	again := slices.Contains(r.steps, line.step)
	// The kill of a whole cgroup is noted more than once, and a stop may time out in each stage.
	if again && (line.step == outOfMemoryNoted || line.step == timedOut) && !slices.Contains(r.steps, exited) &&
		near(r.heard, at, time.Second) {
		return
	}
	if again || line.step == started || !near(r.heard, at, oneEnd) {
		u.endRun()
	}
	line.read(r, m.groups)
	switch r.steps = append(r.steps, line.step); line.step {
	case started:
		r.started = at
		return
	case outOfMemoryNoted, exited, failed:
		r.At = cmp.Or(r.At, at)
	}
	r.heard = at
}

func (j *journal) End() (*recording.Recording, error) {
	var exits []recording.Exit
	for _, u := range j.order {
		if strings.HasPrefix(u.name, "user@") {
			continue // a user's manager is told of each kill below it
		}
		u.endRun()
		for _, e := range u.withStatus() {
			names := cgroupNames(u.name)
			if e.ContainerID = names.ContainerID; e.ContainerID == "" {
				e.Unit = u.name
			}
			exits = append(exits, e)
		}
	}
	return found(exits...)
}
