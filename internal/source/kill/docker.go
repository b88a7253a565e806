package kill

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Inspect reads docker inspect and podman inspect, or their State alone.
var Inspect = paste.Kind{
	Words: []string{`"OOMKilled"`},
	ReadJSON: func(l paste.Line) (*recording.Recording, error) {
		var exits []recording.Exit
		for _, c := range gjson.ParseBytes(l.Text).Array() {
			state := c.Get("State")
			if !state.IsObject() {
				state = c
			}
			if state.Get("OOMKilled").IsBool() {
				exits = append(exits, inspected(c, state))
			}
		}
		return found(exits...)
	},
}

// defaultCPUPeriod is in microseconds.
const defaultCPUPeriod = 100_000

func inspected(c, state gjson.Result) recording.Exit {
	host, config := c.Get("HostConfig"), c.Get("Config")
	e := recording.Exit{
		From: recording.Docker, Restarts: count(c.Get("RestartCount").String()),
		Limit: asLimit(size(host.Get("Memory").String(), 1)),
		CPUQuota: cmp.Or(cores(host.Get("NanoCpus").Float(), 1e9),
			cores(host.Get("CpuQuota").Float(), cmp.Or(host.Get("CpuPeriod").Float(), defaultCPUPeriod))),
	}
	labels := config.Get("Labels").Map()
	e.Pod, e.PodUID = labels["io.kubernetes.pod.name"].Str, labels["io.kubernetes.pod.uid"].Str
	e.Container = cmp.Or(labels["io.kubernetes.container.name"].Str, strings.TrimPrefix(c.Get("Name").Str, "/"))
	e.ContainerID = containerID(c.Get("Id").Str)
	for _, variable := range config.Get("Env").Array() {
		name, value, _ := strings.Cut(variable.Str, "=")
		setEnv(&e, name, value)
	}

	// Docker calls a container running while it waits to restart it.
	runs := state.Get("Running").Bool() && !state.Get("Restarting").Bool()
	switch {
	case state.Get("OOMKilled").Bool() && runs:
		e.Cause = recording.OOMKilled
		e.Message = "OOMKilled, though the container runs: of a child process, or an earlier run"
		return e
	case state.Get("OOMKilled").Bool():
		e.Cause, e.Message = recording.OOMKilled, reasonOOMKilled
	case state.Get("ExitCode").Int() == killStatus && !runs:
		e.Cause, e.Message = recording.Killed, "exit code 137"
	default:
		return e
	}
	e.At = timeOf(state.Get("FinishedAt"))
	e.Lived = lived(timeOf(state.Get("StartedAt")), e.At)
	return e
}
