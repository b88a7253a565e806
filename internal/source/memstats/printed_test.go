package memstats_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

func example() runtime.MemStats {
	m := runtime.MemStats{
		Alloc: 52_001_112, TotalAlloc: 9_000_000_008, Sys: 140_000_264, Mallocs: 7_000_000, Frees: 6_900_000,
		HeapAlloc: 52_001_112, HeapSys: 120 << 20, HeapIdle: 60 << 20, HeapInuse: 60 << 20, HeapReleased: 10 << 20,
		HeapObjects: 100_000, StackInuse: 1 << 20, StackSys: 1 << 20, NextGC: 80_000_000, LastGC: 1_700_000_003_000_000_001,
		PauseTotalNs: 600_000, NumGC: 3, NumForcedGC: 1, GCCPUFraction: 2.5e-05, EnableGC: true,
	}
	for i := range uint64(3) {
		m.PauseNs[i], m.PauseEnd[i] = (i+1)*100_000, 1_700_000_001_000_000_001+i*1e9
	}
	m.BySize[1].Mallocs, m.BySize[1].Frees = 5, 4
	return m
}

// eachField prints the fields one by one.
func eachField(m runtime.MemStats, print func(name string, value reflect.Value) string) (text string) {
	for field, value := range reflect.ValueOf(m).Fields() {
		text += print(field.Name, value)
	}
	return text
}

func listed(m runtime.MemStats, format string) string {
	return eachField(m, func(name string, value reflect.Value) string { return fmt.Sprintf(format, name, value) })
}

func spewed(name string, value reflect.Value) string {
	if value.Kind() != reflect.Array || name == "BySize" {
		return fmt.Sprintf(" %s: (%s) %v,\n", name, value.Type(), value)
	}
	text := " " + name + ": ([256]uint64) (len=256 cap=256) {\n"
	for _, entry := range value.Seq2() {
		text += fmt.Sprintf("  (uint64) %v,\n", entry)
	}
	return text + " },\n"
}

func asJSON[T any](value T, indent string) string {
	data, _ := json.Marshal(value)
	if indent != "" {
		data, _ = json.MarshalIndent(value, "", indent)
	}
	return string(data)
}

func prefixed(prefix string) func(string) string {
	return func(text string) (out string) {
		for line := range strings.Lines(text) {
			out += prefix + line
		}
		return out
	}
}

var wrappers = map[string]func(string) string{
	"fence":    func(text string) string { return "Here it is:\n\n```text\n" + text + "\n```\nAny ideas?\n" },
	"prompt":   func(text string) string { return "$ curl -s localhost:6060/x | grep go_\n" + text + "\n$ " },
	"CR":       func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"CRLF":     func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	"spaces":   func(text string) string { return strings.ReplaceAll(text, "\t", "    ") },
	"indented": prefixed("    "),
	"quoted":   prefixed("> "),
	"log":      prefixed("2024/03/01 10:00:00 main.go:40: "),
	"syslog":   prefixed("Mar  1 10:00:00 node1 api[412]: "),
	"compose":  prefixed("api-1  | "),
	"CRI":      prefixed("2024-03-01T10:00:00.5Z stdout F "),
	"Docker": func(text string) (out string) {
		for line := range strings.Lines(text + "\n") {
			out += `{"log":` + asJSON(line, "") + `,"stream":"stdout","time":"2024-03-01T10:00:00Z"}` + "\n"
		}
		return out
	},
	"far into a log": func(text string) string { return strings.Repeat("request served\n", 3000) + text },
}

func TestEveryFormGivesEveryField(t *testing.T) {
	m := example()
	var sorted map[string]json.RawMessage
	if err := json.Unmarshal([]byte(asJSON(m, "")), &sorted); err != nil {
		t.Fatal(err)
	}
	var logged, loggedText bytes.Buffer
	slog.New(slog.NewJSONHandler(&logged, nil)).Info("memory", "stats", m)
	slog.New(slog.NewTextHandler(&loggedText, nil)).Info("memory", "stats", m)
	snake := regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(listed(m, "%s=%v "), "${1}_$2")
	want := mustRead(t, []byte(asJSON(m, ""))).Scrapes[0]
	if *want.HeapAlloc != 52_001_112 || *want.Mallocs != 7_000_000 || *want.ForcedCycles != 1 || *want.GCCPUFraction != 2.5e-05 ||
		*want.PauseTotal != 600*time.Microsecond || want.RecentPauses[2].End != want.LastGC || want.LastGC.Nanosecond() != 1 {
		t.Fatalf("got %+v", want)
	}
	for form, text := range map[string]string{
		"%+v":           fmt.Sprintf("stats: %+v\n", &m),
		"%#v":           fmt.Sprintf("%#v\n", m),
		"%v":            fmt.Sprintln(m),
		"spew":          "(runtime.MemStats) {\n" + eachField(m, spewed) + "}\n",
		"JSON":          asJSON(m, "") + "\n",
		"indented JSON": asJSON(m, "  ") + "\n",
		"sorted JSON":   asJSON(sorted, "\t") + "\n",
		"JavaScript":    strings.ReplaceAll(asJSON(sorted, "  "), `"`, "") + "\n",
		"within JSON":   `{"ok":true,"data":[{"go":` + asJSON(m, "") + "}]}\n",
		"slog's JSON":   logged.String(),
		"slog's text":   loggedText.String(),
		"colons":        listed(m, "%s: %v\n"),
		"equals":        listed(m, "m.%s = %v\n"),
		"columns":       listed(m, "%-14s %v\n"),
		"one line":      listed(m, "%s=%v, ") + "\n",
		"snake_case":    strings.ToLower(snake) + "\n",
		"upper case":    strings.ToUpper(listed(m, "%s: %v\n")),
	} {
		if form == "columns" { // a list needs a colon
			text = regexp.MustCompile(`(?m)^(Pause\w+|BySize) +\[`).ReplaceAllString(text, "$1: [")
		}
		for wrapper, wrap := range wrappers {
			got := mustRead(t, []byte(wrap(text))).Scrapes
			if got[0].Taken = want.Taken; len(got) != 1 || !reflect.DeepEqual(got[0], want) {
				t.Errorf("%s, %s: got %d scrapes, the first %s", form, wrapper, len(got), asJSON(got[0], ""))
			}
		}
	}
}

