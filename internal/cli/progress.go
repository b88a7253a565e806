package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/document"
)

// A progress is one line of status on standard error. A terminal has it
// redrawn in place; a pipe gets a plain line now and then. Any goroutine may
// call show.
type progress struct {
	w        io.Writer
	terminal bool
	spinner  *progressbar.ProgressBar

	mu    sync.Mutex
	shown time.Time
}

const (
	// statusWidth leaves the spinner and its spaces room in 79 columns: a line
	// that wraps cannot be redrawn.
	statusWidth   = 75
	pipedInterval = 5 * time.Second
)

func (a *app) newProgress() *progress {
	// Without an interval the spinner turns at each status, and starts no goroutine.
	spinner := progressbar.NewOptions(-1, progressbar.OptionSetWriter(a.stderr), progressbar.OptionUseANSICodes(true),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetElapsedTime(false))
	return &progress{w: a.stderr, terminal: isTerminal(a.stderr), spinner: spinner}
}

func (p *progress) show(status string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal {
		p.spinner.Describe(document.Clip(status, statusWidth))
	} else if time.Since(p.shown) >= pipedInterval {
		fmt.Fprintln(p.w, safetext.Terminal(status))
		p.shown = time.Now()
	}
}

// clear erases the line from a terminal, if one was drawn.
func (p *progress) clear() { p.replace(func() {}) }

// replace erases the line, and lets write print before it is drawn again.
func (p *progress) replace(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal {
		_ = p.spinner.Clear() // a failure of standard error has nowhere to be told
	}
	write()
}

const (
	// Work that ends sooner needs no status.
	quietTime    = time.Second
	turnInterval = 200 * time.Millisecond
)

// follow keeps a status shown, from when the work proves slow until done is called.
func (p *progress) follow(status func() string) (done func()) {
	quiet := pipedInterval
	if p.terminal {
		quiet = quietTime
	}
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		for pause := quiet; wait.For(ctx, pause); pause = turnInterval {
			p.show(status())
		}
	})
	return func() {
		cancel()
		showing.Wait()
		p.clear()
	}
}

// steps follows work that names each step as it begins, and adds the time taken.
func (p *progress) steps(first string) (begin func(step string), done func()) {
	var step atomic.Pointer[string]
	step.Store(&first)
	began := time.Now()
	return func(next string) { step.Store(&next) }, p.follow(func() string {
		return fmt.Sprintf("%s (%.0f s)", *step.Load(), time.Since(began).Seconds())
	})
}

// during follows work of one step.
func (p *progress) during(step string) (done func()) {
	_, done = p.steps(step)
	return done
}
