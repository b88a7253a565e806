package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/fleet"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// churn is the log of a small heap that is collected every 20 ms. Cycle 2,500
// has a long pause.
func churn(from, to int) []byte {
	var log []byte
	for n := from; n <= to; n++ {
		pause := "0.02"
		if n == 2500 {
			pause = "87"
		}
		log = fmt.Appendf(log, "gc %d @%.3fs 9%%: 0.01+4.1+%s ms clock, 0.04+1.2/4.0/0.3+0.08 ms cpu, 15->16->8 MB, 16 MB goal, 0 MB stacks, 0 MB globals, 4 P\n",
			n, 0.02*float64(n), pause)
	}
	return log
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// sources are a log, a profile and a trace, with the hostile name in the log's
// path, the busiest function and its line of the source.
func sources(t *testing.T) []string {
	dir := t.TempDir()
	p, err := profile.ParseData(fixture.Capture(t, "lab126.allocs.pb.gz"))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range p.Function {
		if f.Name == "main.handler" {
			f.Name = "main." + hostile
		}
	}
	var allocs bytes.Buffer
	if err := p.Write(&allocs); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "main.go"), bytes.ReplaceAll(fixture.Capture(t, "lab126.main.go.txt"), []byte(`"%s^%s"`), []byte("`"+hostile+"`")))
	return []string{
		"--memory=256MiB", "--src=" + dir, write(t, filepath.Join(dir, hostile+".log"), churn(1, 5000)),
		write(t, filepath.Join(dir, "allocs"), allocs.Bytes()), fixture.Path(t, "lab126.trace.gz"),
	}
}

// page runs a command, and gives the URL of its page.
func (s suite) page(t *testing.T, command string, args ...string) string {
	path := filepath.Join(t.TempDir(), "page.html")
	harness.Output(t, s.gctriage, append([]string{command, "-o", path}, args...)...)
	return "file://" + path
}

func (s suite) report(t *testing.T) {
	b := s.open(t, s.analysis)
	for _, place := range []string{"title", ".subject", ".flame text", ".sites .note", ".sites .source"} {
		b.expectInert(place)
	}

	eval[bool](b, `navigator.clipboard.writeText = async (text) => { window.copied = text; }, true`)
	b.click(".answer [data-copy]")
	b.await(".answer [data-copy]", "Copied")
	if got := eval[string](b, "window.copied"); got != b.text(".answer code") || !strings.HasPrefix(got, "GOGC=") {
		t.Errorf("copied %q", got)
	}

	zoomAndHover(b)
	s.explore(b)

	const own = ".flame .own"
	before := b.box(own).Width
	b.press(".flame > svg", kb.ArrowDown+kb.ArrowDown+kb.ArrowDown)
	b.expect(".picked", "net/url.(*URL).Query")
	b.do(chromedp.KeyEvent(kb.Enter))
	if width, whole := b.box(".flame .chosen rect").Width, b.box(".flame > svg").Width; width < 0.99*whole {
		t.Errorf("the zoomed box is %v wide, of %v", width, whole)
	}
	b.do(chromedp.KeyEvent(kb.Escape))
	if after := b.box(own).Width; after != before {
		t.Errorf("after Esc a box is %v wide, and was %v", after, before)
	}
}

func zoomAndHover(b tab) {
	const pauses = ".pauses-panel .plot"
	at := b.box(pauses)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X+at.Width/2+2, at.Y+at.Height/2))
	b.expect(".pauses-panel .value", "87 ms") // one cycle among 5,000
	b.expect(".heap-panel .value", "16 MiB|7 MiB|16 MiB")

	b.drag(pauses, 0.2, 0.4)
	if got := b.text(".window"); !regexp.MustCompile(`^--since (19\.\d|20(\.\d)?)s --until (39\.\d|40(\.\d)?)s$`).MatchString(got) {
		b.Errorf("zoomed to %q, want 20 s to 40 s", got)
	}
	if heap, cpu := b.text(".heap-panel .xaxis"), b.text(".cpu-panel .xaxis"); heap != cpu || !strings.Contains(heap, "30s") || strings.Contains(heap, "50s") {
		b.Errorf("after a zoom the time axes are %q and %q", heap, cpu)
	}
	b.expect(".pauses-panel .yaxis", "µs") // the long pause is out of view, so the short ones show
	b.click(`[data-zoom="reset"]`)
	b.expect(".window", "")

	b.click(`[id$="-long-pause"] a`)
	b.expect(".window", "--since 49.")
	if eval[bool](b, `document.querySelector('.series .heap').classList.contains('band')`) {
		b.Error("this close, the heap is still a band and no saw")
	}
	b.press(".panels", "0")
	b.expect(".window", "")
	b.press(".panels", "+")
	b.expect(".window", "--since 25s")
	b.press(".panels", kb.ArrowRight)
	b.expect(".spoken", "live heap 7 MiB")
}

