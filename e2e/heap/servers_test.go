//go:build linux

package heap_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

func (s suite) testPrometheus(t *testing.T) {
	var series atomic.Int64
	series.Store(20_000)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i := range series.Load() {
			fmt.Fprintf(w, "requests_total{user=\"%d\"} 1\n", i)
		}
	}))
	defer target.Close()
	config := fmt.Sprintf("scrape_configs: [{job_name: api, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]",
		target.Listener.Addr())
	address := harness.FreeAddress(t)
	cmd := serve(t, address, config, "prometheus", "--config.file=config", "--storage.tsdb.path=data",
		"--web.listen-address="+address)
	await := func(query string) {
		harness.Eventually(t, query, patience, func() bool {
			return strings.Contains(harness.Get(t, "http://"+address+"/api/v1/query?query="+query), `"value"`)
		})
	}
	await("up==1")
	// It keeps the series, and now allocates little.
	series.Store(1)
	await("scrape_samples_scraped==1")
	s.checkServer(t, cmd, address, 256<<10) // a scrape takes about 70 KB
}

func (s suite) testCaddy(t *testing.T) {
	admin, site := harness.FreeAddress(t), harness.FreeAddress(t)
	config := fmt.Sprintf("{\nadmin %s\nauto_https off\n}\nhttp://%s {\nbind 127.0.0.1\nfile_server\n}\n", admin, site)
	cmd := serve(t, site, config, "caddy", "run", "--adapter=caddyfile", "--config=config")
	for range 200 {
		harness.Get(t, "http://"+site+"/config")
	}
	s.checkServer(t, cmd, admin, 48<<10)
}

// serve runs an installed server beside a file named config. It collects only when asked to.
func serve(t *testing.T, address, config, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(harness.Require(t, name), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "GOGC=off"}
	if err := os.WriteFile(filepath.Join(cmd.Dir, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	harness.Serve(t, cmd, address)
	return cmd
}

// checkServer compares a report with the HeapAlloc of the server's own heap profile.
// That is higher by up to meanwhile, for the request itself and any work that fell due.
func (s suite) checkServer(t *testing.T, cmd *exec.Cmd, address string, meanwhile float64) {
	heapAlloc := func(query string) (bytes float64) {
		_, rest, _ := strings.Cut(harness.Get(t, "http://"+address+"/debug/pprof/heap?debug=1"+query), "# HeapAlloc = ")
		if _, err := fmt.Sscan(rest, &bytes); err != nil {
			t.Fatalf("no HeapAlloc in the profile: %v", err)
		}
		return bytes
	}
	addsUp := func() planted.Report {
		// It is held still, or it would go on allocating for as long as the analysis takes.
		send(t, cmd, syscall.SIGSTOP)
		r := s.report(t, strconv.Itoa(cmd.Process.Pid))
		send(t, cmd, syscall.SIGCONT)
		got, want := r.Value("live_heap_bytes")+r.Value("garbage_bytes"), heapAlloc("")
		t.Logf("%.0f bytes against %.0f, %.2f typed", got, want, r.Value("typed_share"))
		if !(got <= want && got >= want-meanwhile) {
			t.Errorf("got %.0f bytes live and garbage, want a HeapAlloc of %.0f; notes: %q", got, want, r.Notes)
		}
		return r
	}
	addsUp()
	heapAlloc("&gc=1") // empties the pools, with the next
	want := heapAlloc("&gc=1")
	// The sum would hold even if live objects were called garbage.
	if got := addsUp().Value("live_heap_bytes"); planted.Error(got, want) > holderError {
		t.Errorf("got %.0f live bytes, want the %.0f that a collection left", got, want)
	}
}
