package backfill_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/gctriage/gctriage/e2e/fleet/internal/server"
	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// noisy varies a shape by 3% from one reading to the next.
func noisy(s shape) shape {
	random := rand.New(rand.NewPCG(1, 2))
	return func(at, age float64) float64 { return s(at, age) * (1 + 0.03*random.NormFloat64()) }
}

// surveyOf makes some days of a cluster, and checks the report on each window.
func surveyOf(t *testing.T, days int, fill func(cluster), check func(*testing.T, server.Report), windows ...string) {
	gctriage, h := harness.Gctriage(t), newHistory(t, days*day, 120)
	fill(cluster{h, "us", new(int)})
	onEachServer(t, h.close(), func(t *testing.T, url string) {
		for _, window := range windows {
			t.Run(window, func(t *testing.T) { check(t, survey(t, gctriage, url, "--window", window)) })
		}
	})
}

func TestOneRun(t *testing.T) {
	surveyOf(t, 1, func(us cluster) {
		us.run("first-cache", 2048, process{live: 30, rate: 10, from: -4 * hour,
			heapShape: noisy(func(_, age float64) float64 { return 5 - 4*math.Exp(-age/hour) })})
		rising := func(at, _ float64) float64 { return 2 + at/day }
		us.run("leak-with-load", 4096, process{live: 100, rate: 10, heapShape: rising, rateShape: rising})
	}, func(t *testing.T, report server.Report) {
		expectRisks(t, report, map[string]string{"leak-with-load": "heap-growth"})
	}, "6h", "12h")
}

func TestLeaksThatTheWindowHides(t *testing.T) {
	surveyOf(t, 3, func(us cluster) {
		slow := func(at, _ float64) float64 { return 2 + 0.2*at/day }
		us.run("slow", 8192, process{live: 100, rate: 10, heapShape: noisy(slow)})
		us.run("late", 8192, process{live: 100, rate: 10,
			heapShape: func(at, _ float64) float64 { return 1 + max(0, at+2*hour)/hour }})
		for _, ago := range []int{600, 3000, 9000} {
			lives, _ := us.repeated(process{live: 40, rate: 10, leak: 0.018}, 3*hour, ago)
			p := us.pod("out-of-phase-" + strconv.Itoa(ago))
			labels := us.target("out-of-phase", p, "app")
			for _, life := range lives {
				life.labels = labels
				us.add(life)
			}
			us.limit(p.container("app"), 0, 0, 512)
		}
	}, func(t *testing.T, report server.Report) {
		for _, name := range []string{"slow", "late", "out-of-phase"} {
			if s := report.Service(t, name); !s.Found("heap-growth") || s.Spare != nil {
				t.Errorf("%s: got %+v and %q, want a leak", name, s.Findings, s.Notes)
			}
		}
		if got := report.Service(t, "out-of-phase").Instance; got != "out-of-phase-9000" {
			t.Errorf("got instance %s, want the one that is killed next", got)
		}
	}, "1h", "3d")
}

func TestWhoseKill(t *testing.T) {
	surveyOf(t, 1, func(us cluster) {
		meshed, p := us.pod("meshed-0"), calm
		p.labels = us.target("meshed", meshed, "istio-proxy")
		us.add(p)
		us.limit(meshed.container("app"), 0, 0, 512)
		us.limit(meshed.container("logs"), 0, 0, 256)
		us.ends(meshed.container("logs"), true, []int{1800}, "OOMKilled")

		login := us.pod("oauth2-proxy-0")
		p.labels = us.target("login", login, "oauth2-proxy")
		us.add(p)
		us.limit(login.container("oauth2-proxy"), 0, 0, 512)
		us.ends(login.container("oauth2-proxy"), true, []int{1800}, "OOMKilled")
	}, func(t *testing.T, report server.Report) {
		expectRisks(t, report, map[string]string{"login": "out-of-memory"})
	}, "1h")
}

func TestRolloutsThatChangeNothing(t *testing.T) {
	const deployed = -4 * hour
	daily := func(at, _ float64) float64 { return 1 + 0.6*math.Sin(2*math.Pi*(at+2*hour)/day) }
	surveyOf(t, 2, func(us cluster) {
		for job, p := range map[string]process{
			"wave":     {live: 100, rate: 20, heapShape: daily, rateShape: daily},
			"old-leak": {live: 50, rate: 10, leak: 0.002},
		} {
			p.labels, p.until = us.target(job, us.pod(job+"-0"), "app")+`,version="1"`, deployed-120
			us.add(p)
			p.labels, p.from, p.until = us.target(job, us.pod(job+"-0"), "app")+`,version="2"`, deployed, 0
			us.add(p)
		}
	}, func(t *testing.T, report server.Report) {
		for _, s := range report.Processes {
			if s.Rollout == nil || s.Found("worse-after-rollout") {
				t.Errorf("%s: got the rollout %+v, with %+v", s.Name, s.Rollout, s.Findings)
			}
		}
	}, "6h", "12h", "1d")
}
