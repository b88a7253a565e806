package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

type options struct {
	dir, gctriage string

	seed         uint64
	from, to     int
	kind, source string
	file         string

	repeats, parallel           int
	grid, recordOnly, recapture bool
}

func parseFlags() (o options, err error) {
	flag.StringVar(&o.dir, "dir", filepath.Join(os.TempDir(), "gctriage-safety"), "the `directory` for evidence and results")
	flag.StringVar(&o.gctriage, "gctriage", "", "the static `binary` to judge; by default, one built from the tree")
	flag.Uint64Var(&o.seed, "seed", 1, "the generator's seed")
	flag.IntVar(&o.from, "from", 0, "the first workload's `number`")
	flag.IntVar(&o.to, "to", 199, "the last workload's `number`")
	flag.StringVar(&o.kind, "kind", "", fmt.Sprint("only workloads of this `kind`: ", kinds))
	flag.StringVar(&o.source, "source", "", fmt.Sprint("only workloads with this `source`: ", sources))
	flag.StringVar(&o.file, "workloads", "", "run the JSON array of workloads in this `file`, and generate none")
	flag.IntVar(&o.repeats, "repeats", 1, "runs on each advised setting")
	flag.IntVar(&o.parallel, "parallel", 1, "workloads to run at a time")
	flag.BoolVar(&o.grid, "grid", true, fmt.Sprintf("compare the first %d workloads with a grid of settings", gridWorkloads))
	flag.BoolVar(&o.recordOnly, "record-only", false, "record the evidence and run the grid, but ask for no advice")
	flag.BoolVar(&o.recapture, "recapture", false, "replace the kept bundles, after a change to what gctriage captures")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.from < 0 || o.repeats < 1 || o.parallel < 1:
		return o, errors.New("-from must be at least 0, and -repeats and -parallel at least 1")
	}
	o.dir, err = filepath.Abs(o.dir) // for Docker to mount
	return o, err
}

// workloads gives those that the flags select.
func (o options) workloads() (all []workload, err error) {
	if o.file == "" {
		for n := o.from; n <= o.to; n++ {
			all = append(all, generate(o.seed, n))
		}
	} else if err := readJSON(o.file, &all); err != nil {
		return nil, err
	}
	for _, w := range all {
		if !slices.Contains(sources, w.Source) {
			return nil, fmt.Errorf("workload %s: the source %q is not one of %v", w.Name, w.Source, sources)
		}
	}
	all = slices.DeleteFunc(all, func(w workload) bool {
		return o.kind != "" && w.Kind != kind(o.kind) || o.source != "" && w.Source != source(o.source)
	})
	if len(all) == 0 {
		return nil, errors.New("the flags select no workload; -help lists the kinds and sources")
	}
	return all, nil
}
