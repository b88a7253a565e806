package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/command/demo"
	"github.com/gctriage/gctriage/internal/command/demo/service"
)

func (a *app) demoCommand() *cobra.Command {
	all := demo.All()
	var names []string
	for _, d := range all {
		names = append(names, d.Name)
	}
	cmd := &cobra.Command{
		Use:   "demo [NAME]",
		Short: "Run a service with a known problem, find the cause, prove the fix",
		Long: `Demo runs a small faulty service as a real process under load, diagnoses it as
analyze would, applies the fix and compares. It needs no input, and uses only
loopback. With no name it runs the leak demo. The objects and spikes demos take
up to 1 GiB of memory.`,
		Example: `  gctriage demo
  gctriage demo --list
  gctriage demo objects -o objects.html`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
	}
	var opts demo.Options
	list := cmd.Flags().Bool("list", false, "list the demos")
	cmd.Flags().StringVar(&opts.Redis, "redis", "",
		"for the redis demo, a real server's `host:port`; its keys are removed afterwards")
	out := newDocumentOutput(a, cmd, (*demo.Result).Document, writers[*demo.Result]{formatHTML: demo.WritePage})
	cmd.AddCommand(a.demoServiceCommand())

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *list {
			return demo.List().Text(a.stdout, false)
		}
		chosen := 0
		if len(args) > 0 {
			if chosen = slices.Index(names, args[0]); chosen < 0 {
				return fmt.Errorf("no demo is called %q; choose one of %s", args[0], strings.Join(names, ", "))
			}
		}
		if opts.Redis != "" && names[chosen] != "redis" {
			return errors.New("only the redis demo uses --redis; run gctriage demo redis --redis ADDRESS")
		}
		self, err := os.Executable()
		if err = errors.Join(err, out.prepare()); err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		progress := a.newProgress()
		opts.Command, opts.Progress = []string{self, "demo", demoService}, progress.show
		result, err := all[chosen].Run(ctx, opts)
		progress.clear()
		if ctx.Err() != nil {
			return failure{errors.New("the demo was interrupted")}
		} else if err != nil {
			return err
		}
		return out.write(result)
	}
	return cmd
}

const demoService = "__service"

// demoServiceCommand is how a demo starts its child. It is not for users.
func (a *app) demoServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use: demoService, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			var spec service.Spec
			if err := json.Unmarshal([]byte(args[0]), &spec); err != nil {
				return err
			}
			return service.Serve(spec, a.stdout)
		},
	}
}
