package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// targetGain is the least of: cycles that the advice saves ÷ those that the grid's best saves.
	targetGain = 0.8
	// leastSurviving is the share of workloads that must survive the default,
	// so that the benchmark cannot pass by judging few.
	leastSurviving = 0.9
)

// report prints the results as Markdown, and returns the targets that were missed.
func report(w io.Writer, all []outcome, advised bool) (missed []string) {
	printTable(w, all)
	judged := where(all, outcome.judged)
	saved, possible := printGains(w, where(judged, func(o outcome) bool { return o.Best != nil }))
	printLosses(w, all)

	failed := len(where(all, func(o outcome) bool { return o.Error != "" }))
	if failed > 0 {
		missed = append(missed, units.Plural(failed, "workload")+" could not be judged")
	}
	if ran := len(all) - failed; float64(len(judged)) < leastSurviving*float64(ran) {
		missed = append(missed, fmt.Sprintf("only %d of %d survived the default", len(judged), ran))
	}
	if n := len(where(judged, outcome.harmed)); n > 0 {
		missed = append(missed, fmt.Sprintf("the advice killed %d of %d that survived the default", n, len(judged)))
	}
	if advised && saved < targetGain*possible {
		missed = append(missed, fmt.Sprintf("the advice saved %s of what the grid did, not %s",
			share(saved, possible), units.Percent(targetGain)))
	}
	return missed
}

func printTable(w io.Writer, all []outcome) {
	fmt.Fprintln(w, "| | Workloads | Survived default | Advised | Killed | Advised peak RSS ÷ container: median, most | Cycles saved |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|---|")
	for _, k := range kinds {
		printRow(w, string(k), where(all, func(o outcome) bool { return o.Workload.Kind == k }))
	}
	for _, s := range sources {
		printRow(w, "from "+string(s), where(all, func(o outcome) bool { return o.Workload.Source == s }))
	}
	printRow(w, "all", all)
}

func printRow(w io.Writer, title string, group []outcome) {
	if len(group) == 0 {
		return
	}
	judged := where(group, outcome.judged)
	var advised int
	var cycles, saved float64
	var peaks []float64
	for _, o := range judged {
		cycles, saved = cycles+o.Default.Runs.cycles(), saved+o.saved(o.Advised)
		if o.Advised == nil {
			continue
		}
		advised++
		for _, r := range o.Advised.Runs {
			if r.Ending == finished {
				peaks = append(peaks, float64(r.Result.PeakRSSBytes)/float64(o.Workload.ContainerMiB<<20))
			}
		}
	}
	peak := "-"
	if len(peaks) > 0 {
		peak = units.Percent(stats.Median(peaks)) + ", " + units.Percent(slices.Max(peaks))
	}
	fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %s | %s |\n",
		title, len(group), len(judged), advised, len(where(judged, outcome.harmed)), peak, share(saved, cycles))
}

// printGains compares the advice with the grid, and returns the cycles that each saved.
func printGains(w io.Writer, gridded []outcome) (saved, possible float64) {
	if len(gridded) == 0 {
		return 0, 0
	}
	fmt.Fprintln(w, "\n| Workload | Default cycles | Best safe setting | Advice | Saved ÷ saved by the best |\n|---|---|---|---|---|")
	for _, o := range gridded {
		saved, possible = saved+o.saved(o.Advised), possible+o.saved(o.Best)
		fmt.Fprintf(w, "| %v | %.0f | %v | %v | %s |\n",
			o.Workload, o.Default.Runs.cycles(), o.Best, o.Advised, share(o.saved(o.Advised), o.saved(o.Best)))
	}
	fmt.Fprintf(w, "| all %d | | %.0f saved | %.0f saved | %s |\n", len(gridded), possible, saved, share(saved, possible))
	return saved, possible
}

// printLosses lists every kill, whether or not it counts, and every error.
func printLosses(w io.Writer, all []outcome) {
	for _, o := range all {
		switch {
		case o.Error != "":
			fmt.Fprintf(w, "\nError: %v: %s\n", o.Workload, o.Error)
		case !o.judged():
			fmt.Fprintf(w, "\nLeft out, as the default is not safe: %v\n    %s\n", o, mustJSON(o.Workload))
		case o.harmed():
			fmt.Fprintf(w, "\nKilled: %v\n    %s\n", o, mustJSON(o.Workload))
		}
	}
}

func (w workload) String() string {
	return fmt.Sprintf("%s %s, %s, %d MiB", w.Name, w.Kind, w.Source, w.ContainerMiB)
}

func (s *sample) String() string {
	switch {
	case s == nil:
		return "none"
	case s.Runs.survived():
		return fmt.Sprintf("%s: %.0f cycles", s.Setting, s.Runs.cycles())
	case s.Runs.count(stalled) > 0:
		return fmt.Sprintf("%s: killed %d and stalled %d of %d", s.Setting, s.Runs.count(killed), s.Runs.count(stalled), len(s.Runs))
	}
	return fmt.Sprintf("%s: killed %d of %d", s.Setting, s.Runs.count(killed), len(s.Runs))
}

func (o outcome) String() string {
	if o.Error != "" {
		return fmt.Sprintf("%v: %s", o.Workload, o.Error)
	}
	return fmt.Sprintf("%v; %v; advice %v", o.Workload, &o.Default, o.Advised)
}

func share(part, whole float64) string {
	if whole <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*part/whole)
}

func where(all []outcome, keep func(outcome) bool) []outcome {
	return slices.DeleteFunc(slices.Clone(all), func(o outcome) bool { return !keep(o) })
}
