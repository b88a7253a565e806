package child

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// Tools such as timeout signal a process and then its group: one request
	// that arrives twice.
	echoWindow = 100 * time.Millisecond
	// After a second Ctrl-C, a program that treats it as "force" still gets a moment.
	secondInterruptGrace = time.Second
	// A server may drain its connections on SIGTERM. Docker allows as long.
	terminateGrace = 10 * time.Second
)

// ends reports whether sig asks a program to end.
func ends(sig syscall.Signal) bool {
	switch sig {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGKILL:
		return true
	}
	return false
}

// catchSignals takes over the signals that are passed on to a command.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, sig := range passedSignals {
		// Under nohup, the command must inherit an ignored SIGHUP.
		if sig != syscall.SIGHUP || !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// relay passes the caller's signals on until the command has ended. One that
// will not end is killed, so that the report still comes.
func (p *Process) relay(signals chan os.Signal, ended <-chan struct{}) {
	defer signal.Stop(signals)
	last := map[os.Signal]time.Time{}
	for {
		select {
		case <-ended:
			// Ctrl-C can end the command before its own turn here comes.
			for len(signals) > 0 {
				p.signal((<-signals).(syscall.Signal))
			}
			return
		case sig := <-signals:
			previous, again := last[sig]
			if again && time.Since(previous) < echoWindow {
				continue
			}
			last[sig] = time.Now()
			p.signal(sig.(syscall.Signal))
			switch {
			case sig == syscall.SIGTERM:
				p.killAfter(terminateGrace)
			case sig == syscall.SIGINT && again:
				p.killAfter(secondInterruptGrace)
			}
		}
	}
}
