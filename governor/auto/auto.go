// Package auto starts the governor when it is imported:
//
//	import _ "github.com/gctriage/gctriage/governor/auto"
//
// The environment configures it:
//
//	GCTRIAGE_MEMORY    the budget, such as 512MiB; by default the cgroup's limit
//	GCTRIAGE_CONFIG    a JSON file of settings, reloaded when it changes
//	GCTRIAGE_GOVERNOR  on (the default), observe or off
//	GCTRIAGE_CAPTURE   a folder in which to leave evidence before a kill; see [governor.Config]
//
// A mistake in them is logged, and never stops the program. The handle is
// [governor.Running].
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
