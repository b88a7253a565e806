//go:build linux

// Package pid_test reads real processes by their ids.
package pid_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// A suite has the executables, which are built once.
type suite struct{ gctriage, service, leaky string }

func TestPID(t *testing.T) {
	const e2e = "github.com/gctriage/gctriage/e2e/"
	s := suite{harness.Gctriage(t), harness.Build(t, e2e+"pid/service"), harness.Build(t, e2e+"leaks/service")}
	t.Run("figures", s.testFigures)
	t.Run("leaks", s.testLeaks)
	t.Run("ends", s.testEnds)
	t.Run("refusals", s.testRefusals)
	t.Run("servers", s.testServers)
	t.Run("containers", s.testContainers)
}

// truth is what the service says of itself.
type truth struct {
	Profiles   map[string][]byte
	Metrics    map[string]float64
	Goroutines int64
	Stats      runtime.MemStats
}

type running struct {
	*exec.Cmd
	truth
	input io.Closer
}

func pidFlag(cmd *exec.Cmd) string { return "--pid=" + strconv.Itoa(cmd.Process.Pid) }

// start returns when the service has done its work.
func start(t *testing.T, command ...string) running {
	t.Helper()
	r := running{Cmd: exec.Command(command[0], command[1:]...)}
	output, err := r.StdoutPipe()
	if err == nil {
		r.input, err = r.StdinPipe()
	}
	if err == nil {
		err = r.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Both fail for one that the test has ended.
		_ = r.Process.Kill()
		_ = r.Wait()
	})
	if err := json.NewDecoder(output).Decode(&r.truth); err != nil {
		t.Fatalf("%q: %v", command, err)
	}
	return r
}

type finding struct{ Rule, Message, Advice string }

// A report is the JSON on one process.
type report struct {
	Name, Verdict, Headline string
	Summary                 map[string]*struct{ Value float64 }
	Findings                []finding
	Sites                   []struct{ Function string }
	Memory                  []struct{ Part string }
	Notes                   []string
	Recommendation          *struct{}
}

func decode(t *testing.T, out []byte) report {
	t.Helper()
	var all struct{ Processes []report }
	if err := json.Unmarshal(out, &all); err != nil || len(all.Processes) != 1 {
		t.Fatalf("got %v, want a report on one process:\n%s", err, out)
	}
	return all.Processes[0]
}

func (s suite) report(t *testing.T, args ...string) report {
	t.Helper()
	return decode(t, harness.Output(t, s.gctriage, append(args, "--format=json")...))
}

// begin returns once gctriage has said that it is under way. Its result waits for the report.
func (s suite) begin(t *testing.T, args ...string) (finish func() report) {
	t.Helper()
	var out strings.Builder
	cmd := exec.CommandContext(t.Context(), s.gctriage, append(args, "--format=json")...)
	cmd.Stdout = &out
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	first, _ := bufio.NewReader(stderr).ReadString('\n') // an early end shows in Wait
	return func() report {
		t.Helper()
		rest, _ := io.ReadAll(stderr)
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%q: %v\n%s%s", args, err, first, rest)
		}
		return decode(t, []byte(out.String()))
	}
}

// want checks figures of the summary.
func (r report) want(t *testing.T, figures map[string]float64) {
	t.Helper()
	for key, want := range figures {
		if got := r.Summary[key]; got == nil || got.Value != want {
			t.Errorf("%s: got %+v, want %v", key, got, want)
		}
	}
}

func (r report) wantNote(t *testing.T, text string) {
	t.Helper()
	if !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, text) }) {
		t.Errorf("no note says %q: %q", text, r.Notes)
	}
}

func (r report) finding(rule string) finding {
	if i := slices.IndexFunc(r.Findings, func(f finding) bool { return f.Rule == rule }); i >= 0 {
		return r.Findings[i]
	}
	return finding{}
}
