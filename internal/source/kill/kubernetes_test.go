package kill_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/internal/recording"
)

// The outlines of the pod in testdata.
const (
	proxyOutline = "NoKill Pod=api-0 Container=proxy ContainerID=<ID2> PodUID=<UID> Limit=100000000 Restarts=0"
	appOutline   = "OOMKilled At=2024-03-05 03:12:09 UTC Pod=api-0 Container=app ContainerID=<ID> PodUID=<UID> " +
		"Limit=512MiB Lived=9s Restarts=7 CPUQuota=0.5 GOGC=50 GOMEMLIMIT=536870912"
	podOutline = proxyOutline + "\n" + appOutline
	lowMemory  = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 9Mi. " +
		"Container app was using 409600Ki, request is 64M, has larger consumption of memory."
)

func edit(text string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(text)
}

func TestDescribe(t *testing.T) {
	text := file(t, "describe.txt")
	both, app := edit(podOutline, " PodUID=<UID>", ""), edit(appOutline, " PodUID=<UID>", "")
	unnamed := edit(app, " Pod=api-0 Container=app ContainerID=<ID>", "")
	failed := edit(text, "OOMKilled", "Error")
	const event = "  Normal   Killing  2m  kubelet  Container app failed liveness probe, will be restarted\n"
	const unhealthy = "  Warning  Unhealthy  2m  kubelet  Liveness probe failed: context deadline exceeded\n"
	ended := func(message string) string {
		return edit(failed, "Status:           Running", "Status:  Failed\nReason:  Evicted\nMessage:  "+message,
			"    State:          Waiting\n      Reason:       CrashLoopBackOff\n    Last State", "    State")
	}
	check(t, recording.Kubernetes, []sample{
		{"whole", text, both},
		{"two pods", text + "\n\n" + edit(text, "api-0", "api-1"), both + "\n" + edit(both, "api-0", "api-1")},
		{"no indentation", eachLine(text, func(_ int, l string) string { return strings.Join(strings.Fields(l), " ") }),
			both},
		{"from Last State", strings.TrimSpace(from(text, "Last State")), unnamed},
		{"from Reason", from(text, "OOMKilled"), unnamed},
		{"cut before the limits", upTo(text, "cpu:     500m"),
			edit(both, " Limit=512MiB", "", " CPUQuota=0.5 GOGC=50 GOMEMLIMIT=536870912", "")},
		{"no limit", edit(text, "    Limits:\n      cpu:     500m\n      memory:  512Mi\n", "", "536870912",
			"node allocatable"),
			edit(both, "Limit=512MiB", "Scope=host", " CPUQuota=0.5", "", " GOMEMLIMIT=536870912", "")},
		{"limits left out by hand",
			edit(text, "    Limits:\n      cpu:     500m\n      memory:  512Mi\n", "    [...]\n"),
			edit(both, " Limit=512MiB", "", " CPUQuota=0.5", "")},
		{"the pod's limit", edit(text, "Init C", "Resources:\n  Limits:\n    memory:  1Gi\nInit C",
			"      memory:  512Mi\n", ""),
			edit(both, "512MiB", "1GiB")},
		{"grep", "  Reason:  OOMKilled\n  Limits:\n    memory:  2Gi\n    memory:  1Gi\n  Reason:  OOMKilled\n",
			"OOMKilled Limit=2GiB\nOOMKilled"},
		{"a limit in thousandths", edit(text, "512Mi", "1288490188800m"), edit(both, "512MiB", "1288490188")},
		{"a limit of half a byte", upTo(edit(text, "512Mi", "500m"), "Requests"),
			edit(both, " Limit=512MiB", "", " GOGC=50 GOMEMLIMIT=536870912", "")},
		{"running again", edit(text, "Waiting", "Running"), edit(both, " ContainerID=<ID> ", " ")},
		{"137 alone", failed, edit(both, "OOMKilled", "Killed")},
		{"137 after a probe", failed + event, edit(both, "OOMKilled", "KilledOtherwise")},
		{"137 after some probe", failed + unhealthy, edit(both, "OOMKilled", "KilledOtherwise")},
		{"137 after another's probe", failed + unhealthy + edit(event, "app", "proxy"),
			edit(both, "OOMKilled", "Killed")},
		{"OOMKilled after a probe", text + event, both},
		{"another status", edit(failed, "137", "1"),
			edit(both, "OOMKilled At=2024-03-05 03:12:09 UTC", "NoKill", " Lived=9s", "")},
		{"evicted", ended(lowMemory) + "  Warning  Evicted  1m  kubelet  " + lowMemory,
			edit(both, "OOMKilled", "Evicted", "Limit=512MiB", "Scope=host Limit=512MiB Usage=400MiB")},
		{"evicted, and cut", upTo(ended(lowMemory), "Init Containers"),
			"Evicted Pod=api-0 Container=app Scope=host Usage=400MiB"},
		{"evicted for disk", ended("The node was low on resource: ephemeral-storage."),
			edit(both, "OOMKilled", "KilledOtherwise")},
		{"never admitted", upTo(ended("Pod was rejected: The node had condition: [MemoryPressure]."), "Init"), ""},
		{"a Deployment", "Name:  api\nNamespace:  shop\nPod Template:\n  Containers:\n   app:\n    Image:  api:1\n" +
			"    Limits:\n      memory:  1Gi\n", ""},
	})
}

