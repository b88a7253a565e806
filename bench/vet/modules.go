package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

func (b bench) modules() error {
	for _, module := range modules {
		dir, err := b.copyModule(module)
		if err != nil {
			return err
		}
		before := testResults(dir)
		first, err := b.vet(dir, "--fix")
		if err != nil {
			return err
		}
		second, err := b.vet(dir, "--fix")
		if err != nil {
			return err
		}
		after := testResults(dir)
		fixed := slices.DeleteFunc(slices.Clone(first.Findings), func(f finding) bool { return !f.Fixed })
		fmt.Printf("%s: %d findings, %d fixed in %d files, %d files on a second run; tests before %v, after %v; notes %q\n",
			module, len(first.Findings), len(fixed), len(first.Changed), len(second.Changed), tally(before), tally(after), first.Notes)
		if len(before) == 0 || !maps.Equal(before, after) || len(second.Changed) > 0 {
			return fmt.Errorf("%s does not behave as before", module)
		}
	}
	return nil
}

// testResults gives the outcome of each test and package.
func testResults(dir string) map[string]string {
	// As root this test of cobra's panics, and so hides the results after it.
	const needsPermissions = "^TestFailGenFishCompletionFile$"
	out, _ := output(dir, "go", "test", "-json", "-skip", needsPermissions, "./...") // a failure is an outcome
	results := map[string]string{}
	for line := range bytes.Lines(out) {
		var event struct{ Action, Package, Test string }
		if json.Unmarshal(line, &event) == nil && slices.Contains([]string{"pass", "fail", "skip"}, event.Action) {
			results[event.Package+" "+event.Test] = event.Action
		}
	}
	return results
}

func tally(results map[string]string) map[string]int {
	counts := map[string]int{}
	for _, outcome := range results {
		counts[outcome]++
	}
	return counts
}

func (b bench) sample() error {
	std, err := b.vet(b.dir, "std")
	if err != nil {
		return err
	}
	fmt.Printf("std: %d findings in %d packages; notes %q\n", len(std.Findings), std.Packages, std.Notes)
	all := std.Findings
	for _, module := range modules {
		dir, err := b.copyModule(module)
		if err != nil {
			return err
		}
		r, err := b.vet(dir)
		if err != nil {
			return err
		}
		for _, f := range r.Findings {
			f.File = module + "/" + f.File
			all = append(all, f)
		}
	}
	fmt.Println(len(all), "findings in all")
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(all))[:min(50, len(all))] {
		f := all[i]
		fmt.Printf("%s:%d: %s: %s\n\t%s\n", f.File, f.Line, f.Rule, f.Message, f.Source)
	}
	return nil
}
