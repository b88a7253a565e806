// Package server runs Prometheus and VictoriaMetrics for the tests of fleet, and reads fleet's JSON.
package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// Start runs Prometheus on loopback until the test ends, and returns its URL.
func Start(t *testing.T, config, dataDir string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prometheus.yml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	address := harness.FreeAddress(t)
	flags = append(flags, "--config.file="+path, "--storage.tsdb.path="+dataDir, "--web.listen-address="+address)
	harness.Serve(t, exec.Command(harness.Require(t, "prometheus"), flags...), address)
	return whenReady(t, "http://"+address)
}

func whenReady(t *testing.T, url string) string {
	harness.Eventually(t, "ready server", time.Minute, func() bool {
		response, err := http.Get(url + "/api/v1/query?query=1")
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return url
}

// Backfilled starts Prometheus with a history in OpenMetrics text.
func Backfilled(t *testing.T, history string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Output(t, harness.Require(t, "promtool"), "tsdb", "create-blocks-from", "openmetrics", "--quiet",
		"--max-block-duration=1000h", history, dir)
	return Start(t, "", dir, append(flags, "--storage.tsdb.retention.time=50y")...)
}

// Victoria is Backfilled for VictoriaMetrics.
func Victoria(t *testing.T, history string, flags ...string) string {
	t.Helper()
	address := harness.FreeAddress(t)
	flags = append(flags, "-storageDataPath="+t.TempDir(), "-retentionPeriod=50y", "-httpListenAddr="+address,
		"-loggerLevel=ERROR")
	cmd := exec.Command(harness.Require(t, "victoria-metrics"), flags...)
	cmd.Env = []string{"GOMAXPROCS=1"} // workers that meet a new series at once each make one, which the limits count
	harness.Serve(t, cmd, address)
	url := whenReady(t, "http://"+address)
	text, err := os.ReadFile(history)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.Post(url+"/api/v1/import/prometheus", "text/plain", bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	// It answers before it has parsed all of the text.
	inserted := fmt.Sprintf("vm_rows_added_to_storage_total %d\n", bytes.Count(text, []byte("\n"))-1)
	harness.Eventually(t, "import", time.Minute,
		func() bool { return strings.Contains(harness.Get(t, url+"/metrics"), inserted) })
	harness.Get(t, url+"/internal/force_flush")
	return url
}

// A Quantity is a number of the report.
type Quantity struct {
	Value, Low, High float64
	Basis, From      string
}

// A Service is an entry of the report's processes.
type Service struct {
	Name, Verdict, Instance string
	Instances               int
	Risks, Notes            []string
	Findings                []Finding
	NextCommand             string `json:"next_command"`
	Rollout                 *struct{ From, To string }
	Spare                   *struct {
		Limit float64 `json:"container_limit_bytes"`
	} `json:"spare_memory"`
	Outliers       []struct{ Instance, Measure string }
	Summary        map[string]*Quantity
	CoresSaved     *Quantity `json:"cores_saved"`
	KubernetesEnv  string    `json:"kubernetes_env"`
	Recommendation *struct {
		GOGC    int
		Limit   int64 `json:"memory_limit_bytes"`
		Cycles  Quantity
		PeakRSS Quantity `json:"peak_rss_bytes"`
	}
}

// A Finding is a rule that fired.
type Finding struct {
	Rule, Message, Advice string
	Evidence              map[string]Quantity
}

// Finding is empty for a rule that did not fire.
func (s Service) Finding(rule string) Finding {
	if i := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Rule == rule }); i >= 0 {
		return s.Findings[i]
	}
	return Finding{}
}

// Found reports whether a rule fired.
func (s Service) Found(rule string) bool { return s.Finding(rule).Rule != "" }

// Value is 0 for a key of the summary that is unknown.
func (s Service) Value(key string) float64 { return cmp.Or(s.Summary[key], &Quantity{}).Value }

// A Report is fleet's JSON.
type Report struct {
	Processes []Service
	Unjudged  []struct{ Name string }
	Notes     []string
}

// Parse reads fleet's JSON.
func Parse(t *testing.T, output []byte) (r Report) {
	t.Helper()
	if err := json.Unmarshal(output, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// Service finds a service by name.
func (r Report) Service(t *testing.T, name string) Service {
	t.Helper()
	i := slices.IndexFunc(r.Processes, func(s Service) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("the report has no service %q", name)
	}
	return r.Processes[i]
}
