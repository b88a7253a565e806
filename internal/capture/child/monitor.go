package child

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// settleTime lets the end of a pipeline finish by itself.
	settleTime = 100 * time.Millisecond
	// leftoverGrace is what the command's leftovers get between SIGTERM and SIGKILL.
	leftoverGrace = time.Second
	// A signal that the monitor got by itself this recently was sent to the
	// whole process group, as Ctrl-C is.
	groupWindow = 2 * time.Second
)

// A monitor runs one command, and records it.
type monitor struct {
	dir    exchange
	plan   plan
	record record
	family *family

	cmd *exec.Cmd
	// script says that the command is no Go program, but may start some.
	script  bool
	sampler *sampler

	orders     *os.File
	due        []byte // orders read at the last poll
	signals    chan os.Signal
	witnessed  map[syscall.Signal]time.Time
	askedToEnd bool
	sentKill   bool
	keeperGone func() bool
}

// runMonitor stores its record before the command starts, so that the caller can tell
// a monitor that was killed from one that never ran.
func runMonitor(dir exchange, p plan, args []string, nested bool) (Exit, error) {
	m := &monitor{
		dir: dir, plan: p, signals: catchSignals(), witnessed: map[syscall.Signal]time.Time{},
		record:     record{Monitor: os.Getpid(), Started: time.Now(), Name: programName(args[0]), Nested: nested, GoTool: p.GoTool && !nested},
		keeperGone: watchParent(os.Getppid()),
	}
	m.record.Usage.Format, m.record.Usage.KeepsBenchmarks = recording.UsageFormat, true
	// A closed standard error must not end the measurement.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	name := fileOf(os.Getpid(), ".json")
	if err := dir.store(name, m.record); err != nil {
		return Exit{}, err
	}
	if err := m.run(args); err != nil {
		m.record.StartError = fmt.Sprintf("cannot run %s: %v", args[0], err)
		m.record.Exit.Code = 2
	}
	m.record.Ended = true
	return m.record.Exit, dir.store(name, m.record)
}

// run starts the command, supervises it, and measures it once all that it left behind
// has ended.
func (m *monitor) run(args []string) (err error) {
	if m.family, err = adopt(); err != nil {
		return err
	}
	if m.orders, err = os.Open(m.dir.path("orders")); err != nil {
		return err
	}
	if m.record.Nested {
		// What was ordered before was meant for earlier programs.
		if _, err := m.orders.Seek(0, io.SeekEnd); err != nil {
			return err
		}
	}
	if err := m.prepare(args); err != nil {
		return err
	}
	log, err := newLogFile(m.dir.path(fileOf(os.Getpid(), ".log")))
	if err != nil {
		return err
	}
	var tap *tap
	var crash crashFilter
	if !m.record.GoTool && !m.plan.Plain {
		if tap, err = newTap(io.MultiWriter(&crash, os.Stderr), log, m.plan.ShowGC); err != nil {
			return err
		}
		m.cmd.Stderr = tap.input
	}
	if tap != nil && runsBenchmarks(args) {
		finish, err := m.tapBenchmarks()
		if err != nil {
			return err
		}
		defer finish()
	}
	limits := watchLimits()
	m.sampler = newSampler(m.dir, m.script)
	begin := time.Now()
	if err := m.cmd.Start(); errors.Is(err, syscall.ENOEXEC) {
		return errors.New("it is not a program for this system; a script needs a #! line")
	} else if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	u := &m.record.Usage
	u.Wall = max(m.supervise().Sub(begin), 1)
	m.record.Exit = exitOf(m.cmd.ProcessState)
	u.Killed = m.record.Exit.killed(m.script) && !m.sentKill
	m.sweep()
	u.CPU, u.PeakRSS = m.family.totals(m.cmd.ProcessState)
	limitNotes := limits.finish(u)
	if tap != nil {
		m.sampler.finish(&m.record, tap.output)
		if u.Traced && !m.record.Nested { // a nested program's neighbours are the go tool and other tests
			m.record.Notes = append(m.record.Notes, limitNotes...)
		}
		if lost := tap.finish(); lost > 0 {
			m.note("Lost %s: the program ended while printing one, or several programs printed at once.", units.Plural(lost, "GC line"))
		}
		if m.record.Exit != (Exit{}) && !u.Killed && !m.askedToEnd {
			tap.mu.Lock() // a process out of reach may still write
			u.Traceback = string(crash.kept)
			tap.mu.Unlock()
		}
	}
	if err := log.close(); err != nil {
		m.note("The GC log is cut short: %v.", err)
	}
	return nil
}

// prepare settles what is run, and in which environment.
func (m *monitor) prepare(args []string) (err error) {
	env := os.Environ()
	if m.record.GoTool {
		if args, err = m.dir.throughMonitor(args); err != nil {
			return err
		}
	} else if !m.record.Nested || m.plan.GoTool { // a script has passed the settings on, or changed them
		env = append(env, m.plan.Env...)
	}
	m.cmd = exec.Command(args[0], args[1:]...)
	m.cmd.Stdin, m.cmd.Stdout, m.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	m.cmd.SysProcAttr = commandAttributes()
	u := &m.record.Usage
	u.GoVersion = goVersion(m.cmd.Path)
	m.script = u.GoVersion == "" || m.record.GoTool
	if !m.record.GoTool && !m.plan.Plain {
		env = withTrace(env)
		if m.script && !m.record.Nested {
			env = m.dir.withGoStandIn(env)
		}
		u.GOGC, u.GOMEMLIMIT, u.Traced = getEnv(env, "GOGC"), getEnv(env, "GOMEMLIMIT"), !m.script
	}
	m.cmd.Env = env
	return nil
}

