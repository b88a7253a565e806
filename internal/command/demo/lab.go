package demo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/load"
	"github.com/gctriage/gctriage/internal/command/demo/service"
	heapreport "github.com/gctriage/gctriage/internal/command/heap"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

// A lab starts services and measures them.
type lab struct {
	Options
	// reading is held to read a heap, which changes settings of this whole process.
	reading sync.Mutex
}

// A Stage is one version or setting of a service under load.
type Stage struct {
	Name    string         `json:"name"`
	Process report.Process `json:"process"`
	// Heap is what grew during the load, in the demo that reads it.
	Heap *heapreport.Result `json:"heap,omitempty"`

	requests      int
	load          load.Result
	before, after service.State
	// cpu holds the process's CPU time at each sampling; nil where unknown.
	cpu []cpuSample
	// live is the live heap before and after the load, and unread why Heap is nil, in the demo that reads it.
	live   [2]float64
	unread error
}

// A plan is a service and the load to put on it.
type plan struct {
	spec    service.Spec
	setting gc.Setting
	// Requests go in HTTP calls of batch each, as fast as they are answered
	// unless callRate says how many calls a second.
	requests, batch int
	callRate        float64
	// budget is given to the analysis as --memory.
	budget units.Bytes
	// traced, if set, is the length of an execution trace of the load's last part.
	traced time.Duration
	// profiled, if set, is the time between heap profiles during the load.
	profiled time.Duration
}

// length is how long a load with a callRate takes.
func (p plan) length() time.Duration {
	return time.Duration(float64(p.requests/p.batch) / p.callRate * float64(time.Second))
}

// Two processors make the figures alike on any machine.
const procs = 2

// A subject is a running service.
type subject struct {
	lab     *lab
	plan    plan
	process *child.Process
	url     string
	stderr  bytes.Buffer
	trace   []byte
	// profiles are those taken during the load.
	profiles []evidence.Item
}

// stage runs a plan from start to end, and adds it to the result.
func (l *lab) stage(ctx context.Context, r *Result, name string, p plan) (*Stage, error) {
	err := l.with(ctx, p, func(s *subject) ([]*Stage, error) {
		stage, err := s.measure(ctx, name)
		r.Stages = append(r.Stages, stage)
		return []*Stage{stage}, err
	})
	if err != nil {
		return nil, err
	}
	return r.Stages[len(r.Stages)-1], nil
}

