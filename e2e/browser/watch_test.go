package browser

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

func (s suite) watch(t *testing.T) {
	dir, address := t.TempDir(), harness.FreeAddress(t)
	path := write(t, filepath.Join(dir, hostile+".log"), nil)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(s.gctriage, "watch", "--details", "--memory=256MiB", "--listen", address, path)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	harness.Serve(t, cmd, address)
	url := "http://" + address + "/"
	b := s.open(t, url)
	grow := func(lines []byte) {
		f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		b.must(err)
		defer f.Close()
		_, err = f.Write(lines)
		b.must(err)
	}

	b.expect("#status .badge", "waiting")
	grow(churn(1, 2000))
	b.await(".figures dd", "|2,000|")
	b.expectInert(".subject")
	b.expect(".findings h2", "small-heap-churn")

	// An update keeps the zoom, the slider, the focus and what was opened.
	b.click("#events summary")
	b.drag(".heap-panel .plot", 0.25, 0.5)
	b.click(`[data-cell="now"]`)
	b.press(`[name="gogc"]`, kb.ArrowRight)
	zoom, ticks := b.text(".window"), b.text(".heap-panel .xaxis")
	b.must(os.Rename(path, path+".1"))
	grow(churn(2001, 3000))
	b.await(".figures dd", "|3,000|")
	b.expect(".findings h2", "long-pause")
	b.expect("#events[open] td", "The longest pause was 87 ms")
	b.expect(".window", zoom)
	b.expect(".heap-panel .xaxis", ticks)
	b.expect(".controls code", "GOGC=150")
	if focus := eval[string](b, `document.activeElement.name ?? ''`); focus != "gogc" || !strings.HasPrefix(zoom, "--since") {
		t.Errorf("the focus is on %q, and the zoom %q", focus, zoom)
	}

	b.await("#status .badge", "stale")
	grow(bytes.ReplaceAll(churn(1, 100), []byte("4.1"), []byte("3.9")))
	b.await(".subject", "(run 2)")
	b.expect("#processes summary", "2 processes")
	b.expectInert("#processes a")

	reply, err := http.Get(eval[string](b, `document.querySelector('a[download]').href`))
	b.must(err)
	defer reply.Body.Close()
	bundle, err := io.ReadAll(reply.Body)
	b.must(err)
	saved := harness.Output(t, s.gctriage, "analyze", "--details", "--memory=256MiB",
		write(t, filepath.Join(dir, "saved.zip"), bundle))

	b.must(cmd.Process.Signal(os.Interrupt))
	b.must(cmd.Wait())
	b.await("#status .badge", "finished")
	if stdout.String() != string(saved) || !regexp.MustCompile(`Collections +3,000 `).Match(saved) {
		t.Errorf("the final report:\n%s\nthat of the bundle:\n%s", &stdout, saved)
	}
	for _, want := range []string{url, "small-heap-churn (", "long-pause (", "The data is stale", "A new process"} {
		if !strings.Contains(stderr.String(), want) {
			t.Errorf("the terminal lacks %q:\n%s", want, &stderr)
		}
	}
}
