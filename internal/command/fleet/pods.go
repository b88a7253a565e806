package fleet

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// A place is a pod. Its name is unique only within its namespace and cluster.
type place struct{ cluster, namespace, pod string }

func firstOf(labels map[string]string, names ...string) string {
	for _, name := range names {
		if value := labels[name]; value != "" {
			return value
		}
	}
	return ""
}

// placeOf reads the labels of scrape configurations old and new, and OpenTelemetry's. A scrape that does not
// honour labels has the exporter's own pod, and the one that is described under exported_.
func placeOf(labels map[string]string) place {
	return place{
		firstOf(labels, "cluster", "k8s_cluster_name", "k8s.cluster.name", "k8s_cluster", "kubernetes_cluster"),
		firstOf(labels, "exported_namespace", "k8s_namespace_name", "k8s.namespace.name", "namespace",
			"kubernetes_namespace"),
		cmp.Or(firstOf(labels, describedPod...), firstOf(labels, "pod", "kubernetes_pod_name", "pod_name")),
	}
}

var describedPod = []string{"exported_pod", "k8s_pod_name", "k8s.pod.name"}

func containerOf(labels map[string]string) string {
	return firstOf(labels, "exported_container", "k8s_container_name", "k8s.container.name", "container")
}

// relayed reports whether the instance's series come through a collector or gateway in another pod.
func (in *instance) relayed() bool {
	return firstOf(in.labels, "exported_instance", "exported_job") != ""
}

// Kubernetes adds an ordinal to a workload's name, or five characters and before them perhaps a hash without vowels.
var podSuffix = regexp.MustCompile(`(-\d+|(-[b-df-hj-np-tv-xz24-9]{4,10})?-[a-z0-9]{5})$`)

// workload is the same for all pods of a Deployment, StatefulSet or DaemonSet.
func (p place) workload() place {
	p.pod = podSuffix.ReplaceAllString(p.pod, "")
	return p
}

// A container is what kube-state-metrics and cAdvisor know of one.
type container struct {
	place
	name string
	// limits has one series for each pod that had this name, with its history where they differ.
	limits []promapi.Points
	from   string
	// workingSet is its peak; 0 where unknown.
	workingSet units.Bytes
	kills      []kill
	// onceKilled may be of any time.
	onceKilled bool
	// These are read for some of the chosen instances alone.
	images []promapi.Series
	mapped promapi.Points
}

// pods has the containers, by their place without its cluster.
type pods struct {
	containers map[place][]*container
	// Clusters tell pods apart only where the targets and the containers both name theirs.
	targetsName, containersName bool
	// strays are pods that were killed and never scraped, by the one service that runs their workload.
	strays map[*service][]stray
}

// A stray is taken to be like a pod that was scraped.
type stray struct {
	place
	like *instance
}

// containerFor is nil for cAdvisor's rows on a whole pod.
func (p *pods) containerFor(row promapi.Series) *container {
	at, name := placeOf(row.Labels), containerOf(row.Labels)
	if name == "" || name == "POD" {
		return nil
	}
	key := place{"", at.namespace, at.pod}
	for _, known := range p.containers[key] {
		if known.place == at && known.name == name {
			return known
		}
	}
	made := &container{place: at, name: name}
	p.containers[key], p.containersName = append(p.containers[key], made), p.containersName || at.cluster != ""
	return made
}

// comparable drops a place's cluster, unless both sides name theirs.
func (p *pods) comparable(at place) place {
	if !p.targetsName || !p.containersName {
		at.cluster = ""
	}
	return at
}

// in lists a pod's containers. Without clusters to go by, its namesakes' come too.
func (p *pods) in(at place) []*container {
	return slices.DeleteFunc(slices.Clone(p.containers[place{"", at.namespace, at.pod}]), func(c *container) bool {
		return p.comparable(c.place) != p.comparable(at)
	})
}

// A podQuery asks for series of kube-state-metrics or cAdvisor.
type podQuery struct {
	// missing begins the note for a refusal.
	missing string
	series  promapi.Selector
	// format takes the selector.
	format string
	// grid is nil for one value, at the window's end.
	grid *grid
	keep func(*container, promapi.Series)
}

