package backfill_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/fleet/internal/server"
	"github.com/gctriage/gctriage/e2e/internal/harness"
)

var keep = flag.String("keep", "", "a folder to keep the clusters' reports in")

// A cluster writes the series of Kubernetes beside those of its processes.
type cluster struct {
	*history
	name   string
	serial *int
}

// A pod is labels.
type pod string

func (c cluster) pod(name string) pod {
	return pod(fmt.Sprintf(`cluster=%q,namespace="shop",pod=%q`, c.name, name))
}

func (p pod) container(name string) string { return fmt.Sprintf(`%s,container=%q`, p, name) }

// target gives the labels of a new scrape target.
func (c cluster) target(job string, p pod, container string) string {
	*c.serial++
	return fmt.Sprintf(`job=%q,instance="10.0.0.%d:8080",%s`, job, *c.serial, p.container(container))
}

func (c cluster) limit(of string, from, until int, size float64) {
	c.between(fmt.Sprintf(`kube_pod_container_resource_limits{resource="memory",uid="%d",%s}`, from, of), from, until,
		size*mib)
}

// run adds a service of one pod with one container, and gives that container's labels.
func (c cluster) run(job string, limit float64, lives ...process) string {
	p := c.pod(job + "-0")
	labels := c.target(job, p, "app")
	for _, life := range lives {
		life.labels = labels
		c.add(life)
	}
	c.limit(p.container("app"), 0, 0, limit)
	return p.container("app")
}

// ends records a container's restarts, with the reason for each; one before the history is an old one.
func (c cluster) ends(of string, timed bool, times []int, reasons ...string) {
	const status = "kube_pod_container_status_"
	if times[0] > c.begin {
		c.between(status+"restarts_total{"+of+"}", 0, times[0]-1, 0)
	}
	for i, at := range times {
		from, until := max(at, c.begin), hour
		if i+1 < len(times) {
			until = times[i+1] - 1
		}
		c.between(status+"restarts_total{"+of+"}", from, until, float64(i+1))
		c.between(fmt.Sprintf(`%slast_terminated_reason{reason=%q,%s}`, status, reasons[min(i, len(reasons)-1)], of),
			from, until, 1)
		if timed {
			c.between(status+"last_terminated_timestamp{"+of+"}", from, until, float64(end-hour+at))
		}
	}
}

// repeated is a process that starts again every so many seconds, last of all some time before the end.
func (c cluster) repeated(p process, every, ago int) (lives []process, restarts []int) {
	for at := hour - ago; at > c.begin; at -= every {
		restarts = slices.Insert(restarts, 0, at)
	}
	for i, at := range restarts {
		if p.from, p.until = at, 0; i+1 < len(restarts) {
			p.until = restarts[i+1] - 1
		}
		lives = append(lives, p)
	}
	return lives, restarts[1:]
}

var (
	churning = process{live: 10, rate: 100}
	calm     = process{live: 50, rate: 1}
)