func TestObjects(t *testing.T) {
	asYAML, asJSON := file(t, "pod.yaml"), file(t, "pod.json")
	var oneLine bytes.Buffer
	if err := json.Compact(&oneLine, []byte(asJSON)); err != nil {
		t.Fatal(err)
	}
	item := eachLine(asYAML, func(i int, l string) string { return []string{"- ", "  "}[min(i, 1)] + l })
	two := podOutline + "\n" + edit(podOutline, "api-0", "api-1")
	const (
		end    = "OOMKilled At=2024-03-05 03:12:09 UTC ContainerID=<ID> Lived=9s"
		status = "OOMKilled At=2024-03-05 03:12:09 UTC Container=app ContainerID=<ID> Lived=9s Restarts=7"
		event  = `{"kind":"Event","involvedObject":{"name":"api-0"},"lastTimestamp":"2024-03-05T03:12:09Z",`
	)
	check(t, recording.Kubernetes, []sample{
		{"YAML", asYAML, podOutline},
		{"JSON", asJSON, podOutline},
		{"JSON on one line", oneLine.String(), podOutline},
		{"JSON after a prompt", "$ kubectl get pod api-0 -o json\n" + asJSON, podOutline},
		{"YAML documents", asYAML + "---\n" + edit(asYAML, "api-0", "api-1"), two},
		{"YAML List", "apiVersion: v1\nitems:\n" + item + edit(item, "api-0", "api-1") + "kind: List\n", two},
		{"JSON List", "{\n\"items\": [\n" + asJSON + ",\n" + edit(asJSON, "api-0", "api-1") + "]\n}\n", two},
		{"YAML cut at its end", upTo(asYAML, "hostIP") + `  hostIP: "10.`, appOutline},
		{"JSON cut at its end", upTo(asJSON, "hostIP"), appOutline},
		{"YAML from the statuses", upTo(from(asYAML, "containerStatuses"), "hostIP"), status},
		{"YAML from lastState", upTo(from(asYAML, "lastState"), "initContainerS"), status},
		{"YAML from its first letter", strings.TrimSpace(upTo(from(asYAML, "lastState"), "hostIP")), status},
		{"JSON from the statuses", upTo(from(asJSON, "containerStatuses"), "hostIP"), status},
		{"JSON from lastState", upTo(from(asJSON, "lastState"), "hostIP"), status},
		{"jq", gjson.Get(asJSON, "status.containerStatuses").Raw, status},
		{"jsonpath", gjson.Get(oneLine.String(), "status.containerStatuses.0.lastState").Raw, end},
		{"two of its keys", "{\n  \"reason\": \"OOMKilled\",\n  \"exitCode\": 137\n}\n", "OOMKilled"},
		{"shortened by hand", edit(asYAML, "  namespace: shop\n", "  ...\n", "kind: Pod\n", "...\n"), podOutline},
		{"YAML that is spoilt", edit(asYAML, "    name: app\n    restartCount", "name: app\n    restartCount"),
			"OOMKilled"},
		{"no limit", edit(asYAML, "        memory: 512Mi\n", ""),
			edit(podOutline, "Limit=512MiB", "Scope=host", " GOMEMLIMIT=536870912", "")},
		{"a divisor", edit(asYAML, `divisor: "0"`, "divisor: 1Mi"), edit(podOutline, "536870912", "512")},
		{"a reference", edit(asYAML, `"50"`, "$(PERCENT)"), edit(podOutline, " GOGC=50", "")},
		{"resized", edit(asYAML, "    restartCount: 7",
			"    resources:\n      limits:\n        memory: 1Gi\n    restartCount: 7"),
			edit(podOutline, "512MiB", "1GiB", "536870912", "1073741824")},
		{"a status that the kubelet made up",
			edit(from(upTo(asYAML, "hostIP"), "lastState"), "OOMKilled", "ContainerStatusUnknown"),
			"NoKill Container=app Restarts=7"},
		{"evicted", `{"metadata":{"name":"api-0"},"status":{"reason":"Evicted","message":"` + lowMemory + `"}}`,
			"Evicted Pod=api-0 Container=app Scope=host Usage=400MiB"},
		{"an eviction's event", event + `"reason":"Evicted","message":"` + lowMemory + `"}`,
			"Evicted At=2024-03-05 03:12:09 UTC Pod=api-0 Container=app Scope=host Usage=400MiB"},
		{"SystemOOM", event + `"reason":"SystemOOM","message":"System OOM encountered, victim process: api, pid: 70"}`,
			"OOMKilled At=2024-03-05 03:12:09 UTC Program=api PID=70"},
		{"a probe's event", "[" + edit(oneLine.String(), "OOMKilled", "Error") + "," + event +
			`"reason":"Killing","message":"Container app failed startup probe, will be restarted"}]`,
			edit(podOutline, "OOMKilled", "KilledOtherwise")},
		{"a manifest", upTo(asYAML, "status:"), ""},
		{"a program's own line",
			`{"msg":"job ended","finishedAt":"2024-03-05T03:12:09Z","exitCode":137,"reason":"done"}`, ""},
	})
}

