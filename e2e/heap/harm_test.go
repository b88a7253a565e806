//go:build linux

package heap_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

func send(t *testing.T, cmd *exec.Cmd, signal syscall.Signal) {
	t.Helper()
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

func (s suite) testKilled(t *testing.T) {
	p := start(t, exec.Command(s.program, "-shape=service", "-objects=500000", "-load"))
	done, counted := make(chan struct{}), make(chan error, 1)
	go func() { counted <- keepSignalling(p, done) }()

	began := time.Now()
	stop := time.Duration(s.report(t, pid(p)).Value("stopped_seconds") * float64(time.Second))
	whole := time.Since(began)
	const moments = 16
	var whileTraced int
	for i := range time.Duration(moments) {
		// Early moments lie closer, since threads are then seized one by one.
		if s.kill(t, p, true, stop*i*i/moments/moments) {
			whileTraced++
		}
		s.kill(t, p, false, whole*i/moments)
	}
	close(done)
	if err := <-counted; err != nil {
		t.Fatal(err)
	}
	if whileTraced == 0 {
		t.Error("no kill fell within a stop")
	}
	wantRunning(t, p)
	check(t, s.report(t, pid(p)), p.Truth, dwarf)
}

// kill ends a run after delay, which counts from the stop or from the start. It
// reports whether the process was being traced then.
func (s suite) kill(t *testing.T, p *planted.Process, fromStop bool, delay time.Duration) (during bool) {
	traced := func() bool { return field(pid(p), "TracerPid") != "0" }
	harness.Eventually(t, "end of the last tracer", patience, func() bool { return !traced() })
	cmd := exec.Command(s.gctriage, s.command(pid(p))[1:]...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	running := func() bool { return field(strconv.Itoa(cmd.Process.Pid), "State") != "Z (zombie)" }
	for deadline := time.Now().Add(patience); fromStop && !traced() && running() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Microsecond)
	}
	time.Sleep(delay)
	during = traced()
	// It may have ended by itself.
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	return during
}

// keepSignalling sends one of each signal and waits until all are counted, since Go merges two of a kind.
func keepSignalling(p *planted.Process, done chan struct{}) error {
	for sent := 0; ; {
		for signal := planted.FirstSignal; signal <= planted.LastSignal; signal++ {
			if err := p.Cmd.Process.Signal(syscall.Signal(signal)); err != nil {
				return err
			}
			sent++
		}
		for deadline := time.Now().Add(patience / 2); ; {
			status, err := p.Status()
			if err != nil {
				return err
			} else if status.Signals == sent {
				break
			} else if time.Now().After(deadline) {
				return fmt.Errorf("the program got %d signals, want %d", status.Signals, sent)
			}
		}
		select {
		case <-done:
			return nil
		default:
		}
	}
}

func (s suite) testMaxStop(t *testing.T) {
	p := start(t, exec.Command(s.program, "-shape=linked", "-objects=1000000"))
	stopped := watchStops(t, p)
	s.heap(t, "--max-stop=1ms", pid(p)).wantRefusal(t, "--max-stop")
	if stopped() {
		t.Error("it stopped the process before it refused")
	}
	o := s.heap(t, pid(p))
	if _, err := planted.PredictedStop(o.stderr); err != nil {
		t.Error(err)
	}
	if o.report(t); !stopped() {
		t.Error("this test cannot see a stop")
	}
}

func (s suite) testStopped(t *testing.T) {
	p := start(t, exec.Command(s.program, "-load"))
	allStopped := func() bool {
		count, states := threads(p)
		return count > 0 && states["T"] == count
	}
	send(t, p.Cmd, syscall.SIGSTOP)
	harness.Eventually(t, "stop", patience, allStopped)
	check(t, s.report(t, pid(p)), p.Truth, dwarf)
	harness.Eventually(t, "stop after a reading", patience, allStopped)
	s.kill(t, p, true, time.Millisecond)
	harness.Eventually(t, "stop after a killed reading", patience, allStopped)
	send(t, p.Cmd, syscall.SIGCONT)
	wantRunning(t, p)
}

func (s suite) testNotGo(t *testing.T) {
	cmd := exec.Command("sleep", "600")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	id := strconv.Itoa(cmd.Process.Pid)
	t.Run("in C", func(t *testing.T) { s.heap(t, id).wantRefusal(t, `not a Go `) })
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "zombie", patience, func() bool { return field(id, "State") == "Z (zombie)" })
	t.Run("ended", func(t *testing.T) { s.heap(t, id).wantRefusal(t, id) })
	_ = cmd.Wait() // it was killed
}
