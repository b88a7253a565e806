package fleet_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/command/fleet"
)

const (
	mib, now = 1 << 20, 1_700_000_000
	formula  = "=cmd|' /C calc'!A0;@x\x1b[31m<b>"
)

// A program's heap in MiB, and its allocation and leak in MiB a second.
type program struct {
	job              string
	live, rate, leak float64
}

var programs = []program{{"calm", 50, 1, 0}, {formula, 10, 100, 0}, {"busy", 10, 300, 0}, {"leaking", 20, 100, 0.02}}

func (p program) series(age float64) map[string]float64 {
	live := (p.live + p.leak*age) * mib
	return map[string]float64{
		"go_gc_duration_seconds_count": age * p.rate / p.live, "go_memstats_alloc_bytes_total": age * p.rate * mib,
		"go_memstats_next_gc_bytes": 2 * live, "go_memstats_heap_alloc_bytes": 1.5 * live,
		"go_memstats_heap_objects":  live / 128,
		"process_cpu_seconds_total": age * p.rate / 500, "process_resident_memory_bytes": 2*live + 10*mib,
		"go_gc_gogc_percent": 100,
	}
}

// listing matches the census, the instances, and the choice of the largest.
var listing = regexp.MustCompile(`^(count by .*go_gc_duration|\(go_gc_duration|.* or 0 \* |topk .*sum_over_time.* and )`)

// A server answers the queries that a survey cannot do without. What the PromQL
// means is tested against the real one, in e2e.
type server struct {
	warning string
	// refuse gives the error for a query, if any.
	refuse func(query string) string
}

func (s server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.FormValue("query")
	if s.refuse != nil && s.refuse(query) != "" {
		http.Error(w, fmt.Sprintf(`{"status":"error","error":%q}`, s.refuse(query)), http.StatusUnprocessableEntity)
		return
	}
	var rows []string
	add := func(p program, name string, value func(age float64) float64) {
		labels, _ := json.Marshal(map[string]string{"__name__": name, "job": p.job, "instance": "one"})
		var points []string
		for age := 0.0; age <= 3600; age += 120 {
			points = append(points, fmt.Sprintf(`[%.0f,"%g"]`, now-3600+age, value(age+100)))
		}
		rows = append(rows, fmt.Sprintf(`{"metric":%s,"values":[%s]}`, labels, strings.Join(points, ",")))
	}
	for _, p := range programs {
		switch {
		case strings.Contains(query, "nobody"):
		case strings.HasPrefix(query, "(timestamp"):
			add(p, "", func(age float64) float64 { return now - 3700 + age })
		case listing.MatchString(query):
			add(p, "", func(float64) float64 { return 1 })
		case strings.HasPrefix(query, "{"):
			for name := range p.series(0) {
				add(p, name, func(age float64) float64 { return p.series(age)[name] })
			}
		}
	}
	fmt.Fprintf(w, `{"status":"success","warnings":[%s],"data":{"result":[%s]}}`, s.warning, strings.Join(rows, ","))
}

