package clock

import (
	"testing"
	"time"
)

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-14T03:12:05.123456789Z stderr F": "2026-03-14T03:12:05Z",
		"2026-03-14T03:12:05+0530 node-1 kernel:": "2026-03-14T03:12:05+05:30",
		"2026-03-14 03:12:05,120 INFO":            "2026-03-14T03:12:05",
		"2026/03/14 03:12:05 ":                    "2026-03-14T03:12:05",
		`time="2026-03-14T03:12:05-07:00" level=`: "2026-03-14T03:12:05-07:00",
		"Mar  4 03:12:05 node-1 app[12]:":         "--03-04T03:12:05",
		"[Sat Mar 14 03:12:05 2026]":              "2026-03-14T03:12:05",
		"Sat, 14 Mar 2026 03:12:05 +0000":         "2026-03-14T03:12:05Z",
		"[14/Mar/2026:03:12:05 +0100]":            "2026-03-14T03:12:05+01:00",
		"I0314 03:12:05.000001 1 main.go:12]":     "--03-14T03:12:05",
		"Mar 14, 2026 at 3:12pm (UTC)":            "2026-03-14T15:12:00Z",
		"Feb 29 12:00:01 AM":                      "--02-29T00:00:01",
		"03:12:05.120 INF":                        "03:12:05",
		"":                                        "",
		"[ 1234.567890]":                          "",
		"listening on 10.0.0.1:80":                "",
		"main.go:12:30":                           "",
		"2026-02-30 03:12:05":                     "",
		"25:00:00":                                "",
		"request 1773457925 took long":            "",
	} {
		got := ""
		if at := Find(text); !at.IsZero() {
			got = ISO(at)
		}
		if got != want {
			t.Errorf("Find(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"1773457925", "1773457925000", "1773457925000000000", `{"level":"info","ts":1773457925.0,`} {
		if got := Find(text); !got.Equal(time.Unix(1773457925, 0)) {
			t.Errorf("Find(%q) = %v, want 1773457925 seconds after 1970", text, got)
		}
	}
}

func typed(t *testing.T, text string) (first, last time.Time) {
	t.Helper()
	first, last, err := Parse(text)
	if err != nil && text != "" {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return first, last
}

func TestATypedTimeStandsForAllOfItsMinute(t *testing.T) {
	for text, want := range map[string]string{
		"03:12": "03:12:00 to 03:12:59", " 3:12 PM ": "15:12:00 to 15:12:59", "03:12:05": "03:12:05",
		"2026-03-14 03:12": "2026-03-14 03:12:00 to 03:12:59",
	} {
		if got := FormatSpan(typed(t, text)); got != want {
			t.Errorf("Parse(%q) = %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "90", "at 03:12", "03:12 sharp", "03:61", "01/02/2026 03:12"} {
		if first, _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, first)
		}
	}
}

func TestSub(t *testing.T) {
	for _, c := range []struct {
		a, b          string
		want, anyZone time.Duration
	}{
		{"2026-03-14T05:00:00+02:00", "2026-03-14T01:00:00Z", 2 * time.Hour, 2 * time.Hour},
		{"2026-03-14 05:30:10", "2026-03-14T00:00:00Z", 330*time.Minute + 10*time.Second, 10 * time.Second},
		{"2026-03-16 00:00:10", "2026-03-14T00:00:00Z", 48*time.Hour + 10*time.Second, 48*time.Hour + 10*time.Second},
		{"Jan 1 00:00:05", "Dec 31 23:59:55", 10 * time.Second, 10 * time.Second},
		{"2025-12-31T23:59:55Z", "Jan 1 00:00:05", -10 * time.Second, -10 * time.Second},
		{"00:00:05", "2026-03-14T23:59:55Z", 10 * time.Second, 10 * time.Second},
	} {
		a, b := Find(c.a), Find(c.b)
		if Sub(a, b) != c.want || SubAnyZone(a, b) != c.anyZone {
			t.Errorf("%s less %s = %v, and %v in any zone; want %v and %v", c.a, c.b, Sub(a, b), SubAnyZone(a, b), c.want, c.anyZone)
		}
	}
}

func TestResolveSpan(t *testing.T) {
	first, last := Find("2026-03-13T10:00:00Z"), Find("2026-03-14T03:11:30Z")
	for _, c := range []struct{ since, until, from, to string }{
		{"03:00", "", "2026-03-14T03:00:00Z", ""},
		{"11:00", "", "2026-03-13T11:00:00Z", ""},
		{"", "03:12", "", "2026-03-14T03:12:59Z"},
		{"23:50", "00:10", "2026-03-13T23:50:00Z", "2026-03-14T00:10:59Z"},
		{"09:00", "11:00", "2026-03-13T09:00:00Z", "2026-03-13T11:00:59Z"},
		{"04:00", "", "2026-03-14T04:00:00Z", ""},
		{"Mar 13 12:00", "13:00", "2026-03-13T12:00:00Z", "2026-03-13T13:00:59Z"},
		{"12:00", "2026-03-13 13:00", "2026-03-13T12:00:00Z", "2026-03-13T13:00:59Z"},
		{"2026-03-14T04:00:00+02:00", "", "2026-03-14T02:00:00Z", ""},
	} {
		since, _ := typed(t, c.since)
		_, until := typed(t, c.until)
		from, to := ResolveSpan(since, until, first, last)
		if !from.Equal(Find(c.from)) || !to.Truncate(time.Second).Equal(Find(c.to)) {
			t.Errorf("%q to %q = %v to %v, want %s to %s", c.since, c.until, from, to, c.from, c.to)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("[Sat Mar 14 03:12:05 2026] x")
	f.Add("2026-03-14T03:12:05.1+05:30")
	f.Fuzz(func(t *testing.T, text string) {
		if at := Find(text); !at.IsZero() && Sub(at, at) != 0 {
			t.Errorf("Find(%q) = %v, which differs from itself", text, at)
		}
	})
}
