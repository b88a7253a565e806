// Package child runs a command with the runtime's GC log switched on, and
// measures it.
//
// Two helpers, both this executable started again, stand between the caller
// and the command:
//
//	caller → keeper → monitor → command
//
// The keeper sits outside the caller's process group and kills every
// descendant when the caller dies, however it dies. The monitor measures the
// command and sorts its standard error. Under go run and go test, the go tool
// starts one more monitor for each program that it has built.
package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A Command says what to run.
type Command struct {
	// Args is the program and its arguments.
	Args []string
	// Env holds KEY=VALUE settings to add. Under go run and go test, they
	// reach the program and not the toolchain.
	Env []string

	// A nil stream is the null device. Stderr gets the program's own output,
	// and GC lines only if GODEBUG already asked for them.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Live, if set, gets whole GC lines as they come, from one goroutine.
	Live io.Writer

	// Foreground shares the terminal with the command and passes signals on to
	// it, so that Ctrl-C ends the command and not the caller. Otherwise it runs
	// in a process group of its own, and the caller's signals are untouched.
	Foreground bool
	// Plain runs the command without the GC log, for one that is not the
	// subject of the measurement, such as a load generator.
	Plain bool
	// MaxRSS, if set, kills the command once it and its descendants hold more.
	// Only Linux can see that while it runs.
	MaxRSS units.Bytes
	// Grace is how long Stop waits before it kills; 5 s if zero.
	Grace time.Duration
}

// A Process is a command that has been started. Call Wait to free it.
type Process struct {
	command Command
	dir     exchange
	keeper  *exec.Cmd

	stopped atomic.Bool
	stop    sync.Once
	done    chan struct{}
	result  *Result
	err     error
}

const (
	defaultGrace = 5 * time.Second
	// outputDelay bounds the wait for a stream that never ends, such as a
	// standard input that is no file.
	outputDelay = 2 * time.Second
)

// Run starts a command and waits for it.
func Run(ctx context.Context, c Command) (*Result, error) {
	p, err := Start(ctx, c)
	if err != nil {
		return nil, err
	}
	return p.Wait()
}

// Start starts a command. When ctx is done, the command is stopped as by Stop.
func Start(ctx context.Context, c Command) (*Process, error) {
	if err := Check(c.Args); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find gctriage's own executable, which supervises the command: %w", err)
	}
	godebug, shown := withoutTrace(os.Getenv("GODEBUG"))
	dir, err := newExchange(plan{
		Caller: os.Getpid(), Env: c.Env, Plain: c.Plain, ShowGC: shown,
		Foreground: c.Foreground, MaxRSS: c.MaxRSS, GoTool: runsProgram(c.Args),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make a directory for the GC log: %w; set TMPDIR to one that is writable", err)
	}
	p := &Process{command: c, dir: dir, done: make(chan struct{})}
	p.keeper = exec.Command(self, slices.Concat(dir.helperArgs(roleKeeper), c.Args)...)
	p.keeper.Env = setEnv(os.Environ(), "GODEBUG", godebug)
	p.keeper.Stdin, p.keeper.Stdout, p.keeper.Stderr = c.Stdin, c.Stdout, c.Stderr
	p.keeper.WaitDelay = outputDelay

	var background sync.WaitGroup
	ended := make(chan struct{})
	if c.Foreground {
		signals := catchSignals() // before the start, so that none is lost
		background.Go(func() { p.relay(signals, ended) })
	}
	if err := p.keeper.Start(); err != nil {
		close(ended)
		background.Wait()
		dir.remove()
		return nil, fmt.Errorf("cannot start %s: %w", c.Args[0], err)
	}
	if c.Live != nil {
		background.Go(func() { dir.follow(c.Live, ended) })
	}
	release := context.AfterFunc(ctx, p.Stop)
	go func() {
		_ = p.keeper.Wait() // the monitors' records say how the command ended
		release()
		close(ended)
		background.Wait()
		p.result, p.err = p.collect()
		close(p.done)
	}()
	return p, nil
}

// Check reports, in a line for the user, why args cannot be run.
func Check(args []string) error {
	if len(args) == 0 {
		return errors.New("no command; give one after --, such as: -- ./server")
	}
	_, err := exec.LookPath(args[0])
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
		if _, err := os.Stat(args[0]); err == nil {
			return fmt.Errorf("cannot run %s: not found in PATH; for the file here, write ./%[1]s", args[0])
		}
		return fmt.Errorf("cannot run %s: not found in PATH; give its path, and each argument as a word of its own", args[0])
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot run %s: no such file; check the path, or build it first", args[0])
	}
	return fmt.Errorf("cannot run %s: %w; give a program that you may execute", args[0], cmp.Or(errors.Unwrap(err), err))
}

// Done is closed once the command and all its descendants have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the command to end. An error means that it could not be run
// or measured; Result.Err says whether it failed. Close the result.
func (p *Process) Wait() (*Result, error) {
	<-p.done
	return p.result, p.err
}

// Stop asks the command to end with SIGTERM, and kills it after the grace
// period. It does not wait. Windows has no such request, so it kills at once.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.signal(syscall.SIGTERM)
		p.killAfter(cmp.Or(p.command.Grace, defaultGrace))
	})
}

// Kill ends the command and its descendants now. It does not wait.
func (p *Process) Kill() { p.signal(syscall.SIGKILL) }

func (p *Process) signal(sig syscall.Signal) {
	if ends(sig) {
		p.stopped.Store(true)
	}
	if err := p.dir.order(sig); err != nil && ends(sig) && !errors.Is(err, fs.ErrNotExist) {
		// The disk is full. The monitor kills everything when its keeper is gone.
		_ = p.keeper.Process.Kill()
	}
}

func (p *Process) killAfter(grace time.Duration) {
	go func() {
		select {
		case <-p.done:
		case <-time.After(grace):
			p.Kill()
		}
	}()
}

// CPU is the processor time that the running programs have used so far. It is
// known only on Linux.
func (p *Process) CPU() (time.Duration, bool) {
	records, _ := p.dir.records()
	var total time.Duration
	known := false
	for _, r := range measured(records) {
		used, ok := r.Usage.CPU, r.Ended
		if !r.Ended {
			used, ok = cpuBelow(r.Monitor)
		}
		if !ok {
			return 0, false
		}
		total, known = total+used, true
	}
	return total, known
}

// Cycles counts the cycles that have been logged so far.
func (p *Process) Cycles() int {
	var counter cycleCounter
	buffer := make([]byte, followBuffer)
	for _, pid := range p.dir.pids(".log") {
		copyLines(&counter, p.dir.path(fileOf(pid, ".log")), 0, buffer)
	}
	return int(counter)
}

type cycleCounter int

func (c *cycleCounter) Write(lines []byte) (int, error) {
	*c += cycleCounter(gcline.CountCycles(lines))
	return len(lines), nil
}
