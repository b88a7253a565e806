// Package server runs Prometheus for the tests of fleet, and reads fleet's JSON.
package server

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	harness.Eventually(t, "ready Prometheus", time.Minute, func() bool {
		response, err := http.Get("http://" + address + "/-/ready")
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return "http://" + address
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
	Findings                []struct{ Rule string }
	Outliers                []struct{ Instance, Measure string }
	Summary                 map[string]*Quantity
	CoresSaved              *Quantity `json:"cores_saved"`
	KubernetesEnv           string    `json:"kubernetes_env"`
	Recommendation          *struct {
		GOGC    int
		Limit   int64 `json:"memory_limit_bytes"`
		Cycles  Quantity
		PeakRSS Quantity `json:"peak_rss_bytes"`
	}
}

// Found reports whether a rule fired.
func (s Service) Found(rule string) bool {
	return slices.ContainsFunc(s.Findings, func(f struct{ Rule string }) bool { return f.Rule == rule })
}

// A Report is fleet's JSON.
type Report struct {
	Processes []Service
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
