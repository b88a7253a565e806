package child

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/proc"
)

// script runs text in a shell, where "$@" is the given command.
func script(text string, command ...string) []string {
	return append([]string{"sh", "-c", text, "sh"}, command...)
}

// strays starts grandchildren that are hard to find or to end, and prints
// their ids: a plain one, an orphan in its own session, and one deaf to SIGTERM.
// All hold the pipes open.
const strays = `sleep 600 & echo pid $!
(setsid sleep 600 & echo pid $!)
(trap '' TERM HUP INT; exec sleep 600) & echo pid $!
`

func strayIDs(t *testing.T, output string) []int {
	t.Helper()
	pids := proc.IDs(strings.Fields(strings.Join(regexp.MustCompile(`pid \d+`).FindAllString(output, -1), " ")))
	if len(pids) < 3 {
		t.Fatalf("output %q, want at least three process ids", output)
	}
	return pids
}

func alive(pid int) bool {
	s, ok := proc.ReadStat(pid)
	return ok && !s.Dead
}

func TestNothingOutlivesTheCommand(t *testing.T) {
	t.Parallel()
	var stdout bytes.Buffer
	r := run(t, Command{Args: script(strays), Stdout: &stdout})
	if pids := strayIDs(t, stdout.String()); slices.ContainsFunc(pids, alive) {
		t.Errorf("some of %v are alive", pids)
	}
	if notes := strings.Join(r.Evidence.Notes, " "); !strings.Contains(notes, "left 3 processes running") {
		t.Errorf("notes %q, want the leftovers counted", notes)
	}
}

// call starts a stand-in for gctriage in a process group of its own.
func call(t *testing.T, args []string) (caller *exec.Cmd, output *transcript, temp string) {
	all := act(t, "call", args...)
	caller, output, temp = exec.Command(all[0], all[1:]...), new(transcript), t.TempDir()
	caller.Stdout, caller.Stderr = output, output
	caller.Env = append(os.Environ(), "TMPDIR="+temp)
	caller.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := caller.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = caller.Process.Kill() })
	output.await(t, "ready> ")
	return caller, output, temp
}

func kill(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, sig); err != nil {
		t.Fatal(err)
	}
}

func TestNothingOutlivesTheCaller(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		sig  syscall.Signal
		sign int // -1 for the whole group
	}{{syscall.SIGKILL, 1}, {syscall.SIGKILL, -1}, {syscall.SIGHUP, 1}, {syscall.SIGINT, -1}, {syscall.SIGTERM, 1}} {
		t.Run(fmt.Sprint(c.sig, c.sign), func(t *testing.T) {
			t.Parallel()
			caller, output, temp := call(t, script(strays+`echo pid $$; exec "$@"`, act(t, "serve")...))
			kill(t, c.sign*caller.Process.Pid, c.sig)
			_ = caller.Wait() // it returns once nothing holds the output open
			pids := strayIDs(t, output.String())
			eventually(t, "the processes to end", func() bool { return !slices.ContainsFunc(pids, alive) })
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("files left behind: %v", left)
			}
		})
	}
}

// Many servers take a second interrupt as an order to skip their clean-up.
func TestInterruptArrivesOnceAndTheReportFollows(t *testing.T) {
	t.Parallel()
	serve := act(t, "serve")
	for name, args := range map[string][]string{"direct": serve, "script": script(`"$@"; true`, serve...)} {
		for _, sign := range []int{1, -1} {
			t.Run(fmt.Sprint(name, sign), func(t *testing.T) {
				t.Parallel()
				caller, output, _ := call(t, args)
				kill(t, sign*caller.Process.Pid, syscall.SIGINT)
				err := caller.Wait()
				if want := "ready> got interrupt\nreport: 1 program, error <nil>\n"; err != nil || output.String() != want {
					t.Errorf("error %v, output %q; want %q", err, output, want)
				}
			})
		}
	}
}

func TestOtherSignalsPassAndASecondInterruptKills(t *testing.T) {
	t.Parallel()
	caller, output, _ := call(t, act(t, "serve", "stay"))
	for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGINT} {
		kill(t, caller.Process.Pid, sig)
		output.await(t, "got "+sig.String())
	}
	time.Sleep(2 * echoWindow)
	kill(t, caller.Process.Pid, syscall.SIGINT)
	if err := caller.Wait(); err != nil || !strings.HasSuffix(output.String(), "report: 1 program, error <nil>\n") {
		t.Errorf("error %v, output %q; want the report", err, output)
	}
}

