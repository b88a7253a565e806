package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/inspect"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
)

func (g *gatherer) pidFlag(cmd *cobra.Command) {
	const usage = "read the running process with this `id`, on Linux; it needs no endpoint, and is not stopped"
	cmd.Flags().Func("pid", usage, func(text string) error {
		pid, err := strconv.ParseInt(text, 10, 32)
		if err != nil || pid <= 0 {
			return errors.New("give one process's number, as ps shows it")
		}
		g.pid = int(pid)
		return nil
	})
}

// captureProcess observes the process of --pid, and its URL if there is one. Ctrl-C
// ends the window early.
func (g *gatherer) captureProcess(ctx context.Context, url string) (evidence.Set, error) {
	options, err := g.endpoint.options(url)
	if err != nil {
		return evidence.Set{}, err
	}
	if url == "" && options.ForceGC {
		return evidence.Set{}, errors.New("--force-gc needs the service's URL, since --pid only reads")
	}
	target, err := inspect.Open(g.pid)
	if err != nil {
		return evidence.Set{}, err
	}
	defer target.Close()
	duration := cmp.Or(options.Duration, endpoint.DefaultDuration)
	if url == "" {
		ctx, stop := interruptible(ctx)
		defer stop()
		line := g.app.newProgress()
		defer line.clear()
		return target.Capture(ctx, duration, line.show)
	}

	if err := checkServes(ctx, target, options); err != nil {
		return evidence.Set{}, err
	}
	// The URL's capture sets the window.
	window, stop := context.WithCancel(ctx)
	var beside sync.WaitGroup
	var seen inspect.Observation
	var unseen error
	beside.Go(func() { seen, unseen = target.Observe(window, duration, nil) })
	set, err := g.app.captureEndpoint(ctx, url, &g.endpoint)
	stop()
	beside.Wait()
	// These come first, since they are of the process that was there before any restart.
	set.Items = append(seen.Readings, set.Items...)
	// Profiles from both would come in pairs, and so show no steady rise.
	if !slices.ContainsFunc(set.Items, endpoint.IsSnapshot) {
		set.Items, set.Notes = append(set.Items, seen.Profiles...), append(set.Notes, seen.ProfileNotes...)
	}
	return set, cmp.Or(err, unseen)
}

// checkServes refuses a process whose counters are not those at a URL. Where either
// cannot be read there is nothing to compare, and the capture will say why.
func checkServes(ctx context.Context, target *inspect.Target, options endpoint.Options) error {
	const patience = 3 * time.Second
	asking, stop := context.WithTimeout(ctx, patience)
	defer stop()
	before, beforeErr := target.Read()
	poller, served, err := endpoint.NewPoller(asking, options)
	if err != nil {
		return nil
	}
	poller.Close()
	after, afterErr := target.Read()
	if beforeErr != nil || afterErr != nil {
		return nil
	}
	var scrapes []*recording.Scrape
	for _, item := range []evidence.Item{before, served, after} {
		found, err := source.Read(ctx, evidence.Set{Items: []evidence.Item{item}})
		if err != nil || len(found) != 1 || len(found[0].Scrapes) == 0 {
			return nil
		}
		scrapes = append(scrapes, &found[0].Scrapes[0])
	}
	if !recording.Between(scrapes[0], scrapes[1], scrapes[2]) {
		return fmt.Errorf("%s is not the process that serves %s; give that one's PID, or leave --pid out",
			target.Name, poller.Name)
	}
	return nil
}
