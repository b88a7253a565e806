package gclog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
)

func TestTheTimeOfDayOfAProcessesStart(t *testing.T) {
	const line = "gc %d @%d.000s 1%%: 0.1+1+0.1 ms clock, 0.2+0/1/0+0.2 ms cpu, 4->4->2 MB, 4 MB goal, 2 P"
	began := time.Date(2026, 3, 13, 23, 59, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		wrap    func(at time.Time, line string) string
		want    string
		roughly bool
	}{
		"plain":  {func(_ time.Time, l string) string { return l }, "", false},
		"CRI":    {func(at time.Time, l string) string { return at.Format(time.RFC3339Nano) + " stderr F " + l }, "2026-03-13T23:59:00Z", false},
		"syslog": {func(at time.Time, l string) string { return at.Format(time.Stamp) + " host app[7]: " + l }, "--03-13T23:59:00", false},
		"Docker": {func(at time.Time, l string) string {
			return fmt.Sprintf(`{"log":"%s\n","stream":"stderr","time":%q}`, l, at.Format(time.RFC3339Nano))
		}, "2026-03-13T23:59:00Z", false},
		"the program's own lines": {func(at time.Time, l string) string {
			return at.Add(-time.Duration(at.Second()/10%3)*time.Second).Format("2006/01/02 15:04:05") + " served\n" + l
		}, "2026-03-13T23:59:00", true},
	} {
		var text strings.Builder
		for n := 1; n <= 30; n++ {
			fmt.Fprintln(&text, c.wrap(began.Add(time.Duration(n)*10*time.Second), fmt.Sprintf(line, n, 10*n)))
		}
		var logs Collector
		if _, err := logs.Read(name, strings.NewReader(text.String())); err != nil {
			t.Fatal(err)
		}
		all, err := logs.Processes()
		if err != nil || len(all) != 1 {
			t.Fatalf("%s: %d processes, %v", name, len(all), err)
		}
		got, log := "", all[0].Log
		if !log.Started.IsZero() {
			got = clock.ISO(log.Started.Add(10 * time.Millisecond))
		}
		if got != c.want || log.Roughly != c.roughly {
			t.Errorf("%s: started at %q, roughly %v; want %q, %v", name, got, log.Roughly, c.want, c.roughly)
		}
	}
}