func TestTornLinesComeApartExactly(t *testing.T) {
	t.Parallel()
	var stderr, want bytes.Buffer
	r := run(t, Command{Args: act(t, "chatter"), Stderr: &stderr})
	for i := range chatterLines {
		fmt.Fprintf(&want, "2026/01/02 line %d\n", i)
	}
	if !bytes.Equal(stderr.Bytes(), want.Bytes()) {
		t.Errorf("the program's %d bytes came through as %d, or changed", want.Len(), stderr.Len())
	}
	if got := strings.Count(logOf(t, r), " P (forced)\n"); got != chatterCycles {
		t.Errorf("%d cycles in the log, want %d", got, chatterCycles)
	}
}

func TestPeakRSSIsNotTheCallers(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, int(150*units.MiB))
	u := run(t, Command{Args: act(t, "nap")}).Programs[0].Usage
	runtime.KeepAlive(ballast)
	// A starved sampler may miss the end of so short a run, and must then say unknown.
	if u.PeakRSS != nil && (*u.PeakRSS > 100*units.MiB || *u.PeakRSS < units.MiB) {
		t.Errorf("peak RSS %v, want a few MiB", *u.PeakRSS)
	}
}

func TestMemoryBudget(t *testing.T) {
	t.Parallel()
	r := run(t, Command{Args: script(`"$@"; true`, act(t, "hold")...), MaxRSS: 100 * units.MiB})
	if rss := r.Programs[0].Usage.PeakRSS; !r.OverBudget || r.Err() == nil || rss == nil || *rss < 90*units.MiB {
		t.Errorf("over budget %v, error %v, peak %v; want it stopped near or past 100 MiB", r.OverBudget, r.Err(), rss)
	}
}

func TestScriptIsDescribedByItsGoProgram(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, gogc, note string }{
		{`GOGC=300 "$@" &`, "300", ""},
		{`"$@" 2>/dev/null &`, "", "standard error goes elsewhere"},
		{`GODEBUG=madvdontneed=1 "$@" &`, "", "replaces GODEBUG"},
	} {
		t.Run(c.text, func(t *testing.T) {
			t.Parallel()
			var stdout transcript
			args := script(`trap '' USR1; `+c.text+` wait`, act(t, "serve")...)
			running, err := Start(t.Context(), Command{Args: args, Env: []string{"GOGC="}, Stdout: &stdout})
			if err != nil {
				t.Fatal(err)
			}
			// The signal finds the program once that has been seen, and ends it.
			eventually(t, "the signal to arrive", func() bool {
				running.signal(syscall.SIGUSR1)
				return stdout.String() != ""
			})
			r, err := running.Wait()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			p, notes := r.Programs[0], strings.Join(r.Evidence.Notes, " ")
			if p.Name != "child.test" || p.Usage.GoVersion != runtime.Version() || p.Usage.GOGC != c.gogc {
				t.Errorf("program %+v, want child.test with GOGC %q", p, c.gogc)
			}
			if p.Usage.Traced != (c.note == "") || !strings.Contains(notes, c.note) {
				t.Errorf("traced %v, notes %q; want a note with %q", p.Usage.Traced, notes, c.note)
			}
		})
	}
}

func TestOnlyAKillFromOutsideCounts(t *testing.T) {
	for name, test := range map[string]struct {
		command Command
		killed  bool
	}{
		"killed":          {Command{Args: act(t, "die")}, true},
		"under a script":  {Command{Args: append([]string{"sh", "-c", `"$@"; exit $?`, "sh"}, act(t, "die")...)}, true},
		"failed":          {Command{Args: act(t, "fail")}, false},
		"over its MaxRSS": {Command{Args: act(t, "hold"), MaxRSS: 100 * units.MiB}, false},
	} {
		if got := run(t, test.command).Programs[0].Usage.Killed; got != test.killed {
			t.Errorf("%s: got Killed %v", name, got)
		}
	}
}