func TestSizes(t *testing.T) {
	const mib = units.MiB
	for text, want := range map[string][2]units.Bytes{
		"Alloc = 12 MiB\tTotalAlloc = 40 MiB\tSys = 70 MiB\tNumGC = 9": {12 * mib, mib},
		`msg="Alloc = 12 MiB\tSys = 70 MiB"`:                           {12 * mib, mib},
		"HeapAlloc: 1,234,567, NumGC: 4":                               {1234567, 0},
		"HeapAlloc: 1.234.567":                                         {1234567, 0},
		"HeapAlloc: 1 234 567 bytes":                                   {1234567, 0},
		"HeapAlloc=1.234567e+06":                                       {1234567, 0},
		"Total Alloc: 9 GiB\nHeap Sys: 1 GiB\nHeap Alloc: 2.5 MiB":     {5 * mib / 2, mib / 10},
		"HeapAlloc: 2,5 MiB":                                           {5 * mib / 2, mib / 10},
		"HeapAlloc = 100MB":                                            {100 * mib, 101*mib - 100e6},
		"HeapAlloc (MiB): 12":                                          {12 * mib, mib},
		"| **HeapAlloc** | 12 MiB |":                                   {12 * mib, mib},
		"heap-alloc: 1.15GB (1234567890 bytes)":                        {1234567890, 0},
		`{"level":"info","heap_alloc_mib":12,"num_gc":4}`:              {12 * mib, mib},
		`{"mem":{"alloc":"12 MiB","total_alloc":"1 GiB"}}`:             {12 * mib, mib},
		`{"msg":"Alloc = 12 MiB\tTotalAlloc = 40 MiB"}`:                {12 * mib, mib},
		"Alloc = 0 MiB\tTotalAlloc = 0 MiB\tSys = 6 MiB\tNumGC = 0":    {0, mib},
	} {
		got := mustRead(t, []byte(text)).Scrapes
		if len(got) != 1 || got[0].HeapAlloc == nil || [2]units.Bytes{*got[0].HeapAlloc, got[0].Rounding.HeapAlloc} != want ||
			got[0].HeapReleased != nil {
			t.Errorf("%q: got %s, want the size and rounding %d", text, asJSON(got, ""), want)
		}
	}
}

func TestImpossibleSizesAreLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		"Alloc = 12\tTotalAlloc = 40\tSys = 70\tNumGC = 9":               "divided",
		"Alloc = 300000\tTotalAlloc = 9000000\tSys = 1048575\tNumGC = 9": "divided",
		"Alloc = 300000\tTotalAlloc = 9000000\tSys = 1048576\tNumGC = 9": "",
		"HeapAlloc: 20000.5":                                        "divided",
		"HeapAlloc: 16383":                                          "divided",
		"HeapAlloc: 16384":                                          "",
		"HeapAlloc: 7999999 HeapObjects: 1000000":                   "divided",
		"HeapAlloc: 8000000 HeapObjects: 1000000":                   "",
		`{"Alloc":12,"TotalAlloc":40,"Sys":70,"NumGC":9}`:           "divided",
		"HeapAlloc: 900000\nHeapInuse: 8388608\nNextGC: 41":         "cut short",
		"HeapAlloc: 900000\nHeapIdle: 8388608\nHeapReleased: 41943": "cut short",
	} {
		all, err := read(t, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		s, notes := all[0].Scrapes[0], strings.Join(all[0].Notes, " ")
		if !strings.Contains(notes, want) || (notes == "") != (want == "") || (s.HeapAlloc == nil) != (want == "divided") ||
			s.Goal != nil || s.HeapReleased != nil {
			t.Errorf("%q: got %s and notes %q, want %q", text, asJSON(s, ""), notes, want)
		}
	}
}

