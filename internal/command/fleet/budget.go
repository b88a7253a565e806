package fleet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// A containerLimit is the least memory limit of one container in a service's pods.
type containerLimit struct {
	container string
	size      units.Bytes
	from      string
}

// budgetSources are in order of trust. cAdvisor also reports each whole pod,
// and writes 0 or a huge number for no limit.
var budgetSources = []struct {
	name   string
	series []string
}{
	{"kube-state-metrics", []string{`kube_pod_container_resource_limits{resource="memory",pod!=""}`, `kube_pod_container_resource_limits_memory_bytes{pod!=""}`}},
	{"cAdvisor", []string{`container_spec_memory_limit_bytes{container!="",container!="POD",pod!=""}`}},
}

// Older scrape configurations name a pod differently, and a scrape that does
// not honour labels puts the exporter's own pod in the place of the one described.
var (
	targetAliases = [][2]string{{"namespace", "kubernetes_namespace"}, {"pod", "kubernetes_pod_name"}, {"pod", "pod_name"}}
	limitAliases  = [][2]string{{"namespace", "exported_namespace"}, {"pod", "exported_pod"}, {"container", "exported_container"}}
)

func relabel(query string, aliases [][2]string) string {
	for _, alias := range aliases {
		query = fmt.Sprintf(`label_replace(%s, %q, "$1", %q, "(.+)")`, query, alias[0], alias[1])
	}
	return query
}

// targets is 1 for each current pod of each service, and container if named.
func (q scope) targets(hasContainer string) string {
	q.match = q.match.And(promapi.Matcher{Label: "container", Op: hasContainer})
	return fmt.Sprintf("group by (%s) (%s)", q.groupsAnd("namespace", "pod", "container"), relabel(q.current(), targetAliases))
}

func (q scope) groupsAnd(labels ...string) string {
	all := slices.Concat(q.by, labels)
	slices.Sort(all)
	return promapi.Labels(slices.Compact(all)...)
}

// limits joins container limits to the services' current pods. A target that
// names its container gets that one's; any other gets each of its pod's.
func (q scope) limits(series []string) string {
	var recent []string
	for _, name := range series {
		recent = append(recent, fmt.Sprintf("last_over_time(%s[%ds])", name, int64(q.window.Seconds())))
	}
	limits := fmt.Sprintf("min by (namespace,pod,container) (%s > 0 < 1e18)", relabel(strings.Join(recent, " or "), limitAliases))
	joined := fmt.Sprintf("%s * on (namespace,pod,container) group_left () %s", q.targets("!="), limits)
	// Where the container names the service, a pod's others are other services.
	if !slices.Contains(q.by, "container") {
		carried := slices.DeleteFunc(slices.Clone(q.by), func(label string) bool { return label == "namespace" || label == "pod" })
		joined += fmt.Sprintf(" or %s * on (namespace,pod) group_left (%s) topk by (namespace,pod) (1, %s)", limits, promapi.Labels(carried...), q.targets("="))
	}
	return fmt.Sprintf("min by (%s) (%s)", q.groupsAnd("container"), joined)
}

var sidecar = regexp.MustCompile(`^(istio-\w+|linkerd-\w+|envoy(-sidecar)?|vault-agent|cloud-?sql-proxy|config-reloader|kube-rbac-proxy|fluent-?(bit|d))$`)

// budget chooses among the containers that the service's process may be in: the
// one of the service's name, else the smallest that could have held its peak.
// Too small a guess costs some gain, while too large a one costs an OOM kill.
func (s *service) budget() (limit containerLimit, guessed bool) {
	// A governor has read its own cgroup, so it needs no guess.
	for _, in := range s.instances {
		if points := in.series[governorBudget]; len(points) > 0 {
			if size := units.Bytes(points[len(points)-1].Value); size > 0 && (limit.size == 0 || size < limit.size) {
				limit = containerLimit{size: size, from: "the governor"}
			}
		}
	}
	if limit.size > 0 {
		return limit, false
	}
	isOwn := func(l containerLimit) bool { return slices.Contains(s.values, l.container) }
	limits := slices.DeleteFunc(slices.Clone(s.limits), func(l containerLimit) bool {
		return sidecar.MatchString(l.container) && !isOwn(l) && l.container != s.container()
	})
	if len(limits) == 0 {
		return containerLimit{}, false
	}
	if i := slices.IndexFunc(limits, isOwn); i >= 0 {
		return limits[i], false
	}
	slices.SortFunc(limits, func(a, b containerLimit) int {
		return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.container, b.container))
	})
	for len(limits) > 1 && float64(limits[0].size) < s.peaks[rssSeries].value {
		limits = limits[1:]
	}
	return limits[0], len(limits) > 1
}