func named(names string, more ...promapi.Matcher) promapi.Selector {
	return promapi.Selector{{Label: "__name__", Op: "=~", Value: names}}.And(more...)
}

// podLabels are all that tell two rows apart.
const podLabels = "__name__,cluster,k8s_cluster_name,k8s_cluster,kubernetes_cluster,namespace,pod,container," +
	"exported_namespace,exported_pod,exported_container,uid,id,reason,image"

// With more workloads than this, one value of each container in the cluster is less work than their names.
const manyWorkloads = 100

// askPods asks for a history of the pods themselves, or else for one value of every pod of their workloads.
func (c *collector) askPods(ctx context.Context, places []place, q podQuery) error {
	weights, ask, suffix := map[string]int{}, c.atEnd(ctx), "(-.*)?"
	if q.grid != nil {
		ask, suffix = c.on(ctx, *q.grid), ""
	}
	for _, at := range places {
		if q.grid == nil {
			at = at.workload()
		}
		weights[at.pod]++
	}
	delete(weights, "")
	err := inBatches(c, slices.Sorted(maps.Keys(weights)), func(name string) int { return weights[name] },
		func(batch []string) error {
			pattern := "(" + promapi.OneOf("pod", batch...).Value + ")" + suffix
			if q.grid == nil && len(batch) == len(weights) && len(batch) > manyWorkloads {
				pattern = ".+"
			}
			direct := q.series.And(promapi.Matcher{Label: "pod", Op: "=~", Value: pattern},
				promapi.Matcher{Label: "exported_pod", Op: "="})
			exported := q.series.And(promapi.Matcher{Label: "exported_pod", Op: "=~", Value: pattern})
			rows, err := ask("max by (" + podLabels + ") " +
				either(join(q.format, direct.String()), join(q.format, exported.String())))
			for _, row := range rows {
				// The name of one workload may begin that of another, in another batch.
				pod := placeOf(row.Labels)
				if _, own := slices.BinarySearch(batch, pod.workload().pod); !own && q.grid == nil {
					continue
				}
				if of := c.pods.containerFor(row); of != nil {
					q.keep(of, row)
				}
			}
			return err
		}, func(_ string, err error) { _ = c.optional(err, q.missing) })
	return c.optional(err, q.missing)
}

// places are the pods of all instances.
func (c *collector) places() (all []place) {
	for _, s := range c.ordered {
		for _, in := range s.all {
			if at := in.place; at.pod != "" {
				all = append(all, at)
			}
		}
	}
	return all
}

const imageSeries = "kube_pod_container_info"

// readContainers adds what only some of the chosen instances need: the image where processes followed one
// another, and the mapped files where RSS is near the limit.
func (c *collector) readContainers(ctx context.Context) error {
	const near = 0.7
	var places []place
	for _, s := range c.ordered {
		budget := c.pods.budget(s).size
		for _, in := range s.chosen {
			if len(s.lifetimes) > 1 || budget > 0 && s.peaks[rss].value > near*float64(budget) {
				places = append(places, in.place)
			}
		}
	}
	return c.askPods(ctx, places, podQuery{
		missing: "Images and mapped files could not be read", series: named(imageSeries + "|container_memory_mapped_file"),
		format: "last_over_time(%s" + inSeconds(max(c.data.step, lookback)) + ")", grid: &c.data,
		keep: func(of *container, row promapi.Series) {
			if row.Name == imageSeries {
				of.images = append(of.images, row)
				return
			}
			of.mapped = append(of.mapped, row.Points...)
			slices.SortStableFunc(of.mapped, func(a,
				b promapi.Point) int {
				return cmp.Compare(a.UnixMilli, b.UnixMilli)
			})
		},
	})
}

// asOf is the last value by some time, or else the first. There must be one.
func asOf(points promapi.Points, unixMilli int64) float64 {
	after := slices.IndexFunc(points, func(p promapi.Point) bool { return p.UnixMilli > unixMilli })
	if after < 0 {
		return points.Last().Value
	}
	return points[max(0, after-1)].Value
}

// shortImage leaves out the registry and its folders, and most of a digest.
func shortImage(image string) string {
	const digest = len("sha256:") + 12
	name, sum, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if pinned {
		return name + "@" + sum[:min(len(sum), digest)]
	}
	return name
}
