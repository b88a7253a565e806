package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/watch"
)

const (
	// A capture with a trace is a few MiB, and one without it far less.
	defaultCaptureLimit, leastCaptureLimit = 256 * units.MiB, units.MiB
	// Trouble that keeps coming back is then traced for under 2% of the time.
	defaultCooldown = 5 * time.Minute
)

func (r *watchRun) captureFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.captureDir, "capture", "",
		"save a bundle in this `directory` when a problem begins, and when the process ends")
	flags.DurationVar(&r.config.Cooldown, "capture-cooldown", defaultCooldown,
		"the least time between captures of the same problem; a new or worse one is captured at once")
	r.captureLimit = defaultCaptureLimit
	usage := fmt.Sprintf("the `size` that all captures may take on disk (default: %s)", defaultCaptureLimit.Env())
	flags.Func("capture-limit", usage, func(text string) (err error) {
		if r.captureLimit, err = units.ParseBytes(text); err == nil && r.captureLimit < leastCaptureLimit {
			err = fmt.Errorf("%v is too little for a capture; give at least %s", r.captureLimit, leastCaptureLimit.Env())
		}
		return err
	})
}

// openCaptures refuses a bad folder now, and not when the first capture is due.
func (r *watchRun) openCaptures(cmd *cobra.Command) (err error) {
	switch given := cmd.Flags().Changed; {
	case r.config.Cooldown < 0:
		return fmt.Errorf("--capture-cooldown must not be negative; got %v", r.config.Cooldown)
	case r.captureDir != "":
		r.config.Captures, err = watch.OpenFolder(r.captureDir, r.captureLimit)
	case given("capture") || given("capture-cooldown") || given("capture-limit"):
		err = errors.New("captures need a directory; write it like --capture incidents")
	}
	return err
}
