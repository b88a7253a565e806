package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// A progress is one line of status on standard error. A terminal has it
// redrawn in place; a pipe gets a new line now and then.
type progress struct {
	w        io.Writer
	terminal bool

	mu    sync.Mutex
	shown time.Time
}

const (
	progressWidth = 79
	pipedInterval = 5 * time.Second
	eraseLine     = "\r\x1b[K"
)

func (a *app) newProgress() *progress {
	return &progress{w: a.stderr, terminal: isTerminal(a.stderr)}
}

func (p *progress) show(status string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status = safetext.Terminal(status)
	switch {
	case p.terminal:
		fmt.Fprintf(p.w, "%s%.*s", eraseLine, progressWidth, status)
	case time.Since(p.shown) >= pipedInterval:
		fmt.Fprintln(p.w, status)
	default:
		return
	}
	p.shown = time.Now()
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal && !p.shown.IsZero() {
		fmt.Fprint(p.w, eraseLine)
	}
}