func anHourOfPods(t *testing.T) string {
	h, serial := newHistory(t, hour, 30), 0
	us, eu, ap := cluster{h, "us", &serial}, cluster{h, "eu", &serial}, cluster{h, "ap", &serial}
	inPod := func(job, scraped string, p process, limits map[string]float64) pod {
		at := us.pod(job + "-5c9d-abcde")
		p.labels = us.target(job, at, scraped)
		h.add(p)
		for name, size := range limits {
			us.limit(at.container(name), 0, 0, size)
		}
		return at
	}
	meshed := inPod("meshed", "istio-proxy", churning, map[string]float64{"app": 256, "istio-proxy": 1024})
	us.ends(meshed.container("istio-proxy"), true, []int{900}, "OOMKilled")
	inPod("unsure", "kube-rbac-proxy", churning,
		map[string]float64{"a": 2048, "b": 512, "tiny": 16, "kube-rbac-proxy": 64})
	inPod("unlimited", "istio-proxy", churning, map[string]float64{"istio-proxy": 1024})
	inPod("reloader", "config-reloader", process{live: 4, rate: 40},
		map[string]float64{"server": 4096, "config-reloader": 64})

	us.run("db", 2048, process{live: 300, rate: 20})
	eu.run("db", 256, churning)
	p := churning
	p.labels = ap.target("db", ap.pod("db-0"), "app")
	h.add(p)
	h.constant("container_spec_memory_limit_bytes{"+ap.pod("db-0").container("app")+"}", 384*mib)
	h.between(`container_oom_events_total{id="1",`+ap.pod("cached-0").container("app")+"}", 0, 1200, 0)
	h.between(`container_oom_events_total{id="1",`+ap.pod("cached-0").container("app")+"}", 1230, 1260, 1)
	ap.run("cached", 256, process{live: 10, rate: 1, until: 1200}, process{live: 10, rate: 1, from: 1260})

	for job, sizes := range map[string][4]float64{"raised": {256, 90, 1024, 140}, "lowered": {1024, 200, 256, 40}} {
		at := us.pod(job + "-0")
		h.add(process{labels: us.target(job, at, "app"), live: sizes[1], rate: 20, until: 1740})
		h.add(process{labels: us.target(job, at, "app"), live: sizes[3], rate: 20, from: 1800})
		us.limit(at.container("app"), 0, 1740, sizes[0])
		us.limit(at.container("app"), 1800, 0, sizes[2])
	}
	h.constant("container_memory_mapped_file{"+us.run("mapped", 256, process{live: 10, rate: 1, files: 220})+"}",
		220*mib)
	us.run("maybe-mapped", 256, process{live: 10, rate: 1, files: 220})

	us.run("otel", 512, process{live: 10, rate: 80, exporter: otel})
	us.run("older-otel", 512, process{live: 10, rate: 40, exporter: olderOtel})
	us.run("twice", 512, process{live: 10, rate: 80, exporter: both})
	us.run("otel-leak", 512, process{live: 20, rate: 10, leak: 0.02, exporter: otel})
	h.constant("go_goroutines{"+us.target("filtered", us.pod("filtered-0"), "app")+"}", 12)
	h.constant(`go_info{version="go1.24.1",`+us.target("bare", us.pod("bare-0"), "app")+"}", 1)

	restarted := []process{{live: 50, rate: 1, until: 2370}, {live: 50, rate: 1, from: 2400}}
	us.ends(us.run("killed", 256, restarted...), false, []int{2400}, "OOMKilled")
	us.ends(us.run("killed-long-ago", 2048, calm), true, []int{-day}, "OOMKilled")
	us.ends(us.run("killed-then-crashed", 256, restarted...), false, []int{-day, 2400}, "OOMKilled", "Error")
	us.run("never-scraped", 256, calm)
	us.ends(us.pod("never-scraped-1").container("app"), true, []int{3000, 3060, 3180}, "OOMKilled")
	lives, restarts := us.repeated(process{live: 20, rate: 10, leak: 0.2}, 480, 90)
	us.ends(us.run("crash-loop", 256, lives...), true, restarts, "OOMKilled")

	us.run("piling", 1024, process{live: 50, rate: 100, goroutines: func(at, _ float64) float64 { return 100 + at }})
	us.run("pool", 1024, process{live: 50, rate: 1,
		goroutines: func(at, _ float64) float64 { return 100 + min(at, 2000) }})
	us.run("filling", 1024, process{live: 100, rate: 5,
		heapShape: func(at, _ float64) float64 { return 1 + min(at, 2000)/2000 }})
	us.run("roomy", 8192, calm)

	for job, after := range map[string]process{
		"fatter": {live: 120, rate: 1}, "same": calm, "new-leak": {live: 50, rate: 1, leak: 0.03},
		"retuned": {live: 50, rate: 1, gogc: 300},
	} {
		after.from = 1800
		for image, p := range map[string]process{"v1": {live: 50, rate: 1, until: 1830}, "v2": after} {
			at := us.pod(job + "-" + strings.Repeat(image, 2)[1:] + "bcd-abcde")
			p.labels = us.target(job, at, "app")
			h.add(p)
			us.limit(at.container("app"), p.from, p.until, 1024)
			h.between(fmt.Sprintf(`kube_pod_container_info{image="example.com/shop/%s:%s",%s}`, job, image,
				at.container("app")),
				p.from, p.until, 1)
		}
	}
	for version, p := range map[string]process{"1.4": {live: 50, rate: 10, until: 1770},
		"1.5": {live: 50, rate: 30, from: 1800}} {
		p.labels = fmt.Sprintf(`%s,version=%q`, us.target("hungrier", us.pod("hungrier-0"), "app"), version)
		h.add(p)
	}
	return h.close()
}

