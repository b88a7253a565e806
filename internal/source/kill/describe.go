package kill

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Describe reads kubectl describe pod, or a part of it. It goes by the keys alone,
// since a paste may have lost its indentation.
var Describe = paste.Kind{
	Words: []string{"Container ID:", "Last State:", "Restart Count:", "OOMKilled", "low on resource"},
	Begin: describeStart.atEnd,
	New:   func() paste.Parser { return &description{} },
}

var describeStart = newForm("Name:|Container|State:|Status:|Reason:",
	`(?:^|\s)(Name:\s+[a-z0-9][a-z0-9.-]*|(?:Init )?Containers:|Container ID:\s+\S+://\w+|`+
		`(?:Last )?State:\s+(?:Terminated|Waiting|Running)|Status:\s+Failed|Reason:\s+(?:OOMKilled|Evicted))$`)

// A description is the pods so far, and the place in the last.
type description struct {
	pods []*pod
	// name is the last that was given: a pod's, if its namespace follows.
	name string
	// heading is the line before, if that may have been a container's name.
	heading string
	// section is the last key that has others below it.
	section string

	// The container is nil outside one.
	container *container
	seen      []string // its keys
	id        string
	shortened bool         // by hand
	state     *termination // the one that Reason and the like are of
}

var (
	describeField = regexp.MustCompile(`^\s*([A-Za-z][\w .-]{0,62}):(?:\s+(.*))?$`)
	containerName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
)

func (d *description) Take(l paste.Line) bool {
	if m, ok := failedProbe.find(l); ok && len(d.pods) > 0 {
		d.pod().probeFailed(m.groups[1])
		return true
	}
	m := describeField.FindSubmatch(l.Text)
	if m == nil {
		d.shortened = d.shortened || elision.Match(l.Text)
		return false
	}
	key, value, heading := string(m[1]), string(m[2]), d.heading
	if d.heading = ""; value == "" && containerName.MatchString(key) {
		d.heading = key
		return true
	}
	if len(d.pods) == 0 && key == "Name" {
		d.pod().name = value
	}
	return d.containerField(key, value, heading) || d.stateField(key, value) ||
		d.podField(key, value) || d.listed(key, value)
}

func (d *description) pod() *pod {
	if len(d.pods) == 0 {
		d.pods = append(d.pods, &pod{})
	}
	return d.pods[len(d.pods)-1]
}

func (d *description) podField(key, value string) bool {
	switch p := d.pod(); key {
	case "Name":
		d.name = value
	case "Namespace":
		d.pods, d.container, d.section = append(d.pods, &pod{name: d.name}), nil, ""
	case "Status":
		p.deleted = strings.HasPrefix(value, "Terminating")
	case "Reason":
		p.reason = value
	case "Message":
		p.message = value
	case "Init Containers", "Containers", "Ephemeral Containers", "Conditions", "Volumes", "Events":
		d.container, d.section = nil, key
	case "Resources", "Limits", "Requests", "Environment", "Mounts":
		if key == "Limits" && d.section == "Resources" {
			key = "Pod limits"
		}
		// The limits stand between the count of restarts and the environment.
		if d.section = key; d.container != nil && key == "Environment" {
			d.container.limitsSeen = !d.shortened && d.seen[0] == "Container ID" &&
				slices.Contains(d.seen, "Restart Count")
		}
	default:
		return false
	}
	return true
}

// containerKeys are in the order in which kubectl prints them.
var containerKeys = []string{"Container ID", "Image", "State", "Last State", "Restart Count"}

// containerField begins another container after a heading, or with a key that is out of turn.
func (d *description) containerField(key, value, heading string) bool {
	turn := slices.Index(containerKeys, key)
	if turn < 0 || d.section == "Volumes" && key == "Image" {
		return false
	}
	if d.container == nil || heading != "" || slices.Index(containerKeys, d.seen[len(d.seen)-1]) >= turn {
		d.container, d.seen, d.id, d.shortened = &container{}, nil, "", false
		d.container.Container = heading
	}
	c := d.container
	if d.seen, d.state, d.section = append(d.seen, key), nil, ""; key == "State" || key == "Last State" {
		// A template, as in a Deployment, has no state and is no evidence.
		if p := d.pod(); len(p.containers) == 0 || p.containers[len(p.containers)-1] != c {
			p.containers = append(p.containers, c)
		}
	}
	switch key {
	case "Container ID":
		d.id = containerID(value)
		c.ContainerID = d.id
	case "State":
		// Each run has an ID of its own, and only the latest is shown.
		if d.state = &c.now; value != "Waiting" {
			c.now.containerID, d.id = d.id, ""
		}
	case "Last State":
		d.state, c.last.containerID = &c.last, d.id
	case "Restart Count":
		c.Restarts = count(value)
	}
	return true
}

func (d *description) stateField(key, value string) bool {
	if d.container == nil && key == "Reason" && value == reasonOOMKilled { // all before it was cut off
		d.containerField("Last State", "Terminated", "")
	}
	if d.container == nil {
		return false
	}
	switch t := d.state; {
	case t == nil:
		return key == "Reason" || key == "Message"
	case key == "Reason" && t.reason != "" && value == reasonOOMKilled: // grep has left only the reasons
		d.container = nil
		return d.stateField(key, value)
	case key == "Reason":
		t.reason = value
	case key == "Exit Code":
		t.status = number(value)
	case key == "Started":
		t.started = clock.Find(value)
	case key == "Finished":
		t.finished = clock.Find(value)
	default:
		return key == "Message"
	}
	return true
}

// listed takes a row of the limits or the environment.
func (d *description) listed(key, value string) bool {
	switch c := d.container; {
	case d.section == "Pod limits" && key == "memory":
		d.pod().limit = asLimit(memoryQuantity(value))
	case c == nil:
		return false
	case d.section == "Limits" && key == "memory":
		c.Limit = cmp.Or(c.Limit, asLimit(memoryQuantity(value))) // grep may have dropped the heading of the requests
	case d.section == "Limits" && key == "cpu":
		c.CPUQuota = cmp.Or(c.CPUQuota, cpuQuantity(value))
	case d.section == "Environment":
		// kubectl works out a resourceFieldRef, and puts its source after it.
		value, _, _ = strings.Cut(value, " (")
		setEnv(&c.Exit, key, value)
	default:
		return false
	}
	return true
}

func (d *description) End() (*recording.Recording, error) { return found(exitsOfPods(d.pods)...) }
