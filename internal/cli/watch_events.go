package cli

import (
	"os"
	"sync"

	"github.com/gctriage/gctriage/internal/command/watch"
)

// An eventPrinter shares standard error between a watch's events and its line of status.
type eventPrinter struct {
	app  *app
	line *progress
	mu   sync.Mutex
}

// announce keeps an event to one line in a pipe or a file, where people search by line.
func (p *eventPrinter) announce(e watch.Event) {
	if !p.line.terminal {
		p.app.warn("%v", e)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line.clear()
	styled := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	_ = e.WriteText(p.app.stderr, styled) // a failure of standard error has nowhere to be told
}

// showStatus says on a terminal how the watch is going, until stop. A log needs no such line.
func (p *eventPrinter) showStatus(w *watch.Watcher) (stop func()) {
	if !p.line.terminal {
		return func() {}
	}
	stopShowing := everySecond(func() {
		status := w.Status()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.line.show(status)
	})
	return func() {
		stopShowing()
		p.line.clear()
	}
}
