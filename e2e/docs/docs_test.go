// Package docs_test runs every sh block of the README and the docs, in a
// directory that holds the files which they mention.
package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	address    = regexp.MustCompile(`https?://[^/\s'"]+`)
	// .ci/run and the release tests run these as they stand.
	runElsewhere = regexp.MustCompile(`^(go test \./\.\.\.|go install \./cmd/gctriage)`)
)

// A sandbox is a reader's project, with services standing in on free ports.
type sandbox struct {
	root, dir string
	env       []string
	// standIns maps the docs' addresses to those of this test's own servers.
	standIns map[string]string
}

func TestCommandsInTheDocs(t *testing.T) {
	s := newSandbox(t)
	pages, _ := filepath.Glob(filepath.Join(s.root, "docs", "*.md"))
	ran := 0
	for _, page := range append(pages, filepath.Join(s.root, "README.md")) {
		for _, block := range shellBlock.FindAllStringSubmatch(read(t, page), -1) {
			for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
				command, _, _ := strings.Cut(strings.TrimSpace(line), " #")
				if command != "" && !runElsewhere.MatchString(command) {
					s.run(t, filepath.Base(page), command)
					ran++
				}
			}
		}
	}
	if ran < 25 {
		t.Errorf("found only %d commands", ran)
	}
}

func (s *sandbox) run(t *testing.T, page, command string) {
	t.Helper()
	for _, url := range address.FindAllString(command, -1) {
		if s.standIns[url] == "" {
			t.Errorf("%s: nothing stands in for %s; put the command in a text block", page, url)
			return
		}
	}
	line := address.ReplaceAllStringFunc(command, func(url string) string { return s.standIns[url] })
	// Only the waiting is cut short.
	if line != command && !strings.Contains(line, "--duration") {
		line = strings.Replace(line, "gctriage analyze", "gctriage analyze --duration 2s", 1)
	}
	if !strings.Contains(line, "--time") {
		line = strings.Replace(line, "gctriage tune", "gctriage tune --time 10s", 1)
	}
	cmd := exec.Command("bash", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Env = s.dir, s.env
	if strings.Contains(line, "./cmd/gctriage") {
		cmd.Dir = s.root
	}
	out, err := cmd.CombinedOutput()
	// go vet exits with 1 when it has findings.
	if err != nil && (!strings.HasPrefix(line, "go vet") || !strings.Contains(string(out), "search.go:")) {
		t.Errorf("%s: %s: %v\n%s", page, command, err, out)
	}
}

func newSandbox(t *testing.T) *sandbox {
	t.Helper()
	gctriage := harness.Gctriage(t)
	service, tuned, prometheus := harness.FreeAddress(t), harness.FreeAddress(t), harness.FreeAddress(t)
	s := &sandbox{
		root: harness.Root(t), dir: t.TempDir(),
		env: append(os.Environ(), "PATH="+filepath.Dir(gctriage)+":"+os.Getenv("PATH"), "ADDRESS="+tuned),
		standIns: map[string]string{
			"http://127.0.0.1:6060": "http://" + service, "http://127.0.0.1:8080": "http://" + tuned, "http://127.0.0.1:9090": "http://" + prometheus,
		},
	}
	put := func(path, content string) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.dir, path)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	put("prometheus.yml", fmt.Sprintf("scrape_configs: [{job_name: api, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", prometheus))
	harness.Serve(t, exec.Command(harness.Require(t, "prometheus"), "--config.file="+filepath.Join(s.dir, "prometheus.yml"),
		"--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+prometheus), prometheus)

	if err := os.CopyFS(s.dir, os.DirFS("testdata/project")); err != nil {
		t.Fatal(err)
	}
	s.run(t, "set-up", "go build -o server .")
	server := exec.Command(filepath.Join(s.dir, "server"))
	server.Env = append(os.Environ(), "ADDRESS="+service)
	harness.Serve(t, server, service)
	for _, name := range []string{"heap-morning.pb.gz", "heap-noon.pb.gz", "allocs.pb.gz"} {
		time.Sleep(500 * time.Millisecond) // for some garbage to be sampled
		put(name, harness.Get(t, "http://"+service+"/debug/pprof/heap?gc=1"))
	}

	log := read(t, filepath.Join(s.root, "internal/model/testdata/gofmt.log"))
	for _, name := range []string{"app.log", "before.log", "after.log", "main-1.log", "main-2.log", "branch-1.log", "branch-2.log"} {
		put(name, log)
	}
	// No machine is so slow that it would find a regression.
	put("old.txt", "pkg: example.com/project/importer\nBenchmarkSearch 1 9000000000 ns/op 900000000 B/op 9000000 allocs/op\n")
	put("day.log", regexp.MustCompile(`@(\d)\.(\d+)s`).ReplaceAllString(log, "@${1}${2}.000s"))
	put(filepath.Join(filepath.Dir(gctriage), "kubectl"), "#!/bin/sh\ncat app.log\n")
	_, budget, _ := strings.Cut(read(t, filepath.Join(s.root, "docs/formats.md")), "## Budget files\n")
	_, budget, _ = strings.Cut(budget, "```json\n")
	budget, _, _ = strings.Cut(budget, "```")
	put("gc-budget.json", budget)
	harness.Eventually(t, "samples in Prometheus", time.Minute, func() bool {
		return strings.Contains(harness.Get(t, "http://"+prometheus+"/api/v1/query?query=count_over_time(go_info[1h])>5"), `"value"`)
	})
	return s
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
