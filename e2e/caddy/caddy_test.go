// Package caddy_test diagnoses an unmodified Caddy under load, with one command.
package caddy_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/internal/capture/load"
)

// secret goes into Caddy's command line, which /debug/vars gives to anyone.
const secret = "hunter2"

// startCaddy serves a template, which makes garbage of the kind that a small
// API service does. It returns the admin address and the page's URL.
func startCaddy(t *testing.T) (admin, page string) {
	dir, site := t.TempDir(), harness.FreeAddress(t)
	admin = harness.FreeAddress(t)
	config := filepath.Join(dir, secret+".caddyfile")
	for path, content := range map[string]string{
		config:                           fmt.Sprintf("{\nadmin %s\nauto_https off\n}\nhttp://%s {\nbind 127.0.0.1\nroot * %s\ntemplates\nfile_server\n}\n", admin, site, dir),
		filepath.Join(dir, "index.html"): `<ul>{{range until 20}}<li>{{.}} {{upper "item"}}</li>{{end}}</ul>`,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(harness.Require(t, "caddy"), "run", "--adapter", "caddyfile", "--config", config)
	cmd.Env = []string{"HOME=" + dir}
	harness.Serve(t, cmd, site)
	return admin, "http://" + site + "/"
}

func TestCaddy(t *testing.T) {
	gctriage := harness.Gctriage(t)
	admin, page := startCaddy(t)
	driver, err := load.New(load.Spec{URL: page, Concurrency: 4})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	loaded := make(chan load.Result, 1)
	go func() { loaded <- driver.Send(ctx, 500_000) }()

	bundle := filepath.Join(t.TempDir(), "caddy.zip")
	flags := []string{"analyze", "--memory", "512MiB", "--format", "json"}
	live := harness.Output(t, gctriage, append(flags, "--duration", "9s", "--save", bundle, "http://"+admin)...)
	stop()
	if result := <-loaded; result.Requests < 100 || result.Errors > 0 {
		t.Fatalf("the load failed: %+v", result)
	}

	var report struct {
		Processes []struct {
			Verdict  string
			Findings []struct{ Rule string }
			Summary  map[string]*struct{ Value float64 }
			Sites    []struct {
				Function string
				Line     int
			}
			MMU            []struct{ STW float64 }
			Recommendation *struct {
				GOGC  int
				Limit int64 `json:"memory_limit_bytes"`
			}
		}
	}
	if err := json.Unmarshal(live, &report); err != nil || len(report.Processes) != 1 {
		t.Fatalf("got %v in %s, want one process", err, live)
	}
	p := report.Processes[0]
	if !slices.Contains(p.Findings, struct{ Rule string }{"small-heap-churn"}) || p.Verdict != "attention" && p.Verdict != "critical" {
		t.Errorf("got verdict %s with %v, want small-heap-churn", p.Verdict, p.Findings)
	}
	if len(p.Sites) == 0 || !strings.Contains(p.Sites[0].Function, "caddyhttp/templates") || p.Sites[0].Line == 0 {
		t.Errorf("got sites %v, want Caddy's templates first", p.Sites)
	}
	if r := p.Recommendation; r == nil || r.GOGC <= 100 || r.Limit <= 0 || r.Limit >= 512<<20 {
		t.Errorf("got recommendation %+v, want a higher GOGC under a limit", r)
	}
	if p.Summary["profile_mark_share"] == nil || len(p.MMU) == 0 {
		t.Error("the CPU profile or the trace is missing")
	}
	if forced := p.Summary["forced_cycles"]; forced == nil || forced.Value != 0 {
		t.Errorf("got forced cycles %v, want 0", forced)
	}

	if again := harness.Output(t, gctriage, append(flags, bundle)...); !bytes.Equal(again, live) {
		t.Errorf("the bundle gives another report:\n%s\nthan the capture:\n%s", again, live)
	}
	checkNoSecret(t, bundle)
}

func checkNoSecret(t *testing.T, bundle string) {
	archive, err := zip.OpenReader(bundle)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		r, err := file.Open()
		if err != nil {
			t.Fatal(err)
		}
		if content, err := io.ReadAll(r); err != nil || bytes.Contains(content, []byte(secret)) {
			t.Errorf("%s holds the command line, or cannot be read: %v", file.Name, err)
		}
	}
}
