package server

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// Query returns the values of an instant query, which must have some. An empty time is now.
func Query(t *testing.T, prometheus, at, promQL string) (values []float64) {
	t.Helper()
	response, err := http.PostForm(prometheus+"/api/v1/query", url.Values{"query": {promQL}, "time": {at}})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.Number }
		}
	}
	// A NaN or an infinity is no json.Number, and fails here.
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || len(reply.Data.Result) == 0 {
		t.Fatalf("%s: no finite result: %v %s", promQL, err, reply.Error)
	}
	for _, row := range reply.Data.Result {
		value, _ := row.Value[1].Float64()
		values = append(values, value)
	}
	return values
}

// CheckDashboard runs those of its queries that the server has series for.
func CheckDashboard(t *testing.T, prometheus, at string, has func(expr string) bool) {
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "deploy/dashboard.json"))
	if err != nil {
		t.Fatal(err)
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(text, &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("no panels: %v", err)
	}
	variables := strings.NewReplacer("$cluster", ".*", "$job", ".*", "$instance", ".*", "$__rate_interval", "2m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if !has(target.Expr) {
				continue
			}
			if values := Query(t, prometheus, at, variables.Replace(target.Expr)); slices.Max(values) > 1e12 {
				t.Errorf("%s: got %v, where a switched-off setting should be left out", target.Expr, values)
			}
		}
	}
}
