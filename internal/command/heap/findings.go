package heap

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/rules"
)

// A Finding is something wrong with one holder.
type Finding struct {
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	Path     string         `json:"path"`
	// Bytes is what the finding is about: those wasted, held, grown or scanned.
	Bytes   units.Bytes `json:"bytes"`
	Message string      `json:"message"`
	Advice  string      `json:"advice"`

	holder *Holder
	// evidence stands for Message under a headline that says most of that. It may be empty.
	evidence string
}

// A check looks at one holder, and returns nil where all is well.
type check func(*Result, *Holder) *Finding

var checks = []check{
	pinnedBuffer, oldElements, unusedCapacity, sparseMap, fullChannel, oversizedPool, parkedGoroutines, timers,
}

// Rules explains the findings that only heap gives. Those of growth, goroutines and marking
// have the names of analyze's rules.
func Rules() []*rules.Rule {
	return []*rules.Rule{
		&pinnedBufferRule, &unusedCapacityRule, &sparseMapRule, &fullChannelRule, &oversizedPoolRule,
		&parkedGoroutinesRule, &timersRule,
	}
}

const (
	// leastBytes is the runtime's smallest heap goal. To free less changes little.
	leastBytes = 4 * units.MiB
	// Below leastShare of the heap, a cure is lost in the swing of each cycle.
	// From muchBytes it is worth having in a heap of any size.
	leastShare = 0.02
	muchBytes  = 64 * units.MiB
	// From warningShare and warningBytes, a cure would show on a dashboard.
	warningShare = 0.1
	warningBytes = 16 * units.MiB
	// mostOfRule keeps one fault in many places from burying the others.
	mostOfRule = 5
)

const whenNotable = "The amount must be at least 4 MiB and 2% of the live heap, or at least 64 MiB."

// notable reports whether so many bytes deserve a finding.
func (r *Result) notable(b units.Bytes) bool {
	return b >= muchBytes || b >= leastBytes && r.ofHeap(b) >= leastShare
}

func (r *Result) serious(b units.Bytes) bool { return b >= warningBytes && r.ofHeap(b) >= warningShare }

// finding is rated by its bytes.
func (r *Result) finding(rule *rules.Rule, h *Holder, b units.Bytes, message string) *Finding {
	f := &Finding{
		Rule: rule.ID, Severity: rules.Info, Path: h.Path, Bytes: b, Message: message, Advice: rule.Cure, holder: h,
	}
	if r.serious(b) {
		f.Severity = rules.Warning
	}
	return f
}

// find puts growth first, since only that ends in an outage. Then come waste, largest first, and marking.
func (r *Result) find() []Finding {
	var waste []Finding
	for _, check := range checks {
		var found []Finding
		for h := range everyHolder(r.Holders) {
			if f := check(r, h); f != nil {
				found = append(found, *f)
			}
		}
		waste = append(waste, largestFew(found)...)
	}
	slices.SortStableFunc(waste, largestFirst)
	return append([]Finding{}, slices.Concat(r.leakFindings(), waste, r.markFindings())...)
}

func largestFirst(a, b Finding) int { return cmp.Compare(b.Bytes, a.Bytes) }

func largestFew(found []Finding) []Finding {
	slices.SortStableFunc(found, largestFirst)
	return found[:min(len(found), mostOfRule)]
}
