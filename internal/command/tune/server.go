package tune

import (
	"context"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/load"
)

// A Server says how to put a target under load.
type Server struct {
	// Ready is a URL that answers once the server can take load.
	Ready string
	// Load is the built-in load. It is unused if Command is set.
	Load load.Spec
	// Command is a shell command that sends Requests requests.
	Command string
	// Requests is how many are measured in each run. If zero, it is as many as
	// the first run manages in measureTime.
	Requests int
	// Warmup is how many are sent before those; nil for a quarter as many. A
	// Command is run once more instead, unless this is zero.
	Warmup *int
}

// Thirty runs of this length, with their warm-up, fit the default time.
const measureTime = 2 * time.Second

// serverLoad gives every run the same load.
type serverLoad struct {
	Server
	driver *load.Driver // nil with a Command
}

// A window is the measured part of a server's run.
type window struct {
	complete bool
	// exited says that the server ended by itself. problem says how far it had
	// come, or what else went wrong.
	exited  bool
	problem string

	requests             int
	firstCycle, endCycle int
	values               map[Metric]float64
}

func newServerLoad(s Server) (l *serverLoad, err error) {
	l = &serverLoad{Server: s}
	if s.Command == "" {
		l.driver, err = load.New(s.Load)
	}
	return l, err
}

// drive waits for the server, warms it up and measures it.
func (l *serverLoad) drive(ctx context.Context, p *child.Process) (w window) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-p.Done()
		cancel()
	}()
	if err := load.WaitReady(ctx, l.Ready); err != nil {
		if ended(p) {
			return window{exited: true, problem: "before the --ready URL answered"}
		}
		return window{problem: fmt.Sprintf("the --ready URL still failed: %v", err)}
	}
	if l.driver != nil {
		defer l.driver.Close()
	}
	err := l.warmUp(ctx)
	if err == nil {
		w, err = l.measure(ctx, p)
	}
	// Requests fail at once when a server dies, sooner than its end is seen.
	if err != nil || w.values[Errors] > 0 {
		wait.For(ctx, exitDelay)
	}
	switch {
	case ctx.Err() != nil:
		return window{exited: ended(p), problem: "under load"}
	case err != nil:
		return window{problem: err.Error()}
	}
	return w
}

const exitDelay = 200 * time.Millisecond

func ended(p *child.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

// warmUp fixes the number of its requests in the first run, so that every later run
// gets the same.
func (l *serverLoad) warmUp(ctx context.Context) error {
	if l.Warmup == nil && l.Requests > 0 {
		l.Warmup = new(max(l.Requests/4, 1))
	}
	switch {
	case l.Warmup == nil:
		l.Warmup = new(l.sendFor(ctx, measureTime/4).Requests)
	case *l.Warmup == 0:
	case l.driver == nil:
		_, err := l.runCommand(ctx)
		return err
	default:
		l.driver.Send(ctx, *l.Warmup)
	}
	return nil
}

func (l *serverLoad) sendFor(ctx context.Context, d time.Duration) load.Result {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	return l.driver.Send(ctx, load.MaxRequests)
}

// measure takes the server's CPU time and cycles around the load, which leaves out its
// start and warm-up.
func (l *serverLoad) measure(ctx context.Context, p *child.Process) (window, error) {
	w := window{complete: true, firstCycle: p.Cycles()}
	before, knownBefore := p.CPU()
	send := l.send
	if l.driver == nil {
		send = l.runCommand
	}
	var err error
	if w.values, err = send(ctx); err != nil {
		return window{}, err
	}
	// Where the system cannot say, the whole run's CPU time stands.
	if after, known := p.CPU(); known && knownBefore {
		w.values[CPU] = max(after-before, time.Microsecond).Seconds()
	}
	w.requests, w.endCycle = l.Requests, max(p.Cycles(), w.firstCycle)
	return w, nil
}

// send fails where most requests did: the time that errors take says nothing of a
// setting.
func (l *serverLoad) send(ctx context.Context) (map[Metric]float64, error) {
	var r load.Result
	if l.Requests > 0 {
		r = l.driver.Send(ctx, l.Requests)
	} else {
		r = l.sendFor(ctx, measureTime)
		l.Requests = r.Requests
	}
	switch {
	case r.Requests == 0:
		return nil, fmt.Errorf("answered no request within %v; give --requests to wait for them", measureTime)
	case 2*r.Errors > r.Requests:
		return nil, fmt.Errorf("failed %s of %s, the first with: %w", units.Count(int64(r.Errors)), units.Plural(r.Requests, "request"), r.FirstError)
	}
	return map[Metric]float64{
		Duration: r.Elapsed.Seconds(), Throughput: r.Throughput(), Errors: float64(r.Errors),
		LatencyP50: r.P50.Seconds(), LatencyP99: r.P99.Seconds(), LatencyMax: r.Max.Seconds(),
	}, nil
}

// runCommand runs the user's load tool, of which only the time taken is known.
func (l *serverLoad) runCommand(ctx context.Context) (map[Metric]float64, error) {
	var stderr outputTail
	r, err := runShell(ctx, l.Command, nil, &stderr)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if r.Err() != nil || len(r.Programs) == 0 {
		return nil, fmt.Errorf("could not be measured, because the --load command %v%s", r.Exit, stderr.quote())
	}
	took := r.Programs[0].Usage.Wall.Seconds()
	return map[Metric]float64{Duration: took, Throughput: float64(l.Requests) / took}, nil
}
