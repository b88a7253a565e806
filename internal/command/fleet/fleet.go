// Package fleet ranks the Go services that a Prometheus server knows of. PromQL
// picks the instances that stand for each service, and finds its peaks; their readings
// then go through the same summary, rules and model as any other recording.
//
// The server does the heavy work (queries.go), in a number of queries that does not
// grow with the fleet (collect.go), unless it refuses one as too big (batch.go).
// Kubernetes' series give the limits and the kills (pods.go). Readings are cut at restarts
// (lifetime.go), a rise is weighed against a longer history (leak.go), and each service
// is judged (assess.go).
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// Options say which services to survey, and when.
type Options struct {
	// By are the labels whose values name a service.
	By    []string
	Match promapi.Selector
	// The window ends at End, or if that is zero at the server's present time.
	Window time.Duration
	End    time.Time
	// Memory is the budget of a service for which the server has none.
	Memory units.Bytes
	Goal   model.Goal
	// Progress, if set, is told of each step as it starts.
	Progress func(status string)
}

// A Result is the survey. It is the JSON schema of fleet.
type Result struct {
	Schema        int       `json:"schema"`
	Server        string    `json:"server"`
	End           time.Time `json:"end"`
	WindowSeconds float64   `json:"window_seconds"`
	Totals        Totals    `json:"totals"`
	// Services come with those at risk first, and then by their gain.
	Services []Service `json:"processes"`
	// Unjudged are among them too.
	Unjudged []Unjudged `json:"unjudged"`
	// Warnings are the server's own; Notes include them.
	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes"`
}

// Unjudged is a service that was seen, and no more.
type Unjudged struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Totals add up the services to tune. Those at risk need another fix first,
// and are left out. The sums are nil where there is nothing to tune.
type Totals struct {
	Services    int                `json:"services"`
	Instances   int                `json:"instances"`
	AtRisk      int                `json:"at_risk"`
	ToTune      int                `json:"to_tune"`
	CoresSaved  *quantity.Quantity `json:"cores_saved"`
	MemoryAdded *quantity.Quantity `json:"memory_added_bytes"`
	// MemorySpare is of the services that have no other setting to try.
	MemorySpare *quantity.Quantity `json:"memory_spare_bytes"`
}

// A Service is the analysis of one instance, sized by the peaks of them all.
type Service struct {
	report.Process
	Labels map[string]string `json:"labels"`
	// Instances usually ran at once. Instance is the one that the summary is of.
	Instances int       `json:"instances"`
	Instance  string    `json:"instance"`
	Outliers  []Outlier `json:"outliers"`
	// Risks are the findings that put the service at risk.
	Risks []string `json:"risks"`
	// CoresSaved and MemoryAdded are what the recommendation changes over all
	// instances. They are nil without one, and either may be negative.
	CoresSaved  *quantity.Quantity `json:"cores_saved"`
	MemoryAdded *quantity.Quantity `json:"memory_added_bytes"`
	// KubernetesEnv is the recommendation as a container's env; may be empty.
	KubernetesEnv string `json:"kubernetes_env,omitempty"`
	// NextCommand looks closer at Instance. It is empty for a healthy service.
	NextCommand string `json:"next_command"`
	// Rollout and Spare are nil for most.
	Rollout *summary.Rollout `json:"rollout"`
	Spare   *Spare           `json:"spare_memory"`

	unjudged string
}

// Spare is memory that a smaller container limit would give back, instead of any recommendation.
type Spare struct {
	Limit units.Bytes `json:"container_limit_bytes"`
	// Bytes are over all instances.
	Bytes         quantity.Quantity `json:"bytes"`
	Setting       string            `json:"setting"`
	KubernetesEnv string            `json:"kubernetes_env"`
}

// An Outlier is an instance that stands out from its service.
type Outlier struct {
	Instance string `json:"instance"`
	// Measure is "peak heap goal" or "cycle rate".
	Measure     string  `json:"measure"`
	TimesMedian float64 `json:"times_median"`
}

// AtRisk reports whether the service is being killed, thrashing, leaking or near its limit.
func (s *Service) AtRisk() bool { return len(s.Risks) > 0 }

// ToTune reports whether a setting is all that the service needs.
func (s *Service) ToTune() bool { return !s.AtRisk() && s.Recommendation != nil }

