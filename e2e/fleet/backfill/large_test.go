package backfill_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/fleet/internal/server"
	"github.com/gctriage/gctriage/e2e/internal/harness"
)

var services = flag.Int("services", 500, "the size of the large fleet")

func largeFleet(t *testing.T) string {
	h := newHistory(t, hour, 120)
	for service := range *services {
		for instance := range 10 {
			p := process{live: float64(5 + service%40), rate: float64(1 + service%7*30)}
			pod := fmt.Sprintf(`namespace="team-%d",pod="service-%d-5c9d-0000%d",container="app"`, service/10, service,
				instance)
			p.labels = fmt.Sprintf(`job="service-%d",instance="10.%d.%d.%d:9100",%s`, service, service/250, service%250,
				instance, pod)
			// In every fifth service, three instances are each worth reading, and one of them leaks.
			if service%5 == 0 {
				p.live *= map[int]float64{1: 3}[instance] + 1
				p.rate *= map[int]float64{2: 3}[instance] + 1
				p.leak = map[int]float64{3: 0.003}[instance]
			}
			h.add(p)
			h.constant(`kube_pod_container_resource_limits{resource="memory",`+pod+"}", 1024*mib)
		}
	}
	return h.close()
}

func TestLargeFleet(t *testing.T) {
	gctriage := harness.Gctriage(t)
	prometheus, err := url.Parse(server.Backfilled(t, largeFleet(t)))
	if err != nil {
		t.Fatal(err)
	}
	var queries atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(prometheus)
	counting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		queries.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	defer counting.Close()

	harness.Output(t, gctriage, fleetArgs(counting.URL, "--match", "job=service-0")...)
	forOne := queries.Load()
	for range 3 {
		queries.Store(0)
		cmd, start := exec.Command(gctriage, fleetArgs(counting.URL)...), time.Now()
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		cpu, rss := cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(),
			cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10
		// CPU time depends on the machine, so it is logged for docs/performance.md.
		t.Logf("%d queries, %v of CPU, %d MiB, %v in all", queries.Load(), cpu, rss/mib, time.Since(start))
		if got := len(server.Parse(t, output).Processes); got != *services || queries.Load() != forOne {
			t.Errorf("got %d services from %d queries, want %d from the %d that one service takes", got, queries.Load(),
				*services, forOne)
		}
		if most := int64(200 * mib * *services / 500); rss > most {
			t.Errorf("took %d MiB, want under %d", rss/mib, most/mib)
		}
	}
}
