package atomicfile

import (
	"os"
	"os/signal"
	"syscall"
)

// Interrupted is the error of a write that a signal stopped. The file is as it was.
type Interrupted struct{ Signal syscall.Signal }

func (e Interrupted) Error() string { return "stopped by a signal (" + e.Signal.String() + ")" }

// heldSignals keeps the signals that would end the program from doing so while
// there is a temporary file, or one that is half overwritten.
type heldSignals chan os.Signal

func holdSignals() heldSignals {
	held := make(heldSignals, 1)
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(held, sig)
		}
	}
	return held
}

// during waits for work or for a signal, whichever is first: work may be blocked.
func (held heldSignals) during(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case sig := <-held:
		return Interrupted{sig.(syscall.Signal)}
	}
}

// release lets a signal take effect that came too late to stop the write.
func (held heldSignals) release() {
	signal.Stop(held)
	if len(held) == 0 {
		return
	}
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Signal(<-held) // Windows cannot, and carries on
	}
}