// explore checks that what the sliders show is what the command predicts.
func (s suite) explore(b tab) {
	recommended, point := b.text(".answer code"), b.box(".explorer .chosen circle")
	b.expect(".controls code", recommended)
	b.click(`[data-cell="now"]`)
	b.press(`[name="gogc"]`, kb.ArrowRight+kb.ArrowRight)
	b.expect(".controls code", "GOGC=200")
	if moved := b.box(".explorer .chosen circle"); moved.X >= point.X {
		b.Errorf("the point went from x=%v to %v, want less memory", point.X, moved.X)
	}
	at := b.box(`[name="limit"]`)
	b.do(chromedp.MouseClickXY(at.X+0.3*at.Width, at.Y+at.Height/2))
	setting := b.text(".controls code")
	if !strings.HasPrefix(setting, "GOGC=200 GOMEMLIMIT=") {
		b.Fatalf("the limit's slider gave %q", setting)
	}
	var r struct {
		Processes []struct {
			Predictions []struct {
				Cycles quantity.Quantity `json:"cycles"`
				Peak   quantity.Quantity `json:"peak_rss_bytes"`
			} `json:"predictions"`
		} `json:"processes"`
	}
	b.must(json.Unmarshal(harness.Output(b, s.gctriage, append([]string{"analyze", "--format=json", "--what-if", setting}, s.sources...)...), &r))
	predicted := r.Processes[0].Predictions[0]
	b.expect(".controls tr:nth-child(1) .figure", units.Number(predicted.Cycles.Value)+"|")
	b.expect(".controls tr:nth-child(3) .figure", units.Bytes(predicted.Peak.Value).String()+"|")

	b.press(`[name="limit"]`, kb.Home)
	b.expect(".warnings", "is tight")
	b.click(`[data-cell="best"]`)
	b.expect(".controls code", recommended)
	b.expect(".warnings", "")
}

func (s suite) withoutScript(t *testing.T) {
	b := s.open(t, s.analysis, noScript)
	for _, selector := range []string{
		"h1", ".answer code", ".series .heap", ".series .background", ".series .spikes", ".series .curve",
		".series .stw", ".histogram rect", ".flame .own",
	} {
		if at := b.box(selector); at.Width < 20 || at.Height < 5 {
			t.Errorf("%s is %v by %v pixels", selector, at.Width, at.Height)
		}
	}
	if dead := eval[int](b, `[...document.querySelectorAll('button, input')].filter((e) => e.checkVisibility()).length`); dead > 0 {
		t.Errorf("%d controls show that need the script", dead)
	}
}

func (s suite) phone(t *testing.T) {
	b := s.open(t, s.analysis, narrow, dark)
	b.expectNoSideScroll()
	if got := eval[string](b, `getComputedStyle(document.body).backgroundColor`); got != "rgb(18, 22, 28)" {
		t.Errorf("the dark page is %s", got)
	}
	b.drag(".heap-panel .plot", 0.5, 0.9)
	b.expect(".window", "--since")
	b.expectNoSideScroll()
}

func (s suite) otherCommands(t *testing.T) {
	dir := t.TempDir()
	b := s.open(t, s.page(t, "compare", write(t, filepath.Join(dir, hostile), churn(1, 3000)), write(t, filepath.Join(dir, "after"), churn(1, 900))), narrow)
	b.expectInert(".subject")
	b.expectNoSideScroll()
	b.drag("#side2 .plot", 0.1, 0.2)
	b.expect("#side1 .window", "")
	b.expect("#side2 .window", "--since")
}

func (s suite) fleet(t *testing.T) {
	result := fleet.Result{Server: "prometheus"}
	for i, name := range []string{"api-10", hostile, "api-9"} {
		service := fleet.Service{Process: report.Process{Name: name, Verdict: report.Attention, Summary: &summary.Summary{Name: name}}, Instances: 1}
		if size := []units.Bytes{900 * units.MiB, 0, 2 * units.GiB}[i]; size > 0 {
			service.Summary = service.Summary.With(summary.PeakRSS, quantity.Exact(float64(size), "metrics"))
		}
		result.Services = append(result.Services, service)
	}
	var page bytes.Buffer
	if err := fleet.WritePage(&page, result); err != nil {
		t.Fatal(err)
	}
	b := s.open(t, "file://"+write(t, filepath.Join(t.TempDir(), "fleet.html"), page.Bytes()), narrow)
	const names, peak = "#services td:first-child", "#services th:nth-child(8)"
	b.expectInert(names)
	b.expectNoSideScroll()
	b.expect(peak, "Peak RSS")
	b.press(peak+" button", kb.Enter)
	b.expect(names, "api-9|api-10|"+hostile)
	b.press(peak+" button", kb.Enter)
	b.expect(names, "api-10|api-9|"+hostile) // unknown stays last
	b.click("#services th:first-child button")
	b.expect(names, "api-9|api-10")
	b.click(`#services a[href="#s1"]`)
	b.expect("details[open] summary b", "api-10")
}
