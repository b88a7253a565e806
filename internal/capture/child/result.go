package child

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

// An Exit is how a command ended.
type Exit struct {
	Code   int            // -1 if a signal ended it
	Signal syscall.Signal // 0 unless a signal ended it
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was ended by signal %d (%v)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// killed reports whether SIGKILL ended a program, or the one that a script ran.
func (e Exit) killed(script bool) bool {
	return e.Signal == syscall.SIGKILL || script && e.Code == shellSignal+int(syscall.SIGKILL)
}

// A shell reports a signal as this plus its number.
const shellSignal = 128

// A Program is one measured process. A command has one, except that go test
// has one for each package, and a failed build has none.
type Program struct {
	Name  string
	Usage recording.Usage
	// Log is its GC lines; nil if it printed none.
	Log *evidence.Item
}

// A Result is what a command left behind.
type Result struct {
	// Evidence has, for each program, its GC lines if there are any, and then
	// its usage and any benchmarks, all under the program's name.
	Evidence evidence.Set
	Programs []Program
	Exit     Exit
	// Stopped says that the command was asked to end, by Stop or by a signal.
	Stopped bool
	// OverBudget says that it was killed for passing Command.MaxRSS.
	OverBudget bool
	// Leftovers says that it left processes running, which were stopped.
	Leftovers bool

	name   string
	goTool bool
	dir    exchange
	files  []*os.File
}

// Err is nil if the command succeeded, or ended because it was asked to.
func (r *Result) Err() error {
	// The go tool reports any signal as 1.
	obeyed := ends(r.Exit.Signal) || ends(syscall.Signal(r.Exit.Code-shellSignal)) || r.goTool || !hasSignals
	switch {
	case r.OverBudget:
		return fmt.Errorf("%s went over its memory budget and was stopped", r.name)
	case r.Exit == Exit{}, r.Stopped && obeyed:
		return nil
	}
	return fmt.Errorf("%s %v", r.name, r.Exit)
}

// Unseen is nil if a Go program was measured. Otherwise it says why none was.
func (r *Result) Unseen() error {
	if slices.ContainsFunc(r.Programs, func(p Program) bool { return p.Log != nil || p.Usage.Traced }) {
		return nil
	}
	const none = "the command ran no Go program; give the program itself, or go run or go test"
	return errors.New(cmp.Or(strings.Join(r.Evidence.Notes, " "), none))
}

// Close frees the files that hold the logs.
func (r *Result) Close() {
	for _, f := range r.files {
		f.Close()
	}
	r.dir.remove()
}

// measured picks the records of the user's programs.
func measured(records []record) []record {
	if len(records) > 0 && (records[0].GoTool || len(records) > 1) {
		return records[1:]
	}
	return records
}

// collect turns the monitors' records into a result, once the keeper has ended.
func (p *Process) collect() (*Result, error) {
	// Open files outlive their names, so nothing is left if the caller is
	// killed later. Windows refuses, and Close tries again.
	defer p.dir.remove()
	name := filepath.Base(p.command.Args[0])
	records, err := p.dir.records()
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the measurements of %s: %w", name, err)
	case len(records) == 0 || !records[0].Ended:
		return nil, fmt.Errorf("%s could not be measured: the process that watched it was killed, or %s is full; "+
			"for a kill, see dmesg -T | gctriage analyze -", name, os.TempDir())
	}
	outer := records[0]
	r := &Result{
		Exit: outer.Exit, Stopped: p.stopped.Load(), Leftovers: outer.Leftovers,
		name: name, goTool: outer.GoTool || len(records) > 1, dir: p.dir,
	}
	for _, rec := range records {
		if rec.StartError != "" {
			return nil, errors.New(rec.StartError)
		}
		r.OverBudget = r.OverBudget || rec.OverBudget
	}
	programs := measured(records)
	if len(programs) < len(records) && !outer.GoTool {
		r.note("Only what the script ran through go run or go test was measured.")
	}
	for _, rec := range programs {
		if err := r.add(rec); err != nil {
			r.Close()
			return nil, fmt.Errorf("cannot read the measurements of %s: %w", rec.Name, err)
		}
	}
	if len(r.Programs) == 1 {
		r.Evidence.Name = r.Programs[0].Name
	}
	return r, nil
}

// add makes evidence of one program's record and log. The log stays on disk, as it may
// be large.
func (r *Result) add(rec record) error {
	if !rec.Ended {
		r.note(rec.Name + " was killed together with the process that measured it, and is left out.")
		return nil
	}
	program := Program{Name: r.unusedName(rec.Name), Usage: rec.Usage}
	f, err := os.Open(r.dir.path(fileOf(rec.Monitor, ".log")))
	if err != nil {
		return err
	}
	r.files = append(r.files, f)
	info, statErr := f.Stat()
	encoded, err := json.Marshal(rec.Usage)
	if err := cmp.Or(statErr, err); err != nil {
		return err
	}
	taken := time.Now()
	if info.Size() > 0 {
		program.Log = &evidence.Item{Name: program.Name, Taken: taken, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(f, 0, info.Size())), nil
		}}
		r.Evidence.Items = append(r.Evidence.Items, *program.Log)
	} else if !rec.Usage.Traced {
		r.note(fmt.Sprintf("No GC lines came from %s: %s.", program.Name,
			cmp.Or(rec.Untraced, "it is not a Go program, and none was seen to run under it")))
	}
	item := evidence.Bytes(program.Name, encoded)
	item.Taken = taken
	r.Evidence.Items = append(r.Evidence.Items, item)
	if lines, err := os.ReadFile(r.dir.path(fileOf(rec.Monitor, ".bench"))); len(lines) > 0 {
		item.Open = evidence.Bytes(program.Name, lines).Open
		r.Evidence.Items = append(r.Evidence.Items, item)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	r.Programs = append(r.Programs, program)
	for _, note := range rec.Notes {
		r.note(note)
	}
	return nil
}

func (r *Result) note(text string) {
	if !slices.Contains(r.Evidence.Notes, text) {
		r.Evidence.Notes = append(r.Evidence.Notes, text)
	}
}

// unusedName tells apart the tests of packages that share a name.
func (r *Result) unusedName(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(r.Programs, func(p Program) bool { return p.Name == name }); n++ {
		name = fmt.Sprintf("%s (%d)", base, n)
	}
	return name
}
