package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/source/metrics"
)

// A service is what the queries gave for one value of the grouping labels.
type service struct {
	labels    map[string]string
	exporters []*exporter
	// unjudged, if set, says why nothing more is asked of it.
	unjudged string
	// seen counts instances over the whole window; running counts them at each step.
	seen    int
	running promapi.Points
	// allocated and cycles are of all instances together; 0 where unknown.
	allocated, cycles float64
	// peaks has the worst instance's peak of some measures. medianGoal is the
	// median of the instances' peak goals.
	peaks                               map[measure]extreme
	fastest, slowest                    extreme
	medianGoal, medianPace, medianPause float64
	// fullest has the most heap at the window's end; it may be nil.
	fullest *instance
	// gainsDaily says that a running instance is higher than yesterday, and was so then too.
	gainsDaily bool

	// weekPeak is as summary.Service has it.
	weekPeak units.Bytes

	instances map[string]*instance
	// all are those in order, and chosen the ones that are read.
	all, chosen []*instance
	// lifetimes are the chosen instances' processes, weightiest first.
	lifetimes []*lifetime
	// recent and long are histories, which only a service that may leak has.
	recent, long []*life
}

// An extreme is the highest value of a measure, and the instance that had it, which may be nil.
type extreme struct {
	instance *instance
	value    float64
}

// An instance is one scrape target, whose process may have restarted.
type instance struct {
	labels map[string]string
	// place has no pod where that is unknown.
	place place
	// up says that it runs at the window's end.
	up bool
	// restarts are those in the window, by every sample of its counter.
	restarts float64
	// size is the peak of its RSS or else its heap goal; 0 where unknown.
	size units.Bytes
	// series are by metrics.Key. They and info are nil unless it is chosen.
	series map[string]promapi.Points
	taken  promapi.Points
	info   []promapi.Series
}

// identity writes the labels of a series' instance as a key.
func identity(labels map[string]string) string {
	key := make([]byte, 0, 512)
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if !metrics.IsSeriesLabel(name) {
			key = append(append(key, name...), 0xff)
			key = append(append(key, labels[name]...), 0xff)
		}
	}
	return string(key)
}

// name is the label by which a person would look for an instance.
func (in *instance) name() string {
	return cmp.Or(in.place.pod, in.labels["exported_instance"], in.labels["instance"])
}

func (s *service) instance(labels map[string]string) *instance {
	key := identity(labels)
	if s.instances[key] == nil {
		s.instances[key] = &instance{labels: labels}
		if in := s.instances[key]; !in.relayed() || firstOf(labels, describedPod...) != "" {
			in.place = placeOf(labels)
		}
	}
	return s.instances[key]
}

func (s *service) list() {
	for _, key := range slices.Sorted(maps.Keys(s.instances)) {
		s.all = append(s.all, s.instances[key])
	}
	s.seen = max(s.seen, len(s.all))
}

// current are the instances that are up, or all of them for a service that has none.
func (s *service) current() []*instance {
	if up := slices.DeleteFunc(slices.Clone(s.all), func(in *instance) bool { return !in.up }); len(up) > 0 {
		return up
	}
	return s.all
}

func (s *service) choose(in *instance) {
	if in != nil && !slices.Contains(s.chosen, in) {
		s.chosen = append(s.chosen, in)
	}
}

func (s *service) giveUp(err error) {
	s.unjudged = fmt.Sprintf("Even for this service alone, %v. Ask for less, with --match or a shorter --window.", err)
}

// replicas is how many instances usually ran at once. The median ignores the
// overlap of old and new pods in a rollout.
func (s *service) replicas() int {
	if len(s.running) == 0 {
		return s.seen
	}
	counts := make([]float64, len(s.running))
	for i, p := range s.running {
		counts[i] = p.Value
	}
	return max(1, min(s.seen, int(math.Ceil(stats.Median(counts)))))
}