func survey(t *testing.T, gctriage, url string, flags ...string) server.Report {
	t.Helper()
	if *keep != "" {
		name := filepath.Join(*keep, strings.ReplaceAll(t.Name(), "/", "-")+strings.Join(flags, ""))
		for _, format := range []string{"text", "html"} {
			text := harness.Output(t, gctriage, fleetArgs(url, append(flags, "--format", format)...)...)
			if err := os.WriteFile(name+"."+format, text, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	return server.Parse(t, harness.Output(t, gctriage, fleetArgs(url, flags...)...))
}

// expectRisks also holds the order, and what follows from a risk.
func expectRisks(t *testing.T, report server.Report, risks map[string]string) {
	t.Helper()
	for i, s := range report.Processes {
		if got := strings.Join(s.Risks, " "); got != risks[s.Name] {
			t.Errorf("%s: got risks %q, want %q: %+v %q", s.Name, got, risks[s.Name], s.Findings, s.Notes)
		}
		if len(s.Risks) > 0 && (i > 0 && len(report.Processes[i-1].Risks) == 0 || s.NextCommand == "" ||
			s.Spare != nil) {
			t.Errorf("%s is at risk, in place %d, with the command %q and spare memory %v", s.Name, i, s.NextCommand,
				s.Spare)
		}
		if (s.Found("heap-growth") || s.Found("goroutine-leak")) && s.Recommendation != nil {
			t.Errorf("%s leaks, and is advised %+v", s.Name, s.Recommendation)
		}
		if budget := s.Summary["memory_budget_bytes"]; budget != nil && s.Recommendation != nil &&
			float64(s.Recommendation.Limit) > budget.Value {
			t.Errorf("%s is advised %+v, under a budget of %v", s.Name, s.Recommendation, budget.Value)
		}
	}
}

func TestAnHourOfPods(t *testing.T) {
	gctriage := harness.Gctriage(t)
	onEachServer(t, anHourOfPods(t), func(t *testing.T, url string) {
		report := survey(t, gctriage, url, "--by", "cluster,job")
		expectRisks(t, report, map[string]string{
			"us/killed": "out-of-memory", "ap/cached": "out-of-memory", "us/never-scraped": "out-of-memory",
			"us/crash-loop": "out-of-memory heap-growth", "us/otel-leak": "heap-growth", "us/new-leak": "heap-growth",
			"us/piling": "goroutine-leak", "us/maybe-mapped": "oom-risk",
		})
		for name, want := range map[string]float64{
			"us/meshed": 256, "us/unsure": 512, "us/unlimited": 0, "us/reloader": 64, "us/db": 2048, "eu/db": 256,
			"ap/db":     384,
			"us/raised": 1024, "us/lowered": 256, "us/otel": 512, "us/older-otel": 512,
		} {
			if got := report.Service(t, name).Value("memory_budget_bytes"); got != want*mib {
				t.Errorf("%s: got a budget of %v MiB, want %v", name, got/mib, want)
			}
		}
		for name, want := range map[string]string{
			"us/unsure": "the smallest that could hold it", "us/maybe-mapped": "If it is mapped files",
			"us/crash-loop":    "There were 7 such kills",
			"us/never-scraped": "There were 3 such kills", "us/fatter": "from fatter:v1 to fatter:v2",
			"us/new-leak": "the leak began",
			"us/hungrier": "allocation rate went from 10 MiB/s to 30 MiB/s", "us/roomy": "GOMEMLIMIT=",
		} {
			if s := report.Service(t, name); !strings.Contains(fmt.Sprint(s.Findings, s.Notes), want) {
				t.Errorf("%s: got %+v and %q, want %q", name, s.Findings, s.Notes, want)
			}
		}
		for name, perSecond := range map[string]float64{"us/otel": 8, "us/older-otel": 4, "us/twice": 8} {
			if s := report.Service(t, name); math.Abs(s.Value("cycle_interval_seconds")*perSecond-1) > 0.1 ||
				s.Instances != 1 {
				t.Errorf("%s: got %d instances, with a cycle every %v s", name, s.Instances,
					s.Value("cycle_interval_seconds"))
			}
		}
		for _, name := range []string{"us/otel", "us/older-otel"} {
			if s := report.Service(t, name); !s.Found("small-heap-churn") || s.CoresSaved == nil {
				t.Errorf("%s: got %+v and %q, want a gain", name, s.Findings, s.Notes)
			}
		}
		for _, name := range []string{"us/raised", "us/killed-long-ago", "us/unsure", "us/fatter"} {
			if s := report.Service(t, name); s.Spare != nil {
				t.Errorf("%s: got %+v, want its limit left alone", name, s.Spare)
			}
		}
		for _, name := range []string{"us/same", "us/retuned"} {
			if s := report.Service(t, name); s.Rollout == nil || s.Found("worse-after-rollout") {
				t.Errorf("%s: got the rollout %+v, with %+v", name, s.Rollout, s.Findings)
			}
		}
		if s := report.Service(t, "us/roomy"); s.Verdict != "healthy" || s.Spare == nil || s.Spare.Limit > 512*mib ||
			s.Spare.Limit < 1.5*s.Value("peak_rss_bytes") {
			t.Errorf("roomy: got %s with %+v", s.Verdict, s.Spare)
		}
		if strings.HasSuffix(t.Name(), "Prometheus") {
			server.CheckDashboard(t, url, fmt.Sprint(end-90),
				func(expr string) bool { return strings.Contains(expr, "kube_") })
		}
		if got := fmt.Sprint(report.Unjudged); got != "[{us/bare} {us/filtered}]" {
			t.Errorf("got %s not judged", got)
		}
		if s := survey(t, gctriage, url, "--match", "job=db").Service(t,
			"db"); s.Value("memory_budget_bytes") != 256*mib ||
			len(s.Risks) > 0 || s.Recommendation != nil {
			t.Errorf("db in all clusters: got %+v", s)
		}
	})
}

// wave is at its steepest rise as the history ends.
func wave(at, _ float64) float64 { return 1 + 0.6*math.Sin(2*math.Pi*(at-hour)/day) }

func daysOfPods(t *testing.T) string {
	h, serial := newHistory(t, 3*day, 300), 0
	us := cluster{h, "us", &serial}
	for job, exporter := range map[string]exporter{"sawtooth": clientGolang, "otel-sawtooth": otel,
		"older-otel-sawtooth": olderOtel} {
		lives, restarts := us.repeated(process{live: 40, rate: 10, leak: 0.018, exporter: exporter}, 3*hour, 600)
		us.ends(us.run(job, 512, lives...), true, restarts, "OOMKilled")
	}
	lives, _ := us.repeated(process{live: 40, rate: 10, leak: 0.005}, 4*hour, 600)
	us.run("restarted-in-time", 512, lives...)
	for i, life := range lives {
		life.labels = us.target("replaced", us.pod(fmt.Sprintf("replaced-5c9d-%05d", i)), "app")
		h.add(life)
	}
	fixed := slices.Clone(lives[:len(lives)-8])
	us.run("fixed", 512, append(fixed, process{live: 40, rate: 10, from: lives[len(fixed)].from})...)
	lives, _ = us.repeated(process{live: 40, rate: 1, goroutines: func(_, age float64) float64 { return 50 + age/2 }},
		3*hour, 600)
	us.run("goroutine-sawtooth", 512, lives...)

	connections := func(at, age float64) float64 { return 5000 * wave(at, age) }
	daily := process{live: 100, rate: 10, heapShape: wave, rateShape: wave, goroutines: connections}
	us.run("wave", 1024, daily)
	us.run("wave-to-two-thirds", 500, daily)
	us.run("wave-of-heap", 2048, process{live: 100, rate: 10, heapShape: wave})
	lives, _ = us.repeated(daily, 7*hour, 2*hour)
	us.run("wave-with-restarts", 1024, lives...)
	daily.from = -4 * hour
	us.run("young-wave", 1024, daily)
	us.run("leak-under-wave", 2048, process{live: 100, rate: 10, heapShape: func(at, age float64) float64 {
		return wave(at, age) + 0.5*(at+3*day)/day
	}})

	cache := process{live: 40, rate: 10, heapShape: func(_, age float64) float64 {
		return 1 +
			3*min(age, 1.5*hour)/(1.5*hour)
	}}
	lives, _ = us.repeated(cache, 6*hour, 2700)
	us.run("cache", 1024, lives...)
	cache.heapShape = func(_, age float64) float64 { return 4 - 3*math.Exp(-age/hour) }
	lives, _ = us.repeated(cache, 5*hour, 2700)
	us.run("easing-cache", 1024, lives...)
	// Each run leaks up to GOMEMLIMIT, and stays there.
	lives, _ = us.repeated(process{live: 40, rate: 10, limit: 450, heapShape: func(_, age float64) float64 {
		return 1 + min(age, 9*hour)/hour
	}}, day, 3*hour)
	us.run("up-to-its-limit", 1024, lives...)
	us.run("new-leak", 1024, process{live: 100, rate: 10,
		heapShape: func(at, _ float64) float64 { return 1 + max(0, at+20*hour)/day }})
	return h.close()
}

func TestDaysOfPods(t *testing.T) {
	gctriage := harness.Gctriage(t)
	onEachServer(t, daysOfPods(t), func(t *testing.T, url string) {
		for _, window := range []string{"1h", "6h", "1d", "3d"} {
			t.Run(window, func(t *testing.T) {
				const killed = "out-of-memory heap-growth"
				report := survey(t, gctriage, url, "--window", window)
				expectRisks(t, report, map[string]string{
					"sawtooth": killed, "otel-sawtooth": killed, "older-otel-sawtooth": killed,
					"goroutine-sawtooth": "goroutine-leak",
					"up-to-its-limit":    "heap-growth",
					"restarted-in-time":  "heap-growth", "replaced": "heap-growth", "leak-under-wave": "heap-growth",
					"new-leak": "heap-growth",
				})
				// At its daily peak it takes 345 MiB.
				if spare := report.Service(t, "wave-of-heap").Spare; spare == nil || spare.Limit < 1.5*345*mib {
					t.Errorf("the wave is advised %+v", spare)
				}
				// From 51 MiB, at 0.018 MiB a second, to a little under half of the limit.
				left := report.Service(t, "sawtooth").Finding("heap-growth").Evidence["seconds_to_limit"].Value
				if math.Abs(left/10_500-1) > 0.15 {
					t.Errorf("the sawtooth has %v s left", left)
				}
			})
		}
	})
}
