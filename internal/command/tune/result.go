package tune

import (
	"errors"
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
)

// A Result is what an experiment found. Its types are tune's JSON.
type Result struct {
	Schema   int         `json:"schema"`
	Name     string      `json:"name"`
	Goal     model.Goal  `json:"goal"`
	Metric   Metric      `json:"metric"` // what the goal was judged by
	Memory   units.Bytes `json:"memory_budget_bytes"`
	Outcome  Outcome     `json:"outcome"`
	Headline string      `json:"headline"`
	// Recommendation is nil unless the outcome is Confirmed or Fits. Its
	// cycles, mark CPU and peak RSS are measured.
	Recommendation *model.Prediction `json:"recommendation"`
	// Costs are what gets worse under it, certainly or by enough to matter.
	Costs []Change `json:"costs"`
	// Confirmation is nil where no candidate came so far.
	Confirmation *Confirmation `json:"confirmation"`
	Baseline     Candidate     `json:"baseline"`
	Candidates   []Candidate   `json:"candidates"`
	// Rollout is empty unless the recommendation is a large step.
	Rollout []Stage `json:"rollout"`
	// Runs are in the order in which they were made.
	Runs    []Run   `json:"runs"`
	Elapsed float64 `json:"elapsed_seconds"`
	// Notes have the most important first.
	Notes []string `json:"notes"`
	// ResetFailure says how the --reset command ended the experiment; empty if it did not.
	ResetFailure string `json:"reset_failure"`

	// verdict has the parts of Headline. background are those of Notes that few readers need.
	verdict    verdict
	background []string
}

// Err is nil unless a command of the user's failed.
func (r *Result) Err() error {
	switch {
	case r.ResetFailure != "":
		return errors.New(r.ResetFailure)
	case r.Baseline.Status == StatusDisqualified && r.Recommendation == nil:
		return fmt.Errorf("%s %s", r.Name, r.Baseline.Reason)
	}
	return nil
}

// An Outcome is how an experiment ended.
type Outcome string

// The outcomes.
const (
	Confirmed    Outcome = "confirmed"    // a setting beat the baseline
	Fits         Outcome = "fits"         // a setting keeps to the budget, which the baseline passes
	NoGain       Outcome = "no-gain"      // no setting is worth the change
	NoEffect     Outcome = "no-effect"    // the program overrides its environment
	Inconclusive Outcome = "inconclusive" // noise or time left the question open
	Failed       Outcome = "failed"       // the command, or its reset, did not run to its end
)

// A Candidate is one setting that was tried, or the baseline.
type Candidate struct {
	Setting gc.Setting `json:"-"`
	Status  Status     `json:"status"`
	// Reason says why it was dropped or disqualified.
	Reason string `json:"reason"`
	Runs   int    `json:"runs"`
	// Predicted is what the model said before the first run; nil if it could not say.
	Predicted map[Metric]quantity.Quantity `json:"predicted"`
	// Measured has the median of the finished runs, with the lowest and highest.
	Measured map[Metric]quantity.Quantity `json:"measured"`
}

// A Status is how far a candidate came.
type Status string

// The statuses.
const (
	StatusBaseline     Status = "baseline"
	StatusWinner       Status = "winner"
	StatusUnproven     Status = "unproven" // still in when the experiment ended
	StatusDropped      Status = "dropped"
	StatusDisqualified Status = "disqualified"
)

// A Confirmation compares the best candidate with the baseline, on pairs of
// runs that had no part in choosing it.
type Confirmation struct {
	Setting gc.Setting `json:"-"`
	Pairs   int        `json:"pairs"`
	// Confidence is that of each interval, allowing for the repeated looks.
	Confidence float64 `json:"confidence"`
	// Changes begin with the goal's metric.
	Changes []Change `json:"changes"`
}

// A Change is one metric under the baseline and under the candidate.
type Change struct {
	Metric Metric            `json:"key"`
	Before quantity.Quantity `json:"before"`
	After  quantity.Quantity `json:"after"`
	// Ratio is after ÷ before, with its confidence interval. It is nil for a
	// metric that was zero in some run, and where there are too few pairs.
	Ratio *quantity.Quantity `json:"ratio"`
	// Certain says that the difference is more than noise.
	Certain bool `json:"certain"`
}

// A Stage is one step of a rollout, with what to expect of it.
type Stage struct {
	Setting gc.Setting `json:"-"`
	// Spacing is the time between collections ÷ that under the baseline, and
	// MarkShare is mark CPU ÷ that under the baseline. Each is nil where the
	// recorded work is too short to tell.
	Spacing   *float64 `json:"cycle_interval_ratio"`
	MarkShare *float64 `json:"mark_cpu_ratio"`
	// RSS is the peak once the heap has filled.
	RSS quantity.Quantity `json:"peak_rss_bytes"`
}

// A Run is one start of the command.
type Run struct {
	Setting  gc.Setting `json:"-"`
	Baseline bool       `json:"baseline"`
	Phase    Phase      `json:"phase"`
	// Failure is empty for a run that counts.
	Failure string             `json:"failure"`
	Values  map[Metric]float64 `json:"measured"`
}

// A Phase is a part of an experiment.
type Phase string

// The phases.
const (
	// PhasePilot is the first run. It feeds the model, and fills the caches.
	PhasePilot   Phase = "pilot"
	PhaseScreen  Phase = "screen"
	PhaseConfirm Phase = "confirm"
)

// MarshalJSON gives the setting as two plain numbers.
func (c Candidate) MarshalJSON() ([]byte, error) {
	type fields Candidate
	return gc.MarshalWith(c.Setting, fields(c))
}

// MarshalJSON gives the setting as two plain numbers.
func (c Confirmation) MarshalJSON() ([]byte, error) {
	type fields Confirmation
	return gc.MarshalWith(c.Setting, fields(c))
}

// MarshalJSON gives the setting as two plain numbers.
func (s Stage) MarshalJSON() ([]byte, error) {
	type fields Stage
	return gc.MarshalWith(s.Setting, fields(s))
}

// MarshalJSON gives the setting as two plain numbers.
func (r Run) MarshalJSON() ([]byte, error) {
	type fields Run
	return gc.MarshalWith(r.Setting, fields(r))
}
