package recording

import (
	"cmp"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// CaptureFormat rises only when a key of Capture changes its meaning. Readers pass
// over keys that they do not know.
const CaptureFormat = 1

// A Capture says when and why a bundle was saved without being asked for. Bundles store
// its JSON, so the keys must stay.
type Capture struct {
	// Format comes first, since it tells this JSON from any other.
	Format int       `json:"gctriage_capture"`
	Taken  time.Time `json:"taken"`
	// Run is the same in the captures of one process lifetime, and in no others. It may be empty.
	Run string `json:"run,omitempty"`
	// Inside is set where the process took the capture of itself, so that none can tell of its end.
	Inside bool `json:"inside,omitempty"`
	// MemoryBudget is nil where none was known.
	MemoryBudget *units.Bytes `json:"memory_budget_bytes,omitempty"`
	Reasons      []Reason     `json:"reasons"`

	// File is the bundle's path, where it was one of several.
	File string `json:"-"`
	// Alone is what this capture shows by itself; nil in that recording.
	Alone *Recording `json:"-"`
}

// A Reason is one thing that called for a capture.
type Reason struct {
	Trigger Trigger `json:"trigger"`
	// Rule and Severity are those of a finding.
	Rule     string `json:"rule,omitempty"`
	Severity string `json:"severity,omitempty"`
	// Message is whole sentences.
	Message string `json:"message"`
}

func (r Reason) String() string {
	if r.Rule == "" {
		return cmp.Or(r.Message, string(r.Trigger))
	}
	return r.Rule + " (" + r.Severity + "): " + r.Message
}

// NearKill reports whether the reason is that memory is running out.
func (r Reason) NearKill() bool { return r.Trigger == OnMemory || r.Trigger == OnThrashing }

// A Trigger is a kind of reason. A bundle may hold others than these.
type Trigger string

// The triggers.
const (
	OnFinding    Trigger = "finding"
	OnMemory     Trigger = "memory"
	OnPauses     Trigger = "pauses"
	OnScheduling Trigger = "scheduling"
	OnLocks      Trigger = "locks"
	OnSilence    Trigger = "silent" // the process may be dead, or only stuck
	OnEnd        Trigger = "ended"

	// Only the governor gives these.
	OnHeapGrowth Trigger = "heap"
	OnGoroutines Trigger = "goroutines"
	OnThrashing  Trigger = "thrashing"
	OnSurvival   Trigger = "survived" // it follows OnMemory and OnThrashing, unless the process dies
)
