// Package latency_test finds the planted cause of a slow tail in real servers' traces.
package latency_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
	"github.com/gctriage/gctriage/e2e/planted/slow"
)

var (
	keep        = flag.String("keep", "", "a folder to keep the traces in")
	allReleases = flag.Bool("all-releases", false, "try the oldest and newest Go releases too")
)

type (
	figure struct{ Value float64 }
	row    struct {
		Cause, Where string
		ReleasedAt   string `json:"released_at"`
		Share        float64
	}
	process struct {
		Headline       string
		Findings       []struct{ Rule, Severity, Message string }
		Recommendation *struct{ GOGC int }
		Latency        struct {
			Requests  *figure
			P99       *figure `json:"p99_seconds"`
			WithoutGC *figure `json:"p99_without_gc_seconds"`
			Tail      []row
			Groups    []struct{ Split []row }
		}
	}
)

func (p process) row(cause string) row {
	if i := slices.IndexFunc(p.Latency.Tail, func(r row) bool { return r.Cause == cause }); i >= 0 {
		return p.Latency.Tail[i]
	}
	return row{}
}

func (p process) lead() string {
	if len(p.Findings) == 0 || p.Findings[0].Severity == "info" {
		return ""
	}
	return p.Findings[0].Rule
}

// analyze takes a trace of a server that has been under load for a moment.
func analyze(t *testing.T, gctriage, admin string, seconds int) process {
	t.Helper()
	time.Sleep(time.Second)
	path := filepath.Join(t.TempDir(), "trace")
	if *keep != "" {
		path = filepath.Join(*keep, strings.ReplaceAll(t.Name(), "/", "-")+".trace")
	}
	trace := harness.Get(t, fmt.Sprintf("http://%s/debug/pprof/trace?seconds=%d", admin, seconds))
	if err := os.WriteFile(path, []byte(trace), 0o600); err != nil {
		t.Fatal(err)
	}
	var report struct{ Processes []process }
	if err := json.Unmarshal(harness.Output(t, gctriage, "analyze", "--format=json", path), &report); err != nil {
		t.Fatal(err)
	}
	return report.Processes[0]
}

// A scene is a planted server under load.
type scene struct{ release, protocol, cause string }

func build(t *testing.T, release string) string {
	exe := filepath.Join(t.TempDir(), "slowhttp")
	if err := (planted.Build{Release: release, Package: "slowhttp"}).To(exe); err != nil {
		t.Fatal(err)
	}
	return exe
}

func (s scene) run(t *testing.T, gctriage, server string, env ...string) (p process, truth slow.Truth) {
	address, admin := harness.FreeAddress(t), harness.FreeAddress(t)
	cmd := exec.Command(server, "-address", address, "-admin", admin, "-protocol", s.protocol, "-cause", s.cause,
		"-upstream", upstream(t))
	cmd.Env = env
	harness.Serve(t, cmd, admin)
	send(t, 200, clientFor(t, s.protocol, address))
	p = analyze(t, gctriage, admin, 3)
	if err := json.Unmarshal([]byte(harness.Get(t, "http://"+admin+"/truth")), &truth); err != nil {
		t.Fatal(err)
	}
	return p, truth
}

// expected has, for each planted cause, the row that must hold the tail.
var expected = map[string]row{
	"gc":         {"gc", "slow.render", "", 0.8},
	"gclock":     {"gc", "slow.lookUp", "slow.refresh", 0.6},
	"lock":       {"lock", "slow.lookUp", "slow.refresh", 0.8},
	"decoy":      {"lock", "slow.lookUp", "slow.refresh", 0.8},
	"downstream": {"network", "slow.fetch", "", 0.8},
	"fanout":     {"network", "slow.fetch", "", 0.8},
	"workers":    {"network", "slow.fetch", "", 0.8},
	"backlog":    {"network", "slow.fetch", "", 0.8},
	"timeout":    {"network", "slow.giveUp", "", 0.8},
	"cpu":        {"running", "slow.hash", "", 0.8},
	"sleep":      {"sleep", "slow.backOff", "", 0.8},
	"syscall":    {"syscall", "slow.writeOut", "", 0.8},
}

