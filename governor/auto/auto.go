// Package auto starts the [governor] when it is imported, which sets GOGC and the
// memory limit for as long as the program runs:
//
//	import _ "github.com/gctriage/gctriage/governor/auto"
//
// Import it from a main package, not from a library, because it affects the whole
// process. To configure the governor from code, call [governor.Start] instead, or
// update the handle that [governor.Running] returns.
//
// The environment configures it:
//
//	GCTRIAGE_GOVERNOR       on (the default), observe or off
//	GCTRIAGE_MEMORY         the budget, such as 512MiB; by default the cgroup's limit
//	GCTRIAGE_CONFIG         a JSON file of settings, reloaded when it changes
//	GCTRIAGE_CAPTURE        a folder in which to save evidence before a kill
//	GCTRIAGE_CAPTURE_TRACE  on adds an execution trace to that evidence
//
// A mistake never stops the program. An invalid GCTRIAGE_MEMORY is logged and
// ignored. An unknown GCTRIAGE_GOVERNOR is logged, and means off.
//
// Like package governor, it raises your module's Go version and shared
// dependencies to at least the versions in this module's go.mod.
package auto

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/gctriage/gctriage/governor"
	"github.com/gctriage/gctriage/internal/base/units"
)

func init() {
	if err := start(); err != nil {
		slog.Error(err.Error())
	}
}

func start() error {
	config := governor.Config{File: os.Getenv("GCTRIAGE_CONFIG")}
	switch value := os.Getenv("GCTRIAGE_GOVERNOR"); strings.ToLower(strings.TrimSpace(value)) {
	case "", "on", "1", "true", "yes":
	case "observe":
		config.ObserveOnly = true
	case "off", "0", "false", "no":
		if os.Getenv("GCTRIAGE_CAPTURE") != "" {
			slog.Warn("governor: off, so GCTRIAGE_CAPTURE does nothing; set GCTRIAGE_GOVERNOR=observe to capture")
		}
		return nil
	default:
		// Whoever set it wanted something other than the default.
		return fmt.Errorf("governor: not started: GCTRIAGE_GOVERNOR is %q; set it to on, observe or off", value)
	}
	if size := strings.TrimSpace(os.Getenv("GCTRIAGE_MEMORY")); size != "" {
		err := startWithin(size, config)
		if err == nil || errors.Is(err, governor.ErrRunning) {
			return err
		}
		// The cgroup's limit still guards better than none.
		slog.Error("governor: ignoring GCTRIAGE_MEMORY: " + strings.TrimPrefix(err.Error(), "governor: "))
	}
	_, err := governor.Start(config)
	return err
}

func startWithin(size string, config governor.Config) error {
	budget, err := units.ParseBytes(size)
	if err != nil {
		return err
	}
	config.Budget = int64(budget)
	_, err = governor.Start(config)
	return err
}
