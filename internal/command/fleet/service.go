package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/metrics"
)

// A service is what the queries gave for one value of the grouping labels.
type service struct {
	values []string
	// seen counts instances over the whole window; running counts them at each step.
	seen    int
	running promapi.Points
	// allocated and cycles are of all instances together; 0 where unknown.
	allocated, cycles float64
	// peaks has the worst instance's peak of some series. medianGoal is the
	// median of the instances' peak goals.
	peaks      map[string]extreme
	medianGoal float64
	fastest    extreme
	medianPace float64
	limits     []containerLimit
	instances  map[string]*instance
}

// An extreme is the highest value of a measure, and the instance that had it.
type extreme struct {
	labels map[string]string
	value  float64
}

// An instance is one scrape target, whose process may have restarted.
type instance struct {
	labels map[string]string
	series map[string]promapi.Points
}

// identity writes labels as a key, leaving out the quantile and those named.
func identity(labels map[string]string, without ...string) string {
	key := make([]byte, 0, 512)
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if name != "quantile" && !slices.Contains(without, name) {
			key = append(append(key, name...), 0xff)
			key = append(append(key, labels[name]...), 0xff)
		}
	}
	return string(key)
}

// instanceName is the label by which a person would look for an instance.
func instanceName(labels map[string]string) string {
	return cmp.Or(labels["pod"], labels["kubernetes_pod_name"], labels["pod_name"], labels["instance"])
}

func (s *service) addSeries(row promapi.Series) {
	key := identity(row.Labels)
	if s.instances[key] == nil {
		s.instances[key] = &instance{labels: row.Labels, series: map[string]promapi.Points{}}
	}
	s.instances[key].series[row.Name] = row.Points
}

// container is the container that the service's targets name, if any.
func (s *service) container() string {
	for _, key := range slices.Sorted(maps.Keys(s.instances)) {
		if name := s.instances[key].labels["container"]; name != "" {
			return name
		}
	}
	return ""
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

// at is a series' value at one step of the range query.
func (in *instance) at(series string, step int64) (float64, bool) {
	points := in.series[series]
	i, found := slices.BinarySearchFunc(points, step, func(p promapi.Point, step int64) int { return cmp.Compare(p.UnixMilli, step) })
	if !found {
		return 0, false
	}
	return points[i].Value, true
}

// scrapes are the instance's readings, oldest first. A step repeats the last
// reading until the next one comes, and the repeats are dropped.
func (in *instance) scrapes(versions []goVersion) (scrapes []recording.Scrape) {
	var previous time.Time
	for _, step := range in.series[cyclesSeries] {
		taken := step.Time()
		if seconds, ok := in.at(takenSeries, step.UnixMilli); ok {
			taken = time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
		}
		if !taken.After(previous) {
			continue
		}
		scrape := metrics.FromValues(func(series string) (float64, bool) { return in.at(series, step.UnixMilli) })
		scrape.Taken, previous = taken, taken
		active, _ := in.at(governorActive, step.UnixMilli)
		scrape.Governed = active == 1
		// The series of an old version lingers beside the new one's for a while.
		var newest int64
		for _, v := range versions {
			if v.since <= step.UnixMilli && v.since > newest {
				scrape.GoVersion, newest = v.name, v.since
			}
		}
		scrapes = append(scrapes, scrape)
	}
	return scrapes
}

// A goVersion is one go_info series, from the step at which it appeared.
type goVersion struct {
	name  string
	since int64
}
