package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/command/fleet"
	"github.com/gctriage/gctriage/internal/document"
)

const (
	// queryTimeout is a little more than Prometheus's own, so that its message comes first.
	queryTimeout              = 130 * time.Second
	shortestWindow, maxWindow = time.Second, 366 * 24 * time.Hour
)

type fleetFlags struct {
	options        fleet.Options
	http           httpFlags
	server, tenant string
	top            int
}

func (a *app) fleetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fleet --prometheus URL",
		Short: "Find the services at risk, and those worth tuning, from Prometheus",
		Long: `Fleet finds the Go services that are killed for lack of memory or soon will be,
and those that would gain from a GC setting or a smaller memory limit. It prints
a line for each, then the worst in full. --details adds the others.

It needs only the default metrics of client_golang or OpenTelemetry, in
Prometheus, Thanos, Mimir or VictoriaMetrics. Limits and kills come from
kube-state-metrics or cAdvisor, if the server has them. --memory is the budget
of services that have no limit there.`,
		Example: `  gctriage fleet --prometheus http://localhost:9090
  gctriage fleet --prometheus http://localhost:9090 --window 1d --by namespace,container
  gctriage fleet --prometheus https://mimir.example/prometheus --tenant shop --match '{env="prod"}' -o fleet.csv`,
	}
	var f fleetFlags
	f.register(cmd)
	out := newDocumentOutput(a, cmd, func(r fleet.Result) document.Document { return r.Document(f.top) },
		writers[fleet.Result]{formatCSV: fleet.WriteCSV, formatHTML: fleet.WritePage})

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.check(args); err != nil {
			return err
		}
		if err := out.prepare(); err != nil {
			return err
		}
		if f.tenant != "" {
			f.http.config.Headers = append(f.http.config.Headers, "X-Scope-OrgID: "+f.tenant, "THANOS-TENANT: "+f.tenant)
		}
		client, err := promapi.New(f.server, f.http.config, f.http.timeout)
		if err != nil {
			return err
		}
		defer client.Close()
		result, err := a.survey(cmd.Context(), client, f.options)
		if err != nil {
			return err
		}
		for _, warning := range result.Warnings {
			a.warn("the server warned that its answer may be incomplete: %s", warning)
		}
		return out.write(result)
	}
	return cmd
}

// survey shows its step and its time, since one query can take minutes.
func (a *app) survey(ctx context.Context, client *promapi.Client, options fleet.Options) (fleet.Result, error) {
	begin, done := a.newProgress().steps("Starting")
	defer done()
	options.Progress = begin
	return fleet.Survey(ctx, client, options)
}

func (f *fleetFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.server, "prometheus", "", "the server's `URL`, with any path prefix")
	f.options.Window = time.Hour
	flags.Func("window", "the `duration` to look back, such as 30m or 7d (default 1h)", f.setWindow)
	flags.Func("at", "the `time` at which the window ends, in RFC 3339 or Unix seconds (default: now)", f.setEnd)
	flags.StringSliceVar(&f.options.By, "by", []string{"job"}, "the `labels` that name a service")
	flags.Func("match", "only the series that match this `selector`, such as '{env=\"prod\"}'; repeatable", func(text string) error {
		selector, err := promapi.ParseSelector(text)
		f.options.Match = f.options.Match.And(selector...)
		return err
	})
	flags.StringVar(&f.tenant, "tenant", "", "the tenant's `name` in Mimir, Cortex or Thanos")
	flags.IntVar(&f.top, "top", 25, "in text and Markdown, show the first `N` services of each list; 0 shows all")
	memoryFlag(cmd, &f.options.Memory)
	goalFlag(cmd, &f.options.Goal)
	f.http.register(cmd, queryTimeout)
}

func (f *fleetFlags) setWindow(text string) error {
	window, err := promapi.ParseDuration(text)
	if err == nil && (window < shortestWindow || window > maxWindow) {
		return errors.New("it must be from 1s to 366d")
	}
	f.options.Window = window.Round(time.Second)
	return err
}

func (f *fleetFlags) setEnd(text string) (err error) {
	if seconds, err := strconv.ParseUint(text, 10, 33); err == nil {
		f.options.End = time.Unix(int64(seconds), 0)
		return nil
	}
	if f.options.End, err = time.Parse(time.RFC3339, text); err != nil {
		return errors.New("write it like 2026-03-01T14:00:00Z")
	}
	return nil
}

// check also tidies --by: a label that is named twice counts once.
func (f *fleetFlags) check(args []string) error {
	switch {
	case len(args) > 0 || f.server == "":
		return errors.New("fleet needs --prometheus with the server's URL, and no other argument, as in: " +
			"gctriage fleet --prometheus http://localhost:9090")
	case f.top < 0:
		return errors.New("--top cannot be negative; 0 shows all services")
	case len(f.options.By) == 0:
		return errors.New("--by needs a label, such as job")
	}
	var labels []string
	for _, label := range f.options.By {
		label = strings.TrimSpace(label)
		if err := promapi.CheckLabel(label); err != nil {
			return fmt.Errorf("--by: %w", err)
		}
		if !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	f.options.By = labels
	return f.http.check()
}
