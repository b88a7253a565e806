package gclog

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
)

// printed rounds a time in milliseconds as the runtime does.
func printed(ms float64) string {
	switch us := int(ms * 1000); {
	case us == 0:
		return "0"
	case us < 100:
		return fmt.Sprintf("0.%03d", us)
	case us < 1000:
		return fmt.Sprintf("0.%02d", us/10)
	case us < 10_000:
		return fmt.Sprintf("%d.%d", us/1000, us%1000/100)
	default:
		return fmt.Sprint(us / 1000)
	}
}

// simulate gives the first n records of a made-up process. Every seventh is forced.
func simulate(seed uint64, n int) []string {
	random := rand.New(rand.NewPCG(seed, 1))
	size, pace := 20+random.IntN(400), 0.1+random.Float64()
	uptime, live := 0.0, size
	var lines []string
	for number := 1; number <= n; number++ {
		uptime += pace * (0.8 + random.Float64()*0.4)
		first, mark, second := random.Float64()*0.2, 1+random.Float64()*40, random.Float64()*random.Float64()*15
		start := live*2 - 1 - random.IntN(5)
		marked := size + random.IntN(size/10)
		line := fmt.Sprintf("gc %d @%.3fs 3%%: %s+%s+%s ms clock, %s+%s/%s/%s+%s ms cpu, %d->%d->%d MB, %d MB goal, 0 MB stacks, 0 MB globals, 4 P",
			number, uptime, printed(first), printed(mark), printed(second),
			printed(first*4), printed(mark*random.Float64()), printed(mark), printed(mark*random.Float64()), printed(second*4),
			start, start+random.IntN(4), marked, live*2)
		if number%7 == 0 {
			line += " (forced)"
		}
		lines, live = append(lines, line), marked
	}
	return lines
}

func cyclesOf(t testing.TB, lines []string) []gc.Cycle {
	t.Helper()
	var cycles []gc.Cycle
	for _, line := range lines {
		var r gctrace.Record
		if err := r.Parse([]byte(line)); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		cycles = append(cycles, convert(&r.Cycle))
	}
	return cycles
}