func survey(t *testing.T, s server, options fleet.Options) (fleet.Result, error) {
	t.Helper()
	listening := httptest.NewServer(s)
	defer listening.Close()
	client, err := promapi.New(listening.URL, httpclient.Config{}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	if options.By == nil {
		options.By = []string{"job"}
	}
	options.Window, options.End, options.Memory = time.Hour, time.Unix(now, 0), 512*units.MiB
	return fleet.Survey(t.Context(), client, options)
}

func TestRankingAndTotals(t *testing.T) {
	r, err := survey(t, server{}, fleet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range r.Services {
		got = append(got, fmt.Sprint(s.Name, s.Risks, s.ToTune()))
	}
	if want := "leaking[heap-growth] false,busy[] true," + formula +
		"[] true,calm[] false"; strings.Join(got, ",") != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	busy, second := r.Services[1], r.Services[2]
	if r.Totals.CoresSaved.Value != busy.CoresSaved.Value+second.CoresSaved.Value ||
		r.Totals.MemoryAdded.Value != busy.MemoryAdded.Value+second.MemoryAdded.Value {
		t.Errorf("got totals %+v, want the sum of the two services to tune", r.Totals)
	}
	// The process uses 0.6 cores in all.
	if q := busy.CoresSaved; q.Low <= 0 || q.Low >= q.Value || q.High <= q.Value || q.High > 0.6 {
		t.Errorf("got %+v cores saved, want a range within what the process uses", q)
	}
	if want := fmt.Sprintf("- name: GOGC\n    value: \"%d\"\n",
		busy.Recommendation.Setting.GOGC); !strings.Contains(busy.KubernetesEnv, want) {
		t.Errorf("got snippet %q, want %q in it", busy.KubernetesEnv, want)
	}
}

func TestLabelsStayText(t *testing.T) {
	r, err := survey(t, server{}, fleet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text, markdown, table bytes.Buffer
	for _, err := range []error{r.Document(0).Text(&text, false), r.Document(0).Markdown(&markdown),
		fleet.WriteCSV(&table, r)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if strings.Contains(text.String()+markdown.String()+table.String(), "\x1b") ||
		strings.Contains(markdown.String(), "<b>") {
		t.Errorf("a label was not escaped:\n%s\n%s", &text, &markdown)
	}
	if got := strings.Count(text.String(), "name: GOMEMLIMIT"); got != 2 {
		t.Errorf("got %d env snippets, want 2:\n%s", got, &text)
	}
	rows, err := csv.NewReader(&table).ReadAll()
	if err != nil || len(rows) != 1+len(programs) {
		t.Fatalf("got %q, %v; want a header and a row for each service", rows, err)
	}
	for _, row := range rows {
		for cell := range strings.SplitSeq(strings.Join(row, ";"), ";") {
			if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(cell, "=+-@") == 0 {
				t.Errorf("the cell %q could run as a formula", cell)
			}
		}
	}
}

func TestLimitedServers(t *testing.T) {
	const tooMany = "query processing would load too many samples"
	when := func(message string, holds func(query string) bool) server {
		return server{refuse: func(query string) string { return map[bool]string{true: message}[holds(query)] }}
	}
	for want, s := range map[string]server{
		"store down": {warning: `"store down"`},
		"in parts": when(tooMany, func(q string) bool {
			return strings.HasPrefix(q, "{") &&
				strings.Contains(q, "busy|calm")
		}),
		"histories": when("unknown function", func(q string) bool { return strings.HasPrefix(q, "last_over_time") }),
	} {
		r, err := survey(t, s, fleet.Options{})
		if err != nil || r.Totals.ToTune != 2 || !strings.Contains(strings.Join(r.Notes, " "), want) {
			t.Errorf("got %v, %+v and notes %q; want the whole result and %q", err, r.Totals, r.Notes, want)
		}
	}
	always := when(tooMany, func(q string) bool { return strings.HasPrefix(q, "{") })
	if _, err := survey(t, always, fleet.Options{}); err == nil || !strings.Contains(err.Error(), "shorter --window") {
		t.Errorf("got %v, want advice on the sample limit", err)
	}
	huge := when(tooMany, func(q string) bool {
		return strings.HasPrefix(q, "topk") && (strings.Contains(q, "busy") || !strings.Contains(q, "job=~"))
	})
	if r, err := survey(t, huge, fleet.Options{}); err != nil || len(r.Unjudged) != 1 || r.Unjudged[0].Name != "busy" ||
		r.Totals.ToTune != 1 {
		t.Errorf("got %v with %+v, want only busy given up", err, r.Unjudged)
	}
	broken := when("found duplicate series", func(q string) bool { return strings.HasPrefix(q, "topk") })
	if _, err := survey(t, broken, fleet.Options{}); err == nil ||
		!strings.Contains(err.Error(), "found duplicate series") {
		t.Errorf("got %v, want the server's own words", err)
	}
}

func TestNothingFound(t *testing.T) {
	for want, options := range map[string]fleet.Options{
		`go_gc_duration_seconds_count{job="nobody"} found nothing`: {Match: promapi.Selector{{Label: "job", Op: "=",
			Value: "nobody"}}},
		`has the label "app"`: {By: []string{"app"}},
	} {
		if _, err := survey(t, server{}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
