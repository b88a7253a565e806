package kill

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

var (
	statusHead   = newForm(".service|.scope", `(?:^|\s)[●×○↻*x] `+unitName+`(?: - .*)?$`)
	statusLoaded = newForm("Loaded: ", `Loaded: loaded \((?:\S*/`+unitName+`)?`)
	statusActive = newForm("Active: ", `Active: (?:failed|(?:in|de)?activ\w+) \(.*`)

	statusField  = regexp.MustCompile(`^\s*(Duration|Process|Main PID|Memory|Mem peak): (.*)`)
	statusResult = regexp.MustCompile(`\(Result: ([\w-]+)\)`)
	statusKilled = regexp.MustCompile(`^(\d+) (?:ExecStart=(\S+) .*?)?` +
		`\((code=killed, signal=KILL|code=exited, status=137)`)
	statusLimit = regexp.MustCompile(`(?:\(|, |\w )(?:max|limit): ([\d.]+\w)`)
)

func beginStatus(line []byte) int {
	for _, f := range []form{statusHead, statusLoaded, statusActive} {
		if at := f.index(line); at >= 0 {
			return at
		}
	}
	return -1
}

func (j *journal) show(name string) {
	j.shown = j.unit(name)
	j.shown.status = &run{}
}

// takeStatus takes a line of systemctl status, above those from the journal.
func (j *journal) takeStatus(l paste.Line) bool {
	if m, ok := statusHead.find(l); ok {
		j.show(m.groups[1])
		return true
	}
	if m, ok := statusLoaded.find(l); ok {
		if j.shown == nil {
			j.show(m.groups[1])
		}
		return true
	}
	if m, ok := statusActive.find(l); ok {
		if j.shown == nil {
			j.show("")
		}
		if result := statusResult.FindStringSubmatch(m.groups[0]); result != nil {
			j.shown.status.result = result[1]
		}
		j.shown.status.At = clock.Find(m.groups[0])
		return true
	}
	if j.shown == nil {
		return false
	}
	m := statusField.FindStringSubmatch(string(l.Text))
	if m != nil {
		j.shown.status.statusField(m[1], m[2])
	}
	return m != nil
}

func (r *run) statusField(key, value string) {
	switch key {
	case "Duration":
		r.Lived = timeSpan(value)
	case "Mem peak":
		peak, _, _ := strings.Cut(value, " ")
		r.Usage = systemdSize(peak)
	case "Memory":
		if m := statusLimit.FindStringSubmatch(strings.ReplaceAll(value, "swap max", "")); m != nil {
			r.Limit = asLimit(systemdSize(m[1]))
		}
	default:
		if m := statusKilled.FindStringSubmatch(value); m != nil {
			if r.PID, r.sigkill = number(m[1]), m[3]; m[2] != "" {
				r.Program = programName(m[2])
			}
		}
	}
}

// withStatus gives the unit's kills with what its status adds, or else its limit alone.
func (u *unit) withStatus() []recording.Exit {
	if u.status == nil {
		return u.kills
	}
	now, kills := u.status.exit(), u.kills
	switch last := len(kills) - 1; {
	case now.Cause != recording.NoKill && last >= 0 && near(kills[last].At, now.At, oneEnd):
		e := &kills[last]
		if e.Cause == recording.Killed {
			e.Cause, e.Message = now.Cause, now.Message
		}
		e.Names, e.At = now.Names, cmp.Or(now.At, e.At)
		e.Lived, e.Usage = cmp.Or(now.Lived, e.Lived), cmp.Or(e.Usage, now.Usage)
	case now.Cause != recording.NoKill || last < 0 && now.Limit != nil:
		kills = append(kills, now)
	}
	for i := range kills {
		kills[i].Limit = now.Limit
	}
	return kills
}

// Properties reads systemctl show.
var Properties = paste.Kind{
	Words: []string{"ExecMain", "MemoryMax=", "MemoryLimit=", "NRestarts=", "Result=oom-kill"},
	Begin: func(line []byte) int {
		if m, ok := property.find(paste.Line{Text: line}); ok && m.alone() {
			return len(m.head.Prefix)
		}
		return -1
	},
	New: func() paste.Parser { return properties{} },
}

var property = newForm("Id=|Result=|NRestarts=|ExecMain|Memory|CPUQuota|Environment=",
	`\b(Id|Result|NRestarts|ExecMain(?:PID|Code|Status|StartTimestamp|ExitTimestamp)|`+
		`Memory(?:Max|Limit|Peak)|CPUQuotaPerSecUSec|Environment)=(.*)`)

// properties are those of one unit.
type properties map[string]string

func (p properties) Take(l paste.Line) bool {
	m, ok := property.find(l)
	if !ok || !m.alone() {
		return false
	}
	if _, again := p[m.groups[1]]; again {
		return false
	}
	p[m.groups[1]] = m.groups[2]
	return true
}

func (p properties) End() (*recording.Recording, error) {
	r := run{result: p["Result"], started: clock.Find(p["ExecMainStartTimestamp"])}
	r.Unit, r.PID, r.Restarts = p["Id"], number(p["ExecMainPID"]), count(p["NRestarts"])
	r.At, r.Usage = clock.Find(p["ExecMainExitTimestamp"]), systemdSize(p["MemoryPeak"])
	r.Limit = cmp.Or(asLimit(systemdSize(p["MemoryMax"])), asLimit(systemdSize(p["MemoryLimit"])))
	if quota := timeSpan(p["CPUQuotaPerSecUSec"]); quota != nil {
		r.CPUQuota = cores(quota.Seconds(), 1)
	}
	for variable := range strings.FieldsSeq(p["Environment"]) {
		name, value, _ := strings.Cut(variable, "=")
		setEnv(&r.Exit, name, value)
	}
	// The codes are waitid's: CLD_EXITED and CLD_KILLED.
	ending := p["ExecMainCode"] + " " + p["ExecMainStatus"]
	r.mainExited(slices.Contains([]string{"1 137", "2 9"}, ending), "ExecMainStatus="+p["ExecMainStatus"])
	if e := r.exit(); e.Cause != recording.NoKill || e.Limit != nil {
		return found(e)
	}
	return nil, nil
}

// systemdSize reads 512.0M, whose units are powers of 1024.
func systemdSize(text string) *units.Bytes {
	digits := strings.TrimRight(text, "BKMGT")
	if len(text) > len(digits)+1 {
		return nil
	}
	return size(digits, 1<<(10*strings.Index("BKMGT", text[len(digits):])))
}

var (
	spanPart  = regexp.MustCompile(`([\d.]+)([a-z]+)`)
	spanUnits = map[string]float64{"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400,
		"month": 2629800, "y": 31557600}
)

// timeSpan reads systemd's "2d 3h 4min 5.678s".
func timeSpan(text string) *time.Duration {
	var seconds float64
	for _, m := range spanPart.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(m[1], 64)
		seconds += n * spanUnits[m[2]]
	}
	if !(seconds > 0 && seconds < 100*spanUnits["y"]) {
		return nil
	}
	return new(time.Duration(seconds * float64(time.Second)))
}