func join(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func reversed(lines []string) []string {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

// collect reads files that are called 0.log, 1.log and so on.
func collect(t testing.TB, files ...string) []Process {
	t.Helper()
	var c Collector
	for i, text := range files {
		if _, err := c.Read(fmt.Sprintf("%d.log", i), strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	processes, err := c.Processes()
	if err != nil {
		t.Fatal(err)
	}
	return processes
}

// expect checks that the processes have exactly the records of want.
func expect(t testing.TB, got []Process, want ...[]string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d processes, want %d: %s", len(got), len(want), outline(got))
	}
	for i, p := range got {
		cycles := cyclesOf(t, want[i])
		for n := range min(len(cycles), len(p.Log.Cycles)) {
			if p.Log.Cycles[n] != cycles[n] {
				t.Fatalf("%s: got %+v, want %q\n%s", p.Name, p.Log.Cycles[n], want[i][n], outline(got))
			}
		}
		if len(cycles) != len(p.Log.Cycles) {
			t.Fatalf("%s: got %d cycles, want %d: %s", p.Name, len(p.Log.Cycles), len(cycles), outline(got))
		}
	}
}

func outline(processes []Process) string {
	var b strings.Builder
	for _, p := range processes[:min(len(processes), 8)] {
		cycles := p.Log.Cycles
		fmt.Fprintf(&b, "[%s: %d cycles, %d to %d %q]", p.Name, len(cycles), cycles[0].Number, cycles[len(cycles)-1].Number, p.Notes)
	}
	return b.String()
}

func hasNote(p Process, text string) bool {
	return slices.ContainsFunc(p.Notes, func(note string) bool { return strings.Contains(note, text) })
}

var numberOrText = regexp.MustCompile(`[\d.]+|[^\d.]+`)

// runtimeWrites splits a line into what the runtime prints with one call each.
func runtimeWrites(line string) []string {
	body, forced := strings.CutSuffix(line, " (forced)")
	parts := numberOrText.FindAllString(body, -1)
	if forced {
		parts = append(parts, " (forced)")
	}
	return append(parts, "\n")
}

// tearUp lets the program's own lines fall between the runtime's writes.
func tearUp(random *rand.Rand, lines []string, chance float64, own func() string) []string {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(own() + "\n" + own() + "\n")
		for _, part := range runtimeWrites(line) {
			for random.Float64() < chance {
				b.WriteString(own() + "\n")
			}
			b.WriteString(part)
		}
	}
	return strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
}

// A wrapping is a way in which a log is kept.
type wrapping struct {
	name   string
	header string
	// row wraps one line of a pod.
	row func(pod string, at time.Time, line string) string
	// anonymous says that the pod's name is lost.
	anonymous bool
}

func quote(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// folded is a YAML string over two lines.
func folded(line string) string { return strings.Replace(quote(line), "cpu, ", "cpu,\n      ", 1) }

func csvRow(separator rune, cells ...string) string {
	var b strings.Builder
	w := csv.NewWriter(&b)
	w.Comma = separator
	_ = w.Write(cells)
	w.Flush()
	return strings.TrimSuffix(b.String(), "\n")
}

func stamp(at time.Time) string { return at.Format(time.RFC3339Nano) }

func prefixed(name, layout, format string) wrapping {
	return wrapping{name: name, anonymous: !strings.Contains(format, "POD"), row: func(pod string, at time.Time, line string) string {
		return strings.NewReplacer("TIME", at.Format(layout), "POD", pod).Replace(format) + line
	}}
}

func dockerRow(at time.Time, stream, text string) string {
	return fmt.Sprintf(`{"log":%s,"stream":%q,"time":%q}`, quote(text), stream, stamp(at))
}

var wrappings = []wrapping{
	prefixed("plain", "", ""),
	prefixed("syslog", time.Stamp, "TIME node POD[412]: "),
	prefixed("journald", "2006-01-02T15:04:05.000000-0700", "TIME node POD[412]: "),
	prefixed("monotonic", "5.000000", "[   TIME] node POD[412]: "),
	prefixed("rfc5424", time.RFC3339Nano, "<30>1 TIME node POD 412 - - "),
	prefixed("kubectl", time.RFC3339Nano, "[pod/POD/app] TIME "),
	prefixed("timestamps", time.RFC3339Nano, "TIME "),
	prefixed("compose", time.RFC3339Nano, "\x1b[36mPOD  | \x1b[0mTIME "),
	prefixed("stern", "", "\x1b[32mPOD\x1b[0m \x1b[33mapp\x1b[0m "),
	prefixed("heroku", time.RFC3339Nano, "TIME app[POD]: "),
	prefixed("aws logs tail", time.RFC3339, "TIME ecs/app/POD "),
	prefixed("mail quote", "", "> "),
	prefixed("CRI", time.RFC3339Nano, "TIME stderr F "),
	{name: "CRLF", anonymous: true, row: func(_ string, _ time.Time, line string) string { return line + "\r" }},
	{name: "upper case", anonymous: true, row: func(_ string, _ time.Time, line string) string { return strings.ToUpper(line) }},
	{name: "web page", anonymous: true, row: func(_ string, _ time.Time, line string) string {
		return strings.NewReplacer(">", "&gt;", " ", "\u00a0").Replace(line)
	}},
	{name: "logfmt", row: func(pod string, at time.Time, line string) string {
		return fmt.Sprintf("time=%s level=info pod=%s msg=%q", stamp(at), pod, line)
	}},
	{name: "Docker", anonymous: true, row: func(_ string, at time.Time, line string) string { return dockerRow(at, "stderr", line+"\n") }},
	{name: "journald JSON", row: func(pod string, at time.Time, line string) string {
		return fmt.Sprintf(`{"__REALTIME_TIMESTAMP":"%d","_CMDLINE":"app -gc 5","MESSAGE":%s,"_PID":"412","SYSLOG_IDENTIFIER":%q}`, at.UnixMicro(), quote(line), pod)
	}},
	{name: "journald pretty", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf("{\n\t\"MESSAGE\" : %s,\n\t\"SYSLOG_IDENTIFIER\" : %q\n}", quote(line), pod)
	}},
	{name: "Loki", row: func(pod string, at time.Time, line string) string {
		return quote(map[string]any{"labels": map[string]string{"app": "shop", "pod": pod}, "line": line, "timestamp": stamp(at)})
	}},
	{name: "Docker in Loki", row: func(pod string, at time.Time, line string) string {
		return quote(map[string]any{"labels": map[string]string{"pod": pod}, "line": dockerRow(at, "stderr", line+"\n")})
	}},
	{name: "CRI in Loki", row: func(pod string, at time.Time, line string) string {
		return quote(map[string]any{"labels": map[string]string{"pod": pod}, "line": stamp(at) + " stderr F " + line})
	}},
	{name: "Fluent Bit", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf(`{"log":%s,"stream":"stderr","kubernetes":{"pod_name":%q,"container_image":"gcr.io/shop"}}`, quote(line), pod)
	}},
	{name: "Cloud Logging", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf(`{"textPayload": %s, "resource": {"labels": {"pod_name": %q}}}`, quote(line), pod)
	}},
	{name: "Cloud Run in YAML", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf("---\ninsertId: 61e3\nlabels:\n  instanceId: %s\ntextPayload: %s", pod, folded(line))
	}},
	{name: "CloudWatch in YAML", header: "events:", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf("- eventId: '7'\n  logStreamName: %s\n  message: %s", pod, folded(line))
	}},
	{name: "Logs Insights in YAML", header: "results:", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf("- - field: '@message'\n    value: %s\n  - field: '@logStream'\n    value: %s", folded(line), pod)
	}},
	{name: "Logs Insights", row: func(pod string, _ time.Time, line string) string {
		return fmt.Sprintf(`[{"field":"@message","value":%s},{"field":"@logStream","value":%q}]`, quote(line), pod)
	}},
	{name: "CloudWatch", header: "@timestamp,@message,@logStream,@log", row: func(pod string, at time.Time, line string) string {
		return csvRow(',', at.Format("2006-01-02 15:04:05.000"), line, pod, "1234:shop")
	}},
	{name: "JSON in CloudWatch", header: "timestamp,message", row: func(pod string, at time.Time, line string) string {
		return csvRow(',', fmt.Sprint(at.UnixMilli()), quote(map[string]any{"log": line + "\n", "kubernetes": map[string]string{"pod_name": pod}}))
	}},
	{name: "spreadsheet", header: "sep=;\nTime;Pod;Line", row: func(pod string, at time.Time, line string) string {
		return csvRow(';', stamp(at), pod, line) + "\r"
	}},
	{name: "CSV without header", row: func(pod string, at time.Time, line string) string { return csvRow(',', stamp(at), pod, line) }},
}

// rows wraps the lines of some pods, a line of each in turn.
func (w wrapping) rows(pods ...[]string) []string {
	at := time.Date(2026, time.January, 31, 23, 59, 50, 0, time.UTC)
	var rows []string
	for n := range len(slices.MaxFunc(pods, func(a, b []string) int { return len(a) - len(b) })) {
		for i, lines := range pods {
			if n < len(lines) {
				at = at.Add(137 * time.Millisecond)
				rows = append(rows, w.row(fmt.Sprintf("web-%d", i+1), at, lines[n]))
			}
		}
	}
	return rows
}

func (w wrapping) file(rows []string) string {
	if w.header == "" {
		return join(rows)
	}
	return w.header + "\n" + join(rows)
}
