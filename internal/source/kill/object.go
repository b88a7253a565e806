package kill

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Object reads pods and their events as JSON or YAML: whole, in a List, or as the
// part that jq, jsonpath or grep has left.
var Object = paste.Kind{
	Words:    append([]string{"apiVersion: v1"}, objectWords...),
	Begin:    yamlStart.atEnd,
	New:      func() paste.Parser { return &podYAML{} },
	ReadJSON: readObjects,
}

// longLine is a little less than the length at which a text's reader cuts a line.
const longLine = 4*units.MiB - 4*units.KiB

func readObjects(l paste.Line) (*recording.Recording, error) {
	var o objects
	o.read(gjson.ParseBytes(l.Text), 0)
	rec, err := o.result()
	if rec != nil && units.Bytes(bytes.IndexAny(l.Text, "\r\n")) > longLine {
		return nil, errors.New("more than 4 MiB of pods on one line; indent it, as kubectl's -o json and jq do")
	}
	return rec, err
}

var objectWords = []string{"containerStatuses", "lastState", reasonOOMKilled, "involvedObject", "low on resource",
	`Code":137`, `Code": 137`, "Code: 137"}

// objects are the pods and events of one document.
type objects struct {
	pods   []*pod
	events []event
}

// An event is the kubelet's word on a pod.
type event struct {
	pod
	at time.Time
}

// maxNesting is for a status in a pod in a List, in an array or a watch's envelope.
const maxNesting = 5

func (o *objects) read(v gjson.Result, depth int) {
	if depth > maxNesting || v.Type != gjson.JSON {
		return
	}
	if v.IsArray() {
		for _, element := range v.ForEach {
			o.read(element, depth+1)
		}
		return
	}
	switch f := v.Map(); {
	case f["items"].Exists() || f["object"].Exists():
		o.read(f["items"], depth+1)
		o.read(f["object"], depth+1)
	case f["involvedObject"].Exists():
		e := event{pod: pod{name: f["involvedObject"].Get("name").Str, uid: f["involvedObject"].Get("uid").Str}}
		e.reason, e.message, e.at = f["reason"].Str, f["message"].Str, timeOf(f["lastTimestamp"])
		o.events = append(o.events, e)
	case f["status"].IsObject():
		o.pods = append(o.pods, readPod(f["metadata"], f["spec"], f["status"]))
	case f["lastState"].IsObject() || f["state"].Get("terminated").IsObject():
		o.pods = append(o.pods, &pod{containers: []*container{readStatus(v)}})
	case f["terminated"].IsObject():
		o.read(f["terminated"], depth+1)
	case isKill(f):
		o.pods = append(o.pods, &pod{containers: []*container{{last: readTermination(v)}}})
	default:
		o.pods = append(o.pods, readPod(gjson.Result{}, gjson.Result{}, v))
	}
}

var terminationKeys = []string{"containerID", "exitCode", "finishedAt", "message", "reason", "signal", "startedAt"}

// isKill tells a termination that stands alone from a program's own line about one.
func isKill(fields map[string]gjson.Result) bool {
	for key := range fields {
		if !slices.Contains(terminationKeys, key) {
			return false
		}
	}
	return fields["reason"].Str == reasonOOMKilled ||
		fields["exitCode"].Int() == killStatus && fields["finishedAt"].Exists()
}

func (o *objects) result() (*recording.Recording, error) {
	named := map[string]*pod{}
	for _, p := range o.pods {
		named[p.name] = p
	}
	var evictions []recording.Exit
	for _, e := range o.events {
		p := named[e.name]
		if m, ok := failedProbe.find(paste.Line{Text: []byte(e.message)}); ok && p != nil {
			p.probeFailed(m.groups[1])
		}
		if exit, _ := e.eviction(); exit.Cause == recording.Evicted && (p == nil || p.reason != reasonEvicted) {
			exit.At = e.at
			evictions = append(evictions, exit)
		}
	}
	return found(slices.Concat(exitsOfPods(o.pods), evictions)...)
}

func readPod(metadata, spec, status gjson.Result) *pod {
	p := &pod{
		name: metadata.Get("name").Str, uid: metadata.Get("uid").Str,
		deleted: metadata.Get("deletionTimestamp").Str != "",
		reason:  status.Get("reason").Str, message: status.Get("message").Str,
		limit: asLimit(memoryQuantity(spec.Get("resources.limits.memory").String())),
	}
	specs := map[string]gjson.Result{}
	for _, c := range slices.Concat(spec.Get("initContainers").Array(), spec.Get("containers").Array()) {
		specs[c.Get("name").Str] = c
	}
	first, main := status.Get("initContainerStatuses"), status.Get("containerStatuses")
	for _, s := range slices.Concat(first.Array(), main.Array()) {
		c := readStatus(s)
		if own, ok := specs[c.Container]; ok {
			delete(specs, c.Container)
			c.readSpec(own)
		}
		p.containers = append(p.containers, c)
	}
	return p
}

func readStatus(status gjson.Result) *container {
	c := &container{
		last: readTermination(status.Get("lastState.terminated")), now: readTermination(status.Get("state.terminated")),
	}
	c.Container, c.ContainerID = status.Get("name").Str, containerID(status.Get("containerID").Str)
	c.Restarts = count(status.Get("restartCount").String())
	// These are the limits in force, where the spec may ask for a resize.
	c.readLimits(status)
	return c
}

func readTermination(t gjson.Result) termination {
	return termination{
		reason: t.Get("reason").Str, status: int(t.Get("exitCode").Int()),
		containerID: containerID(t.Get("containerID").Str),
		started:     timeOf(t.Get("startedAt")), finished: timeOf(t.Get("finishedAt")),
	}
}

func (c *container) readLimits(of gjson.Result) {
	limits := of.Get("resources.limits")
	c.Limit = cmp.Or(c.Limit, asLimit(memoryQuantity(limits.Get("memory").String())))
	c.CPUQuota = cmp.Or(c.CPUQuota, cpuQuantity(limits.Get("cpu").String()))
}

func (c *container) readSpec(spec gjson.Result) {
	c.readLimits(spec)
	c.limitsSeen = spec.Get("resources").Exists()
	for _, variable := range spec.Get("env").Array() {
		value, ref := variable.Get("value").String(), variable.Get("valueFrom.resourceFieldRef")
		own := cmp.Or(ref.Get("containerName").Str, c.Container) == c.Container
		if own && ref.Get("resource").Str == "limits.memory" && c.Limit != nil {
			divisor := max(1, min(noLimit, orZero(memoryQuantity(ref.Get("divisor").String()))))
			value = strconv.FormatInt(int64((*c.Limit+divisor-1)/divisor), 10)
		}
		setEnv(&c.Exit, variable.Get("name").Str, value)
	}
}

// timeOf is zero for what is no time, and for the zero times of Go and Unix.
func timeOf(v gjson.Result) time.Time {
	if t := clock.Find(v.Str); t.Unix() > 0 {
		return t
	}
	return time.Time{}
}
