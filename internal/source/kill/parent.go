package kill

import (
	"path"
	"regexp"

	"github.com/gctriage/gctriage/internal/recording"
)

// Parent reads what a shell, go run or a supervisor says of a child that got SIGKILL.
// None of them knows who sent it.
var Parent = notices(
	[]string{"signal: killed", "status 137", "code 137", "Error 137", "Killed  ", "Killed: 9", "by signal 9",
		"by SIGKILL",
		"signal SIGKILL"},
	notice{newForm("signal: killed", `signal: killed$`), unnamed},
	notice{newForm("Killed", `Killed(?:: 9)?$`), unnamed},
	notice{newForm("by signal 9", `Command terminated by signal 9$`), unnamed}, // GNU time
	// go run, kubectl exec, GitHub Actions, GitLab and make.
	notice{newForm(" 137", `(?:exit status|(?:error: )?command terminated with exit code|exited with code|`+
		`(?:Error: |##\[error\])Process completed with exit code|`+
		`ERROR: Job failed: (?:command terminated with )?exit code|`+
		`make(?:\[\d+\])?: \*\*\* \[.*\] Error) 137\.?$`), unnamed},
	// bash in a script and at a prompt, then zsh.
	notice{newForm("Killed", `(?:\S+:(?: line \d+:)? +(\d+)|\[\d+\][+-]? +(?:(\d+) )?) ?Killed(?:: 9)?(?: +(.*))?$`),
		fromShell},
	notice{newForm(" killed ", `(?:zsh:(?: (\d+))?|\[\d+\] +(?:[+-] )?(\d+)) killed +(.*)$`), fromShell},
	notice{newForm("fish: ",
		`fish: (?:Process (\d+), .* from job \d+|Job \d+)(), '(.*)' terminated by signal SIGKILL.*`),
		fromShell},
	notice{newForm("exited with code 137", `(\w[\w.-]*) exited with code 137(?: \(restarting\))?$`), fromCompose},
	notice{newForm("exited: ", `exited: (\S+) \((?:terminated by SIGKILL|exit status 137); not expected\)`),
		fromSupervisord},
)

// unnamed refuses a program's own line about a child of its own, as in "convert: signal: killed".
func unnamed(m match) (recording.Exit, bool) {
	return recording.Exit{Cause: recording.Killed, From: recording.Parent, Message: m.groups[0]}, m.alone()
}

var executable = regexp.MustCompile(`^(?:\w+=\S* +)*([\w./-]+)(?: |$)`)

// fromShell has a PID in one of two groups, and then the command, whose arguments may be secret.
func fromShell(m match) (recording.Exit, bool) {
	e, ok := unnamed(m)
	e.Message, e.PID = "Killed", number(m.groups[1]+m.groups[2])
	if command := executable.FindStringSubmatch(m.groups[3]); command != nil {
		e.Program = programName(command[1])
	}
	return e, ok
}

func fromCompose(m match) (recording.Exit, bool) {
	e, ok := unnamed(m)
	e.Container = m.groups[1]
	return e, ok
}

func fromSupervisord(m match) (recording.Exit, bool) {
	e, _ := unnamed(m)
	e.Program = programName(m.groups[1])
	return e, true
}

// programName is the kernel's name for a process that runs this file.
func programName(file string) string {
	const longest = 15
	name := path.Base(file)
	return name[:min(len(name), longest)]
}