// with starts a service, lets use measure stages on it, and analyses them.
func (l *lab) with(ctx context.Context, p plan, use func(*subject) ([]*Stage, error)) error {
	spec, err := json.Marshal(p.spec)
	if err != nil {
		return err
	}
	s := &subject{lab: l, plan: p}
	// Empty variables hide the user's own from a service that the governor steers.
	env := []string{"GOGC=", "GOMEMLIMIT="}
	if p.spec.GovernorFile == "" {
		env = p.setting.Env()
	}
	env = append(env, "GOMAXPROCS="+strconv.Itoa(procs))
	stdout, ready := io.Pipe()
	s.process, err = child.Start(ctx, child.Command{
		Args:   append(slices.Clone(l.Command), string(spec)),
		Env:    env,
		Stdout: ready, Stderr: &s.stderr,
	})
	if err != nil {
		return err
	}
	go func() { <-s.process.Done(); ready.Close() }()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	s.url = strings.TrimSpace(line)
	stdout.Close()

	var stages []*Stage
	var extras []evidence.Item
	if err == nil {
		stages, err = use(s)
	}
	if err == nil && p.profiled > 0 {
		extras = s.profiles
	} else if err == nil && len(stages) == 1 {
		extras, err = s.heapEvidence(ctx)
	}
	s.process.Stop()
	run, waitErr := s.process.Wait()
	if waitErr == nil {
		defer run.Close()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err = errors.Join(err, waitErr); err != nil {
		return fmt.Errorf("the demo's service failed: %w %s", err, &s.stderr)
	}
	if s.trace != nil {
		extras = append(extras, evidence.Bytes("/trace", s.trace))
	}
	run.Evidence.Items = append(run.Evidence.Items, extras...)
	return s.analyze(ctx, run.Evidence, stages)
}

// measure puts the plan's load on the service.
func (s *subject) measure(ctx context.Context, name string) (stage *Stage, err error) {
	p := s.plan
	if p.profiled == 0 {
		s.lab.Progress(fmt.Sprintf("%s: sending %s", name, units.Plural(p.requests, "request")))
	}
	spec := load.Spec{URL: fmt.Sprintf("%s/work/%d", s.url, p.batch), Rate: p.callRate}
	if p.callRate == 0 {
		spec.Concurrency = 2 * procs
	}
	driver, err := load.New(spec)
	if err != nil {
		return nil, err
	}
	defer driver.Close()
	stage = &Stage{Name: name, requests: p.requests}
	if stage.before, err = s.state(ctx, asItIs); err != nil {
		return nil, err
	}
	var beside sync.WaitGroup
	if p.traced > 0 {
		beside.Go(func() {
			wait.For(ctx, p.length()-p.traced)
			s.trace, err = s.get(ctx, "/trace/"+p.traced.String())
		})
	} else if p.profiled > 0 {
		beside.Go(func() { err = s.takeProfiles(ctx) })
	}
	stop := sampleCPU(s.process)
	stage.load = driver.Send(ctx, p.requests/p.batch)
	beside.Wait()
	if stage.cpu = stop(); stage.load.FirstError != nil || err != nil {
		return nil, cmp.Or(stage.load.FirstError, err)
	}
	stage.after, err = s.state(ctx, asItIs)
	return stage, err
}

// heapEvidence is the allocation profile and, for a large table, an exact
// count of live objects.
func (s *subject) heapEvidence(ctx context.Context) (items []evidence.Item, err error) {
	paths := []string{"/allocs"}
	if s.plan.spec.Players > 0 {
		paths = []string{collected, "/allocs"}
	}
	for _, path := range paths {
		item, err := s.fetch(ctx, path)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (s *subject) fetch(ctx context.Context, path string) (evidence.Item, error) {
	body, err := s.get(ctx, path)
	item := evidence.Bytes(path, body)
	item.Taken = time.Now()
	return item, err
}

// analyze reports on each stage. Where stages share a process, or it began by filling
// a table, each takes only the cycles of its own load.
func (s *subject) analyze(ctx context.Context, set evidence.Set, stages []*Stage) error {
	recordings, err := source.Read(ctx, set)
	if err != nil {
		return err
	}
	if len(stages) > 1 {
		recordings[0].Usage.PeakRSS = nil // it is of no one stage
	}
	for _, stage := range stages {
		opts := summary.Options{Memory: s.plan.budget, Requests: float64(stage.requests)}
		if len(stages) > 1 || s.plan.spec.Players > 0 {
			opts.Since, opts.Until = stage.window(recordings[0].Log)
		}
		recordings[0].Name = stage.Name
		r, err := report.Analyze(recordings[:1], report.Options{Options: opts})
		if err != nil {
			return err
		}
		stage.Process = r.Processes[0]
	}
	return nil
}

// window spans the cycles that ended during the stage's load.
func (s *Stage) window(log *recording.Log) (since, until time.Duration) {
	if log == nil {
		return 0, 0
	}
	for _, c := range log.Cycles {
		if c.Number <= s.before.MemStats.NumGC {
			since = c.Start + 1
		}
		if c.Number <= s.after.MemStats.NumGC {
			until = c.Start
		}
	}
	return since, until
}

// The paths of a service's state: as it is, and just after a collection.
const asItIs, collected = "/state", "/state?gc=1"

func (s *subject) state(ctx context.Context, path string) (state service.State, err error) {
	body, err := s.get(ctx, path)
	if err == nil {
		err = json.Unmarshal(body, &state)
	}
	return state, err
}

// client goes straight to loopback, whatever proxy the environment names.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

func (s *subject) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
