// Package planted builds and runs a program whose heap is known, and holds a
// report of gctriage heap against it. The tests and the benchmark share it. It
// is a module of its own so that old releases of Go can build the program.
package planted

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

const module = "github.com/gctriage/gctriage/e2e/planted"

// debianGo is the one release here that is too old for GOTOOLCHAIN.
const debianGo = "/usr/lib/go-1.19/bin/go"

// A Build is a way to compile the program.
type Build struct {
	// Release is such as go1.22.12, or go1.19 for Debian's. Empty is the local one.
	Release string
	// Package is the program's folder in this module; empty is "program".
	Package    string
	Flags, Env []string
}

// To compiles the program to the absolute path exe.
func (b Build) To(exe string) error {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return fmt.Errorf("finding %s: %w", module, err)
	}
	cmd := exec.Command("go")
	release, env := b.Release, []string{"CGO_ENABLED=0", "GOROOT="}
	switch release {
	case "":
		release = runtime.Version()
	case "go1.19":
		cmd = exec.Command(debianGo)
	default:
		env = append(env, "GOTOOLCHAIN="+release)
	}
	// The go line chooses how the runtime behaves, its timers for one.
	modfile := exe + ".mod"
	text := fmt.Sprintf("module %s\ngo 1.%s\n", module, strings.Split(release, ".")[1])
	if err := os.WriteFile(modfile, []byte(text), 0o600); err != nil {
		return err
	}
	defer os.Remove(modfile)
	pkg := "./program"
	if b.Package != "" {
		pkg = "./" + b.Package
	}
	cmd.Args = append(append(cmd.Args, "build", "-modfile", modfile, "-o", exe), append(b.Flags, pkg)...)
	cmd.Dir, cmd.Env = strings.TrimSpace(string(dir)), append(append(os.Environ(), env...), b.Env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building with %s: %w\n%s", release, err, out)
	}
	return nil
}

// Truth is the program's first line. Each size is a rise in HeapAlloc after a collection.
type Truth struct {
	Live, Objects float64
	// Garbage is what was allocated since. It is 0 under load, where it is not known.
	Garbage float64
	Holders []Plant
}

// A Plant is a holder that a report must show.
type Plant struct {
	Root string
	// Path is its names from the top.
	Path  []string
	Bytes float64
	// Finding is the one that it must cause, if any.
	Finding string
}

// A Status is the program's answer to a line.
type Status struct {
	// Signals counts those received, from FirstSignal to LastSignal.
	Signals int
	// Grown is what Grow added.
	Grown float64
	// LongestGap is between two ticks of a thread, under load, since the last answer.
	LongestGap time.Duration
}

// The signals that the program counts.
const FirstSignal, LastSignal = 40, 55

// A Process is the program, running.
type Process struct {
	Truth
	Cmd     *exec.Cmd
	input   io.WriteCloser
	output  *os.File
	answers *json.Decoder
}

// Start runs cmd, which is the program or passes its input and output on, and waits until all is planted.
func Start(cmd *exec.Cmd) (*Process, error) {
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	p := &Process{Cmd: cmd, input: input, output: output.(*os.File), answers: json.NewDecoder(output)}
	if err := p.read(&p.Truth, 5*time.Minute); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Status fails if the program has ended, or stays stopped.
func (p *Process) Status() (Status, error) { return p.ask("status") }

// Grow adds entries to main.server's cache. It collects, so it ends the pool and the garbage.
func (p *Process) Grow() (Status, error) { return p.ask("grow") }

func (p *Process) ask(line string) (s Status, err error) {
	if _, err = fmt.Fprintln(p.input, line); err == nil {
		err = p.read(&s, 30*time.Second)
	}
	return s, err
}

func (p *Process) read(answer any, patience time.Duration) error {
	if err := errors.Join(p.output.SetReadDeadline(time.Now().Add(patience)), p.answers.Decode(answer)); err != nil {
		return fmt.Errorf("the planted program does not answer: %w", err)
	}
	return nil
}

// Close ends the program.
func (p *Process) Close() {
	// Both fail for one that has ended already.
	_ = p.Cmd.Process.Kill()
	_ = p.Cmd.Wait()
}