// Survey queries the server and judges every service.
func Survey(ctx context.Context, client *promapi.Client, options Options) (Result, error) {
	c := &collector{
		client: client, scope: scope{by: options.By, match: options.Match, window: options.Window}, end: options.End,
		services: map[string]*service{}, pods: pods{containers: map[place][]*container{},
			strays: map[*service][]stray{}},
	}
	if c.progress = options.Progress; c.progress == nil {
		c.progress = func(string) {}
	}
	if err := c.collect(ctx, options.Memory); errors.Is(err, promapi.ErrTooBig) {
		return Result{}, fmt.Errorf("%s: %w; ask for less with --match or a shorter --window, or raise the limit",
			client.Name, err)
	} else if err != nil {
		return Result{}, fmt.Errorf("%s: %w", client.Name, err)
	}
	r := Result{
		Schema: report.Schema, Server: client.Name, End: c.end.UTC(), WindowSeconds: options.Window.Seconds(),
		Warnings: append([]string{}, client.Warnings...), Notes: []string{}, Unjudged: []Unjudged{},
	}
	for i, s := range c.ordered {
		c.progress(fmt.Sprintf("Judging service %d of %d", i+1, len(c.ordered)))
		judged, err := c.assess(s, options)
		if err != nil {
			return Result{}, err
		}
		*s = service{} // most of the memory
		if judged.unjudged != "" {
			r.Unjudged = append(r.Unjudged, Unjudged{judged.Name, judged.unjudged})
		}
		if len(r.Warnings) > 0 {
			judged.Notes.Add(report.OnInput, "The server warned that its answer may be incomplete, so instances or "+
				"peaks may be missing.")
		}
		r.Services = append(r.Services, judged)
	}
	slices.SortStableFunc(r.Services, func(a, b Service) int {
		return cmp.Or(moreAtRisk(&a, &b), cmp.Compare(b.gain(options.Goal), a.gain(options.Goal)),
			report.WorstFirst(a.Verdict, b.Verdict))
	})
	r.total()
	r.remark(c)
	return r, nil
}

// moreAtRisk puts the killed first, then the critical, and of those the ones with the least time left.
func moreAtRisk(a, b *Service) int {
	if !a.AtRisk() || !b.AtRisk() {
		return len(b.Risks) - len(a.Risks)
	}
	return cmp.Or(report.WorstFirst(a.Verdict, b.Verdict), b.kills()-a.kills(),
		cmp.Compare(a.timeLeft().Or(math.Inf(1)), b.timeLeft().Or(math.Inf(1))))
}

func (s *Service) kills() int { return len(s.Summary.Exits.Kills) }

// timeLeft is until a leak reaches the limit, in seconds; or nil.
func (s *Service) timeLeft() (least *quantity.Quantity) {
	for _, f := range s.Findings {
		if left, ok := f.Evidence["seconds_to_limit"]; ok && !least.AtMost(left.Value) {
			least = &left
		}
	}
	return least
}

// gain is what services are ranked by: memory freed for the goal of memory, else cores
// saved.
func (s *Service) gain(goal model.Goal) float64 {
	switch {
	case goal == model.GoalMemory && s.MemoryAdded != nil:
		return max(0, -s.MemoryAdded.Value)
	case s.CoresSaved != nil:
		return max(0, s.CoresSaved.Value)
	}
	return 0
}

func (r *Result) total() {
	t := &r.Totals
	for i := range r.Services {
		s := &r.Services[i]
		t.Services, t.Instances = t.Services+1, t.Instances+s.Instances
		if s.AtRisk() {
			t.AtRisk++
		}
		if s.ToTune() {
			t.ToTune++
			t.CoresSaved, t.MemoryAdded = add(t.CoresSaved, s.CoresSaved), add(t.MemoryAdded, s.MemoryAdded)
		} else if s.Spare != nil {
			t.MemorySpare = add(t.MemorySpare, &s.Spare.Bytes)
		}
	}
}

// add sums the bounds too, which is the widest range: the services' errors may all
// lean one way.
func add(sum, q *quantity.Quantity) *quantity.Quantity {
	if sum == nil || q == nil {
		return cmp.Or(sum, q)
	}
	return new(quantity.Between(sum.Value+q.Value, sum.Low+q.Low, sum.High+q.High, quantity.Predicted, "the services"))
}

// remark adds the notes that hold for the whole survey, so that no service repeats
// them.
func (r *Result) remark(c *collector) {
	for _, warning := range r.Warnings {
		r.Notes = append(r.Notes, "The server warned that its answer may be incomplete: "+warning)
	}
	r.Notes = append(r.Notes, c.notes...)
	if covered := c.data.end.Sub(c.data.start()); covered < c.scope.window*3/4 {
		r.Notes = append(r.Notes, fmt.Sprintf("The server has data for only %s of the window.",
			units.Seconds(covered.Seconds())))
	}
	var guessed, unbudgeted int
	for i := range r.Services {
		s := r.Services[i].Summary
		if r.Services[i].unjudged != "" {
			continue
		}
		if s.Has(summary.Cycles) && !s.Get(summary.MarkCPU).Is(quantity.Measured) {
			guessed++
		}
		if !s.Has(summary.MemoryBudget) {
			unbudgeted++
		}
	}
	if unbudgeted > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("No container memory limit was found for %s, so kills and OOM risk "+
			"are not checked there, and a setting assumes that memory is free. "+
			"Pass --memory, or scrape kube-state-metrics or cAdvisor.", units.Plural(unbudgeted, "service")))
	}
	if guessed > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("GC's CPU cost is only estimated for %s. "+
			"To measure it, export the runtime metrics /cpu/classes and /gc/heap/live.",
			units.Plural(guessed, "service")))
	}
}
