package kill_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/internal/recording"
)

func TestDocker(t *testing.T) {
	all := file(t, "docker-20.10-inspect.json")
	all = edit(all, gjson.Get(all, "0.Id").Str, "<ID>", gjson.Get(all, "1.Id").Str, "<ID2>")
	first := gjson.Get(all, "0").Raw
	const (
		at    = "OOMKilled At=2026-12-31 07:15:30 UTC "
		lived = "Lived=3.72623439s"
		api   = at + "Container=api ContainerID=<ID> Limit=64MiB " + lived +
			" Restarts=0 CPUQuota=0.5 GOGC=50 GOMEMLIMIT=60MiB"
	)
	check(t, recording.Docker, []sample{
		{"for memory, by docker kill, and running", all, api + `
Killed At=2026-12-31 07:15:32 UTC Container=idle ContainerID=<ID2> Limit=64MiB Lived=289.691265ms Restarts=0
NoKill Container=idle ContainerID=<ID2> Limit=64MiB Restarts=0`},
		{"State alone", gjson.Get(all, "0.State|@ugly").Raw, at + lived},
		{"from State on", upTo(from(all, `"State"`), `"Name"`), at + lived},
		{"grep", `            "OOMKilled": true,`, "OOMKilled"},
		{"a quota", edit(first, `"NanoCpus": 500000000`, `"NanoCpus": 0`, `"CpuQuota": 0`, `"CpuQuota": 50000`), api},
		{"no limit", edit(first, `"Memory": 67108864`, `"Memory": 0`), edit(api, " Limit=64MiB", "")},
		{"restarting", edit(first, `"Running": false`, `"Running": true`, `"Restarting": false`, `"Restarting": true`),
			api},
		{"still running", edit(first, `"Running": false`, `"Running": true`),
			edit(api, at, "OOMKilled ", " "+lived, "")},
		{"ps", `CONTAINER ID   IMAGE   COMMAND   CREATED       STATUS                            PORTS    NAMES
64fd07c4a588   api:1   "/app"    2 hours ago   Exited (137) About a minute ago            api
14c2f92284f3   api:1   "/app"    2 hours ago   Exited (0) 3 seconds ago                   job
14c2f92284f4   api:1   "/app"    2 hours ago   Restarting (137) 3 seconds ago    80/tcp   web`,
			"Killed Container=api ContainerID=64fd07c4a588\nKilled Container=web ContainerID=14c2f92284f4"},
		{"compose ps", `shop-api-1   api:1   "/app"   api   2 hours ago   Exited (137) 3 seconds ago`,
			"Killed Container=shop-api-1"},
		{"events", `2024-03-05T03:12:09.497393209Z container oom <ID> (image=api:1, name=api)`,
			"OOMKilled At=2024-03-05 03:12:09 UTC Container=api ContainerID=<ID>"},
	})
}
