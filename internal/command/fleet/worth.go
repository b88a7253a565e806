package fleet

import (
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
)

// widestRange is the ratio of its ends above which a predicted gain is too unsure to
// plan with, so that it is given as not known.
const widestRange = 4

// coresText is empty where the amount is not known.
func coresText(cores *quantity.Quantity) string {
	if cores == nil || cores.Low*cores.High <= 0 || max(cores.High/cores.Low, cores.Low/cores.High) > widestRange {
		return ""
	}
	return units.Number(math.Abs(cores.Value)) + " cores"
}

// gainSentence says what settings are predicted to change; empty without any.
func gainSentence(cores, memory *quantity.Quantity) string {
	if memory == nil {
		return ""
	}
	size, amount := units.Bytes(math.Abs(memory.Value)), coresText(cores)
	costsCPU := cores != nil && cores.Value < 0
	switch {
	case amount == "" && memory.Value < 0:
		return fmt.Sprintf("Tuning frees about %v of memory, predicted. Its effect on CPU is not known yet.", size)
	case amount == "":
		return fmt.Sprintf("Tuning takes about %v more memory, predicted. The CPU that it saves is not "+
			"known yet.", size)
	case costsCPU && memory.Value < 0:
		return fmt.Sprintf("Tuning frees about %v of memory, predicted, for %s more.", size, amount)
	case costsCPU:
		return fmt.Sprintf("Tuning takes about %s and %v of memory more, predicted.", amount, size)
	case memory.Value < 0:
		return fmt.Sprintf("Tuning saves about %s and %v of memory, predicted.", amount, size)
	}
	return fmt.Sprintf("Tuning saves about %s, predicted, for %v more memory.", amount, size)
}

// knownCores is CoresSaved, or nil where that rests on a guess of GC's cost or has too wide a range.
func (s *Service) knownCores() *quantity.Quantity {
	if s.Cost == nil || s.Cost.Guessed || coresText(s.CoresSaved) == "" {
		return nil
	}
	return s.CoresSaved
}

// shortGain is gainSentence for a table. Where the CPU is not known, the count of collections still is.
func (s *Service) shortGain() string {
	size, cores := units.Bytes(math.Abs(s.MemoryAdded.Value)), s.knownCores()
	switch {
	case s.MemoryAdded.Value < 0:
		return fmt.Sprintf("frees about %v", size)
	case cores.Above(0):
		return fmt.Sprintf("saves about %s, for %v more", coresText(cores), size)
	case s.Gain.Collections.Below(0):
		return fmt.Sprintf("%s fewer collections, for %v more", units.Percent(-s.Gain.Collections.Value), size)
	}
	return fmt.Sprintf("limits its memory, at about %v more", size)
}

// totalGain is over the services to tune whose gain is known, and empty unless there are several.
func (r Result) totalGain() []string {
	known := r.where(func(s *Service) bool { return s.ToTune() && (s.knownCores() != nil || s.MemoryAdded.Value < 0) })
	if len(known) < 2 {
		return nil
	}
	var cores, memory *quantity.Quantity
	for _, s := range known {
		cores, memory = add(cores, s.CoresSaved), add(memory, s.MemoryAdded)
	}
	lines := []string{gainSentence(cores, memory)}
	if others := r.Totals.ToTune - len(known); others > 0 {
		lines = append(lines, "That leaves out "+units.Plural(others, "service")+" whose gain is not known yet.")
	}
	return lines
}
