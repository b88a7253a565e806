package cli

import (
	"errors"
	"fmt"
	goversion "go/version"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// leastMemory is below what any Go process needs, so a smaller budget is a
	// forgotten unit.
	leastMemory = units.MiB
	// mostMemory is above what the largest machines have, so a larger budget is a
	// wrong unit, or what a cgroup shows for no limit.
	mostMemory = 64 * units.TiB
)

func memoryFlag(cmd *cobra.Command, memory *units.Bytes) {
	cmd.Flags().Func("memory", "the `size` that the process may use: its container's limit, such as 512MiB", func(text string) (err error) {
		switch *memory, err = units.ParseBytes(text); {
		case err != nil:
		case *memory < leastMemory:
			err = fmt.Errorf("%v is too little for a process; add a unit, as in 512MiB", *memory)
		case *memory > mostMemory:
			err = fmt.Errorf("%v is more than a machine has; check the unit, as in 512MiB, or give the machine's memory if there is no limit", *memory)
		}
		return err
	})
}

// choiceFlag takes one of a few words, and completes them in the shell.
func choiceFlag[T ~string](cmd *cobra.Command, name, usage string, value *T, choices ...T) {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	cmd.Flags().Func(name, usage, func(text string) error {
		if *value = T(text); !slices.Contains(words, text) {
			return errors.New("choose " + units.Either(words))
		}
		return nil
	})
	completeWith(cmd, name, words...)
}

func goalFlag(cmd *cobra.Command, goal *model.Goal) {
	*goal = model.GoalCPU
	choiceFlag(cmd, "goal", "`what` to improve: cpu (the default), memory or latency",
		goal, model.GoalCPU, model.GoalMemory, model.GoalLatency)
}

// recordingFlags are those that describe a recording and select from it.
func recordingFlags(cmd *cobra.Command, opts *summary.Options) {
	memoryFlag(cmd, &opts.Memory)
	flags := cmd.Flags()
	flags.Func("gogc", "the GOGC that the source ran under, a `number` or off (default: inferred)", func(text string) error {
		gogc, err := gc.ParseGOGC(text)
		opts.GOGC = &gogc
		return err
	})
	flags.Func("memlimit", "the GOMEMLIMIT that the source ran under, a `size` or off (default: inferred)", func(text string) error {
		limit, err := gc.ParseLimit(text)
		opts.MemoryLimit = &limit
		return err
	})
	flags.Func("go-version", "the Go `release` that the source ran on, such as 1.26 (default: inferred)", func(text string) error {
		if opts.GoVersion = "go" + strings.TrimPrefix(text, "go"); !goversion.IsValid(opts.GoVersion) || !strings.HasPrefix(opts.GoVersion, "go1.") {
			return errors.New("write it like 1.26 or go1.26.8")
		}
		return nil
	})
	flags.Func("since", "leave out what came before this `time`: an uptime such as 90s, or a time of day such as 03:12",
		func(text string) (err error) {
			opts.Since, opts.SinceTime, _, err = parseMoment(text)
			return err
		})
	flags.Func("until", "leave out what came after this `time`", func(text string) (err error) {
		opts.Until, _, opts.UntilTime, err = parseMoment(text)
		return err
	})
}

func requestsFlag(cmd *cobra.Command, requests *float64) {
	cmd.Flags().Func("requests", "the `number` of requests, or other units of work, done in the recording", func(text string) (err error) {
		*requests, err = parseRequests(text)
		return err
	})
}

// analysisFlags are all the flags that shape a report.
func analysisFlags(cmd *cobra.Command, opts *report.Options) {
	recordingFlags(cmd, &opts.Options)
	requestsFlag(cmd, &opts.Requests)
	goalFlag(cmd, &opts.Goal)
	opts.Goal = "" // a report tells the default from a goal that was asked for
	cmd.Flags().Func("what-if", "predict this `setting`, such as GOGC=400,GOMEMLIMIT=1GiB; repeatable", func(text string) error {
		whatIf, err := parseWhatIf(text)
		opts.WhatIfs = append(opts.WhatIfs, whatIf)
		return err
	})
}

func parseRequests(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 1) || n > 1e18 || n != math.Trunc(n) {
		return 0, errors.New("give a whole number above zero, such as 10000")
	}
	return n, nil
}

// parseMoment reads an uptime, or else a time of day as clock.Parse does.
func parseMoment(text string) (uptime time.Duration, first, last time.Time, err error) {
	if uptime, err = time.ParseDuration(text); err == nil && uptime >= 0 {
		return uptime, first, last, nil
	}
	if first, last, err = clock.Parse(text); err != nil {
		err = errors.New("give a time since the process began, such as 90s or 1h30m, " +
			"or a time of day, such as 03:12 or 2026-03-14T03:12:00Z")
	}
	return 0, first, last, err
}

// parseWhatIf reads knobs as they stand in a report, or with commas between.
func parseWhatIf(text string) (whatIf report.WhatIf, err error) {
	errShape := errors.New("write it like GOGC=400 or GOGC=off,GOMEMLIMIT=1GiB")
	knobs := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	if len(knobs) == 0 {
		return whatIf, errShape
	}
	for _, knob := range knobs {
		name, value, _ := strings.Cut(knob, "=")
		switch name = strings.ToUpper(name); {
		case name == "GOGC" && whatIf.GOGC == nil:
			whatIf.GOGC = new(int)
			*whatIf.GOGC, err = gc.ParseGOGC(value)
		case name == "GOMEMLIMIT" && whatIf.Limit == nil:
			whatIf.Limit = new(units.Bytes)
			*whatIf.Limit, err = gc.ParseLimit(value)
		default:
			err = errShape
		}
		if err != nil {
			return whatIf, err
		}
	}
	return whatIf, nil
}
