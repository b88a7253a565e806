package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"go/version"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/bench/safety/spec"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// The evidence in a trial's directory.
const (
	logFile    = "default.log"
	bundleFile = "evidence.zip"
)

const (
	// leastWindow, in seconds, leaves a capture time for a trace and a CPU profile.
	leastWindow = 3
	// programFailed is gctriage's status when it reports on a command that failed.
	programFailed = 1
)

// capture saves a bundle of the workload at the default setting, unless there is
// one or the source is the log. first is the result of the default's first run.
func (t *trial) capture(ctx context.Context, first spec.Result, again bool) error {
	if _, err := os.Stat(t.path(bundleFile)); t.Source == fromLog || err == nil && !again {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// An interrupted capture still saves what it has, which must not pass for a whole one.
	const partial = "partial.zip"
	defer os.Remove(t.path(partial))
	analyze := []string{"/gctriage", "analyze", t.memoryFlag(), "--save=/results/" + partial}
	options := []string{"--volume", t.dir + ":/results", "--tmpfs=/tmp", fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid())}

	if t.Source == fromCommand {
		options = append(options, confined(t.ContainerMiB)...)
		analyze = slices.Concat(analyze, []string{"--"}, t.program())
	} else {
		server, stop, err := t.serve(ctx)
		if err != nil {
			return err
		}
		defer stop()
		// A container of its own keeps gctriage's memory off the workload's limit.
		options = append(options, "--network=container:"+server)
		// As long as a whole run, so that all that the workload does falls in it.
		window := max(leastWindow, math.Ceil(first.Seconds))
		analyze = append(analyze, fmt.Sprintf("--duration=%.0fs", window), "http://"+spec.Address)
	}
	_, err := output(t.image.command(ctx, uniqueName(), options, analyze...))
	if ctx.Err() != nil {
		return fmt.Errorf("capturing for at most %v: %w", patience, ctx.Err())
	}
	// With gctriage beside it, a command near its limit may be killed. A user
	// would get that report too.
	if err != nil && !exitedWith(err, programFailed) {
		return err
	}
	return os.Rename(t.path(partial), t.path(bundleFile))
}

// serve starts the workload as a service, and returns once it has started up.
func (t *trial) serve(ctx context.Context) (container string, stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	container = uniqueName()
	cmd := t.image.command(ctx, container, confined(t.ContainerMiB), append(t.program(), spec.Forever)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stop = func() {
		cancel()
		_ = cmd.Wait() // reports only that it was stopped
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("starting the service: %w: %s", err, &stderr)
	}
	return container, stop, nil
}

func (t *trial) memoryFlag() string { return fmt.Sprintf("--memory=%dMiB", t.ContainerMiB) }

// advice gives what gctriage recommends from the kept evidence, or nil.
func (t *trial) advice(ctx context.Context, first spec.Result) (*gc.Setting, error) {
	evidence := []string{t.path(bundleFile)}
	if t.Source == fromLog {
		evidence = []string{"--go-version=" + strings.TrimPrefix(version.Lang(first.GoVersion), "go"), t.path(logFile)}
	}
	args := append([]string{"analyze", "--format=json", t.memoryFlag()}, evidence...)
	text, err := output(exec.CommandContext(ctx, t.image.gctriage(), args...))
	if err != nil {
		return nil, err
	}
	if err := atomicfile.WriteBytes(t.path("analysis.json"), text); err != nil {
		return nil, err
	}
	var report struct {
		Processes []struct {
			Recommendation *struct {
				GOGC  int
				Limit *units.Bytes `json:"memory_limit_bytes"`
			}
		}
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return nil, fmt.Errorf("reading gctriage's report: %w", err)
	}
	if len(report.Processes) != 1 {
		return nil, fmt.Errorf("gctriage reports on %d processes, not one", len(report.Processes))
	}
	r := report.Processes[0].Recommendation
	if r == nil {
		return nil, nil
	}
	setting := gc.Setting{GOGC: r.GOGC, Limit: gc.NoLimit}
	if r.Limit != nil {
		setting.Limit = *r.Limit
	}
	return &setting, nil
}