// goVersion is empty for a file that is no Go program.
func goVersion(path string) string {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return ""
	}
	return info.GoVersion
}

// supervise samples the command and carries out orders, and returns when it ended.
func (m *monitor) supervise() time.Time {
	ended := make(chan time.Time, 1)
	go func() {
		_ = m.cmd.Wait() // ProcessState says how
		ended <- time.Now()
	}()
	poll, sample := time.NewTicker(pollInterval), time.NewTimer(0)
	defer poll.Stop()
	for {
		select {
		case end := <-ended:
			return end
		case <-poll.C:
			m.poll()
		case <-sample.C:
			if m.record.GoTool {
				continue
			}
			rss, next := m.sampler.sample(m.family, m.cmd.Process.Pid)
			if m.plan.MaxRSS > 0 && rss > m.plan.MaxRSS {
				m.record.OverBudget = true
				m.deliver(syscall.SIGKILL)
			}
			sample.Reset(next)
		}
	}
}

// poll carries out orders, each one poll after it was read: by then the
// monitor has seen whether the same signal came to the whole group.
func (m *monitor) poll() {
	for len(m.signals) > 0 {
		sig := (<-m.signals).(syscall.Signal)
		m.witnessed[sig], m.askedToEnd = time.Now(), m.askedToEnd || ends(sig)
	}
	for _, sig := range m.due {
		m.deliver(syscall.Signal(sig))
	}
	var orders [16]byte
	n, _ := m.orders.Read(orders[:])
	m.due = append(m.due[:0], orders[:n]...)
	if !m.record.Nested && m.keeperGone() {
		m.family.killAll()
	}
	m.family.remember()
}

// deliver sends a signal as a terminal would: a script does not pass one on,
// so everything that it started gets it too. Nobody gets one twice.
func (m *monitor) deliver(sig syscall.Signal) {
	grouped := time.Since(m.witnessed[sig]) < groupWindow
	delete(m.witnessed, sig)
	m.askedToEnd, m.sentKill = m.askedToEnd || ends(sig), m.sentKill || sig == syscall.SIGKILL
	targets := []int{m.cmd.Process.Pid}
	nested := m.nestedMonitors()
	switch {
	case !m.script && sig != syscall.SIGKILL:
	case sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGKILL:
		targets = m.family.members(nested)
	case len(nested) > 0:
		return // it may mean "reload" to the program, but would end the go tool
	case m.sampler.subject() != 0:
		targets = []int{m.sampler.subject()}
	}
	m.family.signal(targets, sig, grouped)
}

// nestedMonitors lists the monitors below this one, which obey orders themselves.
func (m *monitor) nestedMonitors() []int {
	if m.record.Nested {
		return nil
	}
	return slices.DeleteFunc(m.dir.pids(".json"), func(pid int) bool { return pid == os.Getpid() })
}

// sweep ends whatever the command has left running.
func (m *monitor) sweep() {
	if !m.waitForFamily(settleTime) {
		if m.script && !m.record.GoTool {
			m.sampler.sample(m.family, 0) // its program may have started since the last one
		}
		// A script or the go tool dies of a signal at once, while the program
		// that it ran may still be draining its connections.
		for deadline := time.Now().Add(terminateGrace); m.askedToEnd && m.programRuns() && time.Now().Before(deadline); {
			m.waitForFamily(settleTime)
		}
		if leftovers := m.family.members(m.nestedMonitors()); len(leftovers) > 0 {
			m.note("%s left %s running, which gctriage stopped.", m.record.Name, units.Plural(len(leftovers), "process"))
			m.record.Leftovers = true
			m.family.signal(leftovers, syscall.SIGTERM, false)
		}
		if len(m.nestedMonitors()) > 0 && m.programRuns() {
			_ = m.dir.order(syscall.SIGTERM) // SIGKILL follows anyway
		}
		m.waitForFamily(leftoverGrace)
	}
	m.family.killAll()
}

// programRuns reports whether a measured program has outlived the command.
func (m *monitor) programRuns() bool {
	programs := append(m.nestedMonitors(), m.sampler.subject())
	return slices.ContainsFunc(m.family.members(nil), func(pid int) bool { return slices.Contains(programs, pid) })
}

// waitForFamily goes on obeying orders while it waits.
func (m *monitor) waitForFamily(limit time.Duration) (gone bool) {
	for deadline := time.Now().Add(limit); len(m.family.members(nil)) > 0; m.poll() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pollInterval)
	}
	return true
}

func (m *monitor) note(format string, args ...any) {
	m.record.Notes = append(m.record.Notes, fmt.Sprintf(format, args...))
}