func TestNoNumberThatIsCutShortIsBelieved(t *testing.T) {
	m := example()
	m.NumGC = 31
	for _, text := range []string{
		asJSON(m, ""), asJSON(m, " "), "{\n\"cmdline\": [\"a\"],\n\"memstats\": " + asJSON(m, ""),
		fmt.Sprintf("%+v", m), fmt.Sprintf("%#v", m), fmt.Sprint(m),
	} {
		want := reflect.ValueOf(mustRead(t, []byte(text)).Scrapes[0])
		useful := 0
		last := strings.Index(text, "true")
		for end := range last {
			if end > 600 && end < last-80 || end%2 == 1 {
				continue // the rings are long
			}
			all, err := read(t, []byte(text[:end]))
			if err != nil {
				continue
			}
			useful++
			for field, got := range reflect.ValueOf(all[0].Scrapes[0]).Fields() {
				if got.Kind() == reflect.Pointer && !got.IsNil() && !got.Elem().Equal(want.FieldByIndex(field.Index).Elem()) {
					t.Fatalf("…%q: got %s %v", text[max(0, end-60):end], field.Name, got.Elem())
				}
			}
		}
		if useful < 100 {
			t.Errorf("%.40q: only %d cuts were read", text, useful)
		}
	}
}

func TestOtherUsesOfTheWordsAreNoEvidence(t *testing.T) {
	for _, text := range []string{
		"client: alloc=5f3e2a sys=linux", "Alloc: 12345678-aaaa restarted", "user=0.31 sys=0.02 real=0.4",
		"the HeapAlloc 2 hours ago was higher", "HeapAlloc uint64\nNumGC uint32", "max_heap_alloc=1048576",
		`fmt.Printf("HeapAlloc = %v MiB", m.HeapAlloc)`, "HeapAlloc: 2024-03-01 failed", `{"heap_alloc":true,"sys":3}`,
		"{1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 true false [{1}]}", "Total Alloc: 15%",
		"PauseNs: m.PauseNs,\nPauseEnd: m.PauseEnd,",
	} {
		if all, err := read(t, []byte(text+"\n")); err == nil {
			t.Errorf("%q: got %s", text, asJSON(all[0].Scrapes, ""))
		}
	}
}

func usage(n int) string {
	return fmt.Sprintf("Alloc = %d MiB\tTotalAlloc = %d MiB\tSys = 70 MiB\tNumGC = %d\n", 5+n%3, 10*n+5, n)
}

func TestSeriesIsTimedByTheLog(t *testing.T) {
	start := time.Date(2023, 12, 31, 23, 59, 0, 0, time.UTC)
	for _, layout := range []string{"2006/01/02 15:04:05 ", time.RFC3339 + " ", time.Stamp + " node api[7]: ", "[15:04:05] "} {
		for _, between := range []string{"\t", "\n"} {
			var log string
			for n := range 5 {
				stamp := start.Add(time.Duration(n) * 30 * time.Second).Format(layout)
				log += prefixed(stamp)(strings.ReplaceAll(usage(n), "\t", between) + "served in user=0.3 sys=0.1\n")
			}
			got := mustRead(t, []byte(log)).Scrapes
			if len(got) != 5 || got[4].Taken.Sub(got[0].Taken) != 2*time.Minute || *got[4].Cycles != 4 || *got[4].HeapAlloc != 6*units.MiB {
				t.Errorf("%q: got %s", log, asJSON(got, ""))
			}
		}
	}
}

func TestSeriesThatBeginsWithinAReading(t *testing.T) {
	got := mustRead(t, []byte(strings.ReplaceAll("TotalAlloc = 15 MiB\tNumGC = 1\n"+usage(2)+usage(3), "\t", "\n"))).Scrapes
	if len(got) != 3 || got[0].HeapAlloc != nil || *got[1].HeapAlloc != 7*units.MiB || *got[1].Cycles != 2 {
		t.Errorf("got %s", asJSON(got, ""))
	}
}

func TestReadingsGoToTheProcessThatPrintedThem(t *testing.T) {
	run := func(cycles int) (log string) {
		for n := 1; n <= cycles; n++ {
			log += usage(n-1) + fmt.Sprintf("gc %d @%[1]d.000s 1%%: 0.10+5.0+0.10 ms clock, 0.20+1.0/2.0/3.0+0.20 ms cpu, "+
				"8->9->4 MB, 9 MB goal, 2 P\n", n)
		}
		return log
	}
	var twoPods string
	for line := range strings.Lines(run(6)) {
		twoPods += "[pod/a/api] " + line + "[pod/b/api] " + line
	}
	withoutCycles := regexp.MustCompile(`.*gc \d.*\n`).ReplaceAllString(twoPods, "")
	for text, want := range map[string][][2]int{
		run(6): {{6, 6}}, run(4) + run(9): {{4, 4}, {9, 9}}, twoPods: {{6, 6}, {6, 6}}, withoutCycles: {{0, 6}, {0, 6}},
	} {
		all, err := read(t, []byte(text))
		var got [][2]int
		for _, rec := range all {
			log := rec.Log
			if log == nil {
				log = &recording.Log{}
			}
			got = append(got, [2]int{len(log.Cycles), len(rec.Scrapes)})
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%.100q: got cycles and readings %v, error %v; want %v", text, got, err, want)
		}
	}
}
