package html_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	stdhtml "html"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/analyze"
	"github.com/gctriage/gctriage/internal/command/compare"
	"github.com/gctriage/gctriage/internal/command/demo"
	"github.com/gctriage/gctriage/internal/command/fleet"
	"github.com/gctriage/gctriage/internal/command/tune"
	"github.com/gctriage/gctriage/internal/command/watch"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/summary"
)

const hostile = "\"'></script></title><img src=x onerror=alert(1)>\u202e\x1b[2J{{.}}"

// How many processes the page of analyze shows whole, and how many it lists.
const wholeProcesses, listedProcesses = 4, 500

var churn = fixture.Service{Live: fixture.Steady(8), Rate: 400, Price: 5 * time.Millisecond, Cycles: 300, Noise: 0.2}

func reportOn(t testing.TB, recordings ...*recording.Recording) report.Report {
	t.Helper()
	r, err := report.Analyze(recordings, report.Options{Options: summary.Options{Memory: 256 * units.MiB}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// sick is a churning process with one long pause, whose every name is the one given.
func sick(t *testing.T, name string) report.Report {
	rec := churn.Recording()
	rec.Name, rec.Notes = name, []string{name}
	rec.Log.Cycles[100].MarkTermination = 60 * time.Millisecond
	rec.Heaps = []recording.HeapProfile{{Rate: 512 * units.KiB, HasAllocated: true, Samples: []recording.HeapSample{{
		Stack:     []*recording.Frame{{Function: "strings." + name, File: name}, {Function: "main." + name, File: name, Line: 7}},
		Allocated: recording.Amount{Bytes: 2 * units.GiB, Objects: 1000},
	}}}}
	r := reportOn(t, rec)
	r.Processes[0].Sites[0].Source, r.Processes[0].Sites[0].Explanation = name, name
	return r
}

// pages writes every kind of page, with a name wherever users' text can stand.
func pages(t *testing.T, name string) map[string]string {
	r := sick(t, name)
	p := &r.Processes[0]
	side := compare.Side{Name: name, Runs: r.Processes}
	comparison, err := compare.Compare(side, side)
	if err != nil {
		t.Fatal(err)
	}
	one := quantity.Exact(1, name)
	measured := map[tune.Metric]quantity.Quantity{tune.CPU: one, tune.PeakRSS: quantity.Exact(5e7, name)}
	winner := tune.Candidate{Setting: p.Recommendation.Setting, Status: tune.StatusWinner, Reason: name, Measured: measured}
	watched := watch.Watched{ID: 2, Process: p}
	all := map[string]string{}
	for kind, write := range map[string]func(io.Writer) error{
		"analyze": func(w io.Writer) error { return analyze.WritePage(w, r) },
		"several": func(w io.Writer) error {
			return analyze.WritePage(w, report.Report{Processes: []report.Process{*p, *p}})
		},
		"compare": func(w io.Writer) error { return compare.WritePage(w, comparison) },
		"demo": func(w io.Writer) error {
			return demo.WritePage(w, &demo.Result{
				Demo: demo.Demo{Title: name, Story: name}, Diagnosis: p, Stages: []*demo.Stage{{Name: name, Process: *p}}, Comparison: comparison,
				Figures: []demo.Figure{{Label: name, Values: []*quantity.Quantity{&one}}}, Outcome: []string{name},
			})
		},
		"tune": func(w io.Writer) error {
			return tune.WritePage(w, &tune.Result{
				Name: name, Metric: tune.CPU, Memory: units.GiB, Outcome: tune.Confirmed, Headline: name, Recommendation: p.Recommendation,
				Baseline: tune.Candidate{Measured: measured}, Candidates: []tune.Candidate{winner}, Notes: []string{name},
				Confirmation: &tune.Confirmation{Changes: []tune.Change{{Metric: tune.CPU, Ratio: &one}}},
				Runs:         []tune.Run{{Values: map[tune.Metric]float64{tune.CPU: 1, tune.PeakRSS: 5e7}}},
			})
		},
		"failed tune": func(w io.Writer) error {
			return tune.WritePage(w, &tune.Result{Name: name, Outcome: tune.Failed, Runs: []tune.Run{{Failure: name}}})
		},
		"fleet": func(w io.Writer) error {
			service := fleet.Service{
				Process: *p, Instance: name, Risks: []string{"oom-risk"}, CoresSaved: &one, MemoryAdded: &one,
				Outliers: []fleet.Outlier{{Instance: name}}, KubernetesEnv: "# " + name + "\nenv:\n",
			}
			services := []fleet.Service{service, {Process: *p, MemoryAdded: &one}}
			return fleet.WritePage(w, fleet.Result{Server: name, Services: services, Notes: []string{name}})
		},
		"watch": watch.Snapshot{
			Source: name, State: watch.Stale, Status: name, Processes: []watch.Watched{watched}, Shown: &watched, Pinned: true,
			Events: []watch.Event{{Process: name, Rule: "long-pause", Text: name}},
		}.Write,
		"waiting": watch.Snapshot{Source: name, State: watch.Waiting}.Write,
	} {
		var out bytes.Buffer
		if err := write(&out); err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		all[kind] = out.String()
	}
	return all
}

var (
	tagName = regexp.MustCompile(`<(/?[a-zA-Z!][a-zA-Z0-9]*)`)
	ownCode = regexp.MustCompile(`(?s)<(?:script|style)>(.*?)</(?:script|style)>`)
	idValue = regexp.MustCompile(` id="([^"]*)"`)
	address = regexp.MustCompile(` (?:href|src|action)="([^"]*)"`)
)

func TestNamesAddNoMarkup(t *testing.T) {
	plain := pages(t, "plain")
	for kind, page := range pages(t, hostile) {
		if got, want := tagName.FindAllString(page, -1), tagName.FindAllString(plain[kind], -1); strings.Join(got, "") != strings.Join(want, "") {
			t.Errorf("%s: %d tags with a hostile name, %d with a plain one", kind, len(got), len(want))
		}
		if strings.ContainsAny(page, "\u202e\x1b") || !strings.Contains(stdhtml.UnescapeString(page), `<img src=x onerror=alert(1)>\u202e\x1b[2J{{.}}`) {
			t.Errorf("%s: the name is not shown as text, with its control characters spelled out", kind)
		}
	}
}

func TestPagesStandAlone(t *testing.T) {
	for kind, page := range pages(t, "plain") {
		for _, code := range ownCode.FindAllStringSubmatch(page, -1) {
			if sum := sha256.Sum256([]byte(code[1])); !strings.Contains(stdhtml.UnescapeString(page), base64.StdEncoding.EncodeToString(sum[:])) {
				t.Errorf("%s: the policy does not allow the page's own %.30q", kind, code[0])
			}
		}
		markup := ownCode.ReplaceAllString(page, "")
		if bad := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|%!|<no value>| style=|="-[\d.]+%"`).FindString(markup); bad != "" {
			t.Errorf("%s has %q", kind, bad)
		}
		ids := map[string]bool{}
		for _, id := range idValue.FindAllStringSubmatch(markup, -1) {
			if ids[id[1]] {
				t.Errorf("%s: two elements have the id %q", kind, id[1])
			}
			ids[id[1]] = true
		}
		for _, link := range address.FindAllStringSubmatch(markup, -1) {
			id, within := strings.CutPrefix(link[1], "#")
			if own := link[1] == "data:," || kind == "watch" && !strings.Contains(link[1], "//"); within && !ids[id] || !within && !own {
				t.Errorf("%s: a link to %q leads nowhere, or outside", kind, link[1])
			}
		}
	}
}

func TestAnalysisReadsWithoutScript(t *testing.T) {
	r := sick(t, "api.log")
	p, page := &r.Processes[0], stdhtml.UnescapeString(ownCode.ReplaceAllString(pages(t, "api.log")["analyze"], ""))
	rest := page
	for _, want := range []string{
		p.Headline, "<code>" + p.Recommendation.Setting.String() + "</code>", "long-pause", `href="#p1-time-pauses" data-from=`,
		"budget 256 MiB", `<path class="saw heap band" d="M`, `class="stack background" d="M`, `class="mark"`, `class="spikes pauses" d="M`, `class="stack rate" d="M`,
		`class="curve" d="M`, ">recommended<", "GOGC=400", "50 to 100 ms", "needs an execution trace", "all: 2 GiB", "api.log:7", "Unknown, and how to get it",
	} {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("no %q in its place; on the page at all: %v", want, strings.Contains(page, want))
		}
		rest = after
	}
}

// analysisPage is the markup of one recording's page, with its text unescaped.
func analysisPage(t *testing.T, rec *recording.Recording, opts report.Options) (*report.Process, string) {
	t.Helper()
	r, err := report.Analyze([]*recording.Recording{rec}, opts)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := analyze.WritePage(&out, r); err != nil {
		t.Fatal(err)
	}
	return &r.Processes[0], stdhtml.UnescapeString(ownCode.ReplaceAllString(out.String(), ""))
}

var leak = fixture.Service{Live: func(s float64) float64 { return 50 + 2*s }, From: 1, Rate: 400, Cycles: 120}

func TestPageOpensWithTheTextVerdict(t *testing.T) {
	for name, service := range map[string]fixture.Service{"churn": churn, "leak": leak, "healthy": {}} {
		rec := service.Recording()
		p, page := analysisPage(t, rec, report.Options{})
		top, _, _ := strings.Cut(page, `class="figures"`)
		verdict := layout.Verdict(p)
		wanted := []string{verdict[0].(document.Title).Sentence}
		for _, block := range verdict[1:] {
			if field := block.(document.Field); field.Label != "Notes" {
				wanted = append(append(wanted, field.Label, field.Code), field.Lines...)
			}
		}
		for _, want := range wanted {
			if !strings.Contains(top, want) {
				t.Errorf("%s: the top of the page lacks %q", name, want)
			}
		}
		for _, f := range p.Findings {
			if !strings.Contains(page, f.Message) || !strings.Contains(page, f.Advice) {
				t.Errorf("%s: the page lacks the text of %s", name, f.Rule)
			}
		}
		if folded := strings.Count(page, `class="folded"`); (folded == 1) == (p.Verdict == report.Healthy) {
			t.Errorf("%s is %s, with %d findings folded", name, p.Verdict, folded)
		}
	}
}

func TestEveryNoteIsGivenOnce(t *testing.T) {
	rec := churn.Recording()
	for i := range 40 {
		rec.Notes = append(rec.Notes, fmt.Sprintf("This is doubt number %d.", i))
	}
	p, page := analysisPage(t, rec, report.Options{})
	if len(p.Notes.Remarks()) < 40 || len(p.Notes.Caveats()) == 0 {
		t.Fatalf("too few notes to test: %v", p.Notes)
	}
	for _, note := range p.Notes {
		if n := strings.Count(page, note.Text); n != 1 {
			t.Errorf("%q is on the page %d times", note.Text, n)
		}
	}
}

func TestExplorerInvitesOnlyWhatTheVerdictAdvises(t *testing.T) {
	asked := report.Options{WhatIfs: []report.WhatIf{{GOGC: new(300)}}}
	for name, test := range map[string]struct {
		service        fixture.Service
		opts           report.Options
		offered, shown bool
	}{
		"a recommendation":    {churn, report.Options{}, true, true},
		"healthy":             {fixture.Service{}, report.Options{}, true, false},
		"a leak":              {leak, report.Options{}, false, false},
		"a leak, with a wish": {leak, asked, true, true},
	} {
		_, page := analysisPage(t, test.service.Recording(), test.opts)
		offered := strings.Contains(page, `class="explorer"`)
		shown := offered && !strings.Contains(page, `class="unadvised"`)
		if offered != test.offered || shown != test.shown || !strings.Contains(page, `class="predictions"`) {
			t.Errorf("%s: explorer offered %v and shown %v; want %v and %v, with the table",
				name, offered, shown, test.offered, test.shown)
		}
	}
}

func TestFarLimitIsOnlyInTheTables(t *testing.T) {
	for limit, far := range map[units.Bytes]bool{21700 * units.MiB: true, 100 * units.MiB: false} {
		_, page := analysisPage(t, churn.Recording(), report.Options{Options: summary.Options{MemoryLimit: &limit}})
		top, tables, _ := strings.Cut(page, `class="predictions"`)
		if strings.Contains(top, limit.String()) == far || !strings.Contains(tables, limit.String()) {
			t.Errorf("a limit of %v: among the key figures and charts %v, want %v, and in the tables", limit, far, !far)
		}
		// A setting without a limit must turn off one that is in force.
		if strings.Contains(top, "GOMEMLIMIT=off") == far {
			t.Errorf("a limit of %v: the explorer turns it off %v, want %v", limit, far, !far)
		}
	}
}

// noisy is some processes in whose cycles every figure varies, so that they compress badly.
func noisy(processes, cycles int) (recordings []*recording.Recording) {
	for i := range processes {
		service := fixture.Service{Live: fixture.Steady(700), Rate: 900, Assists: 0.3, Noise: 0.3, Cycles: cycles, Seed: uint64(i)}
		rec := service.Recording()
		for j := range rec.Log.Cycles {
			c := &rec.Log.Cycles[j]
			jitter := time.Duration(j*7919%1000) * 977
			c.MarkTermination, c.PauseCPU, c.IdleCPU = c.MarkTermination+jitter, 4*jitter, 9*jitter
		}
		rec.Log.Cycles[len(rec.Log.Cycles)/3].SweepTermination = 123 * time.Millisecond
		recordings = append(recordings, rec)
	}
	return recordings
}

func TestMillionCyclesStayUnderTwoMegabytes(t *testing.T) {
	if testing.Short() {
		t.Skip("a million cycles are slow under the race detector")
	}
	// Past the finest level's columns, more cycles add nothing to a page.
	for processes, cycles := range map[int]int{1: 1_000_000, wholeProcesses: 2 * chart.FullDetail} {
		var out bytes.Buffer
		if err := analyze.WritePage(&out, reportOn(t, noisy(processes, cycles)...)); err != nil {
			t.Fatal(err)
		}
		t.Logf("%d processes: %d bytes", processes, out.Len())
		if kept := strings.Count(out.String(), "123e-3,"); out.Len() >= 2_000_000 || kept < 2*processes {
			t.Errorf("%d processes: %d bytes, with the long pause in %d levels", processes, out.Len(), kept)
		}
	}
}

func TestCrashLoopShowsTheWorst(t *testing.T) {
	var recordings []*recording.Recording
	for i := range 2 * listedProcesses {
		rec := fixture.Service{Cycles: 5}.Recording()
		rec.Name, recordings = fmt.Sprintf("run %d.", i), append(recordings, rec)
	}
	recordings[900].Log.Cycles[2].MarkTermination = time.Second
	var out bytes.Buffer
	if err := analyze.WritePage(&out, reportOn(t, recordings...)); err != nil {
		t.Fatal(err)
	}
	page := out.String()
	if whole := strings.Count(page, "<article"); whole != wholeProcesses || !strings.Contains(page, `<a href="#p901">run 900.</a>`) || strings.Contains(page, "run 999.") {
		t.Errorf("%d processes shown whole; want %d, the critical one among them, and a bounded list", whole, wholeProcesses)
	}
}

func BenchmarkMillionCycles(b *testing.B) {
	r := reportOn(b, noisy(1, 1_000_000)...)
	for b.Loop() {
		if err := analyze.WritePage(io.Discard, r); err != nil {
			b.Fatal(err)
		}
	}
}