func TestThePlantedCauseHoldsTheTail(t *testing.T) {
	gctriage, servers := harness.Gctriage(t), map[string]string{}
	grpcServer := harness.Build(t, "github.com/gctriage/gctriage/e2e/latency/slowgrpc")
	scenes := []scene{
		{"", "http", "gc"}, {"", "http", "gclock"}, {"", "http", "decoy"}, {"", "http", "cpu"}, {"", "http", "fanout"},
		{"", "https", "workers"}, {"", "http", "backlog"}, {"", "http", "timeout"}, {"", "h2", "downstream"},
		{"", "h2", "syscall"}, {"", "tasks", "sleep"},
		{"", "grpc", "lock"}, {"", "grpc", "gc"}, {"", "grpc-workers", "downstream"},
		{"go1.22.12", "https", "lock"}, {"go1.22.12", "h2", "gc"}, {"go1.24.9", "http", "downstream"},
	}
	if *allReleases {
		scenes = append(scenes, []scene{
			{"go1.19", "https", "gclock"}, {"go1.19", "h2", "downstream"}, {"go1.21.13", "http", "lock"},
			{"go1.22.12", "http", "timeout"}, {"go1.27.3", "h2", "lock"}, {"go1.27.3", "http", "gclock"},
		}...)
	}
	for _, s := range scenes {
		server := grpcServer
		if !strings.HasPrefix(s.protocol, "grpc") {
			if servers[s.release] == "" {
				servers[s.release] = build(t, s.release)
			}
			server = servers[s.release]
		}
		t.Run(s.release+s.protocol+"-"+s.cause, func(t *testing.T) {
			p, truth := s.run(t, gctriage, server)
			if p.Latency.Requests == nil {
				t.Fatal("no requests were found")
			}
			want, rule := expected[s.cause], "other-latency"
			got, count, p99 := p.row(want.Cause), p.Latency.Requests.Value, p.Latency.P99.Value
			t.Logf("p99 %.3f s; share %.2f, collector %.2f, count %.3f and p99 %.3f of the server's own", p99,
				got.Share, p.row("gc").Share, count/float64(truth.Requests), p99/truth.P99)
			if math.Abs(count/float64(truth.Requests)-1) > 0.05 || math.Abs(p99/truth.P99-1) > 0.1 {
				t.Errorf("%v requests with a p99 of %v; the server counted %+v", count, p99, truth)
			}
			if got.Share < want.Share || !strings.Contains(got.Where, want.Where) ||
				!strings.Contains(got.ReleasedAt, want.ReleasedAt) {
				t.Errorf("the tail is %+v, want %+v", p.Latency.Tail, want)
			}
			if want.Cause == "gc" {
				rule = "gc-latency"
			} else if p.row("gc").Share > 0.1 || p.Recommendation != nil {
				t.Errorf("the collector is blamed: %+v, with the setting %v", p.Latency.Tail, p.Recommendation)
			}
			if p.lead() != rule || p.row("throttled").Share > 0 {
				t.Errorf("the findings are %+v, want %s first, and no throttling", p.Findings, rule)
			}
		})
	}
}

func TestTheSavingIsPredicted(t *testing.T) {
	gctriage, server := harness.Gctriage(t), build(t, "")
	var before, after process
	t.Run("before", func(t *testing.T) { before, _ = scene{"", "http", "gclock"}.run(t, gctriage, server) })
	t.Run("after", func(t *testing.T) { after, _ = scene{"", "http", "gclock"}.run(t, gctriage, server, "GOGC=400") })
	was, predicted, is := before.Latency.P99.Value, before.Latency.WithoutGC, after.Latency.P99.Value
	t.Logf("p99 was %v, was predicted as %v, and is %v", was, predicted, is)
	if predicted == nil || math.Abs(predicted.Value-is) > 0.25*was {
		t.Error("that is not within a quarter of the earlier p99")
	}
}

func TestAnUnknownProtocolIsSplitByGoroutine(t *testing.T) {
	p, _ := scene{"", "lines", "lock"}.run(t, harness.Gctriage(t), build(t, ""))
	if l := p.Latency; l.Requests != nil || len(l.Groups) == 0 ||
		!strings.Contains(l.Groups[0].Split[0].ReleasedAt, "slow.refresh") {
		t.Errorf("got %+v, want no requests, and the lock at the head of the first group", l)
	}
}

func TestCaddyInFrontOfASlowUpstream(t *testing.T) {
	gctriage, dir, site, admin := harness.Gctriage(t), t.TempDir(), harness.FreeAddress(t), harness.FreeAddress(t)
	config := filepath.Join(dir, "Caddyfile")
	text := fmt.Sprintf("{\nadmin %s\nauto_https off\n}\nhttp://%s {\nbind 127.0.0.1\nreverse_proxy %s\n}\n", admin,
		site, upstream(t))
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(harness.Require(t, "caddy"), "run", "--config", config)
	cmd.Env = []string{"HOME=" + dir}
	harness.Serve(t, cmd, site)
	do := httpClient(false)
	send(t, 200, func(ctx context.Context, n int) {
		do(ctx, "http://"+site+map[bool]string{true: "?slow"}[n%20 == 0], "")
	})
	p := analyze(t, gctriage, admin, 3)
	if p.lead() != "other-latency" || p.row("network").Share < 0.8 ||
		math.Abs(p.Latency.P99.Value/slow.Stall.Seconds()-1) > 0.1 {
		t.Errorf("got %q with %+v, want the network", p.Headline, p.Latency)
	}
}

func TestUnderACPUQuota(t *testing.T) {
	gctriage, image := harness.Gctriage(t), harness.Image(t, build(t, ""))
	for cause, want := range map[string]string{"cpu": "The program itself used up the quota",
		"gc": "The collector used up the quota"} {
		t.Run(cause, func(t *testing.T) {
			address, admin := harness.FreeAddress(t), harness.FreeAddress(t)
			id := strings.TrimSpace(string(harness.Output(t, "docker", "run", "--detach", "--network=host",
				"--cpus=0.2", image,
				"/slowhttp", "-address", address, "-admin", admin, "-cause", cause)))
			t.Cleanup(func() { harness.Output(t, "docker", "rm", "--force", id) })
			harness.Eventually(t, "server", time.Minute, func() bool { return harness.Listens(admin) })
			send(t, 75, clientFor(t, "http", address))
			p := analyze(t, gctriage, admin, 5)
			if p.row("throttled").Share == 0 || p.lead() == "" || !strings.Contains(p.Findings[0].Message, want) ||
				p.Latency.WithoutGC != nil {
				t.Errorf("got %+v with %+v, want %q and no prediction", p.Findings, p.Latency, want)
			}
		})
	}
}
