package layout

import (
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// fewestCores is the least CPU that is worth a figure.
const fewestCores = 0.01

// gainSentences say what the recommended setting is worth, and what it costs.
func gainSentences(p *report.Process) []string {
	g, peak := p.Gain, p.Recommendation.PeakRSS
	memory := units.Bytes(math.Abs(g.Memory.Value))
	count := units.Percent(math.Abs(g.Collections.Or(0)))
	peakText := fmt.Sprintf("Peak memory would be about %v, and at most %v.",
		units.Bytes(peak.Value), units.Bytes(peak.High))
	cpu := ""
	switch {
	case g.CPUShare != nil:
		cpu = "about " + units.Percent(math.Abs(g.CPUShare.Value)) + " of this process's CPU"
	case g.CPUCores != nil && math.Abs(g.CPUCores.Value) < fewestCores:
		cpu = fmt.Sprintf("under %v of a CPU core", fewestCores)
	case g.CPUCores != nil:
		cpu = fmt.Sprintf("about %s CPU cores", units.Number(math.Round(100*math.Abs(g.CPUCores.Value))/100))
	}
	if !g.Collections.Below(0) { // more collections, for less memory
		price := "for more collections"
		if cpu != "" {
			price = "for " + cpu
		} else if g.Collections != nil {
			price = "for " + count + " more collections"
		}
		if g.Memory.Value >= 0 {
			return []string{"Predicted to stop memory from growing further, " + price + ".", peakText}
		}
		return []string{fmt.Sprintf("Predicted to save about %v of memory, %s.", memory, price), peakText}
	}
	price := fmt.Sprintf("for %v more memory", memory)
	if g.Memory.Value <= 0 {
		price = "with no more memory"
	}
	if cpu == "" || g.CPUShare.AtLeast(0) || g.CPUCores.AtLeast(0) {
		return []string{
			fmt.Sprintf("Predicted to run %s fewer collections, %s.", count, price),
			"The CPU saving is not known yet: gctriage tune measures it.", peakText,
		}
	}
	return []string{fmt.Sprintf("Predicted to save %s, %s.", cpu, price), peakText}
}

// settingDetails are the figures behind the gain, and what the setting leaves room for.
func settingDetails(p *report.Process) document.Document {
	to, s := p.Recommendation, p.Summary
	if to == nil {
		return nil
	}
	memory := to.PeakRSS.WithRange(summary.PeakRSS)
	if s.Has(summary.PeakRSS) {
		memory = s.Text(summary.PeakRSS) + " → " + memory
	}
	mark := summary.MarkCPU.Format(p.Model.MarkCPU().Value) + " → " + summary.MarkCPU.Format(to.MarkCPU.Value)
	if p.Model.Guessed() {
		mark = "perhaps " + mark
	}
	figures := fmt.Sprintf("Predicted for the same work: collections %s → %s, mark CPU %s, peak memory %s.",
		s.Text(summary.Cycles), CyclesText(to.Cycles.Value), mark, memory)
	return document.Section("About the setting", append(document.Bullets{figures}, p.Notes.On(report.OnReserve)...))
}
