package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Capture is a bundle that was saved because of some trouble.
type Capture struct {
	Taken time.Time `json:"taken"`
	// File is null where it was the only one.
	File    *string            `json:"file"`
	Reasons []recording.Reason `json:"reasons"`
}

func listCaptures(all []recording.Capture) []Capture {
	listed := []Capture{}
	for _, c := range all {
		listed = append(listed, Capture{c.Taken, orNull(c.File), orEmpty(c.Reasons)})
	}
	return listed
}

// addEarlier judges each capture by itself too. Over the whole recording, an incident that
// has passed is lost in the averages, and only one trace is read.
func addEarlier(result *rules.Result, s *summary.Summary, opts Options) {
	opts.Memory = units.Bytes(s.Get(summary.MemoryBudget).Or(0))
	for _, c := range slices.Backward(s.Captures) {
		alone, err := summary.Build(c.Alone, opts.Options)
		if err != nil {
			continue // it lies outside --since and --until
		}
		for _, f := range rules.Evaluate(alone, model.New(alone)).Findings {
			if f.Severity != rules.Info {
				at := clock.Format(c.Taken)
				f.Headline, f.Span = fmt.Sprintf("At %s: %s", at, f.Headline), nil
				f.Message += fmt.Sprintf(" That is from the capture of %s, and not the whole recording.", at)
				result.AddEarlier(f)
			}
		}
	}
}