func TestKubectlRows(t *testing.T) {
	check(t, recording.Kubernetes, []sample{
		{"pods", `NAMESPACE   NAME    READY   STATUS             RESTARTS      AGE
shop        api-0   1/2     OOMKilled          3 (40s ago)   9m
shop        api-1   0/1     CrashLoopBackOff   3             9m
shop        api-2   0/1     Init:OOMKilled     0             9m`,
			"OOMKilled Pod=api-0 Restarts=3\nOOMKilled Pod=api-2 Restarts=0"},
		{"events", "1m  Warning  Evicted  pod/api-0  " + lowMemory + `
2m  Warning  Evicted    pod/api-1  The node was low on resource: ephemeral-storage.
3m  Warning  SystemOOM  node/n1    System OOM encountered, victim process: api, pid: 70`,
			"Evicted Pod=api-0 Container=app Scope=host Usage=400MiB\nOOMKilled Program=api PID=70"},
		{"prose", "The pod api-0 was OOMKilled 3 times.", ""},
	})
	check(t, recording.Kernel,
		[]sample{{"OOMKilling", "1m  Warning  OOMKilling  node/n1  Memory cgroup out of memory: " +
			"Killed process 70 (api) total-vm:9000kB, anon-rss:4096kB, file-rss:0kB, shmem-rss:0kB",
			"OOMKilled Program=api PID=70 Scope=cgroup RSS=4MiB FileRSS=0"}})
}
