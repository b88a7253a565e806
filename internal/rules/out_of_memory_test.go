package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

func sized(mibs units.Bytes) *units.Bytes { return new(mibs * units.MiB) }

// said is all the words of the out-of-memory finding, or empty.
func said(r Result) string {
	if f := find(r, "out-of-memory"); f != nil {
		return strings.Join([]string{string(f.Severity), f.Headline, f.Message, f.Advice, f.WhyNoSetting}, " ")
	}
	return ""
}

func TestWhatARecordAloneSays(t *testing.T) {
	type exit = recording.Exit
	noon := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	kill := func(edit func(*exit)) exit {
		e := exit{Cause: recording.OOMKilled, From: recording.Kernel, Scope: recording.CgroupScope, Limit: sized(1000), At: noon}
		edit(&e)
		return e
	}
	refusal := func(asked, inUse *units.Bytes, functions ...string) exit {
		e := exit{Cause: recording.OutOfMemory, From: recording.Runtime, Asked: asked, InUse: inUse}
		for _, name := range functions {
			e.Stack = append(e.Stack, &recording.Frame{Function: name, File: "app/decode.go", Line: 9})
		}
		return e
	}
	for _, c := range []struct {
		exit      exit
		want, not string
	}{
		{kill(func(e *exit) { e.Program, e.PID, e.RSS = "api", 7, sized(990) }),
			"killed api (pid 7) at 2026-03-14 12:00:00 UTC, at an RSS of 990 MiB. Its container", "Set GOMEMLIMIT"},
		{kill(func(e *exit) { e.Scope, e.HostMemory = recording.HostScope, sized(4096) }), "host ran out of its 4 GiB", "Its container"},
		{kill(func(e *exit) { e.Limit = new(units.Bytes(500e6)) }), "500 MB (477 MiB)", "memory to start"},
		{kill(func(e *exit) { e.Lived = new(60 * time.Second) }), "more memory to start", "--pid"},
		{kill(func(e *exit) { e.Lived = new(61 * time.Second) }), "--pid", "memory to start"},
		{kill(func(e *exit) { e.RSS = sized(490) }), "only 49%", "--pid"},
		{kill(func(e *exit) { e.RSS = sized(510) }), "--pid", "others took"},
		{kill(func(e *exit) { e.RSS, e.Cache = sized(200), sized(700) }), "shared memory took 700 MiB", "others took"},
		{kill(func(e *exit) { e.Cause, e.From = recording.Evicted, recording.Kubernetes }), "kubelet evicted", "kernel"},
		{refusal(sized(128), nil, "runtime.makeslice", "main.decode"), "decode.go:9 (main.decode)", "not in this text"},
		{refusal(sized(128), nil, "runtime.mallocgc"), "not in this text", "decode.go"},
		{refusal(sized(127), nil), "ulimit -v", "huge"},
		{refusal(sized(500), sized(990)), "not a leak", "ulimit"},
		{refusal(sized(500), sized(1010), "main.decode"), "may only be the last to ask", "huge"},
		{refusal(sized(900), nil, "runtime.growslice", "main.decode"), "kept growing", "not a leak"},
		{refusal(nil, nil), "could not get more memory", "block"},
	} {
		s, err := summary.Build(&recording.Recording{Exits: []exit{c.exit}}, summary.Options{})
		if err != nil {
			t.Fatal(err)
		}
		r := Evaluate(s, nil)
		if text := said(r); !strings.Contains(text, c.want) || strings.Contains(text, c.not) || r.Findings[0].Setting != RuledOut {
			t.Errorf("got %q, want %q, without %q or a setting", text, c.want, c.not)
		}
	}
}

func TestASettingOnlyWhereTheHeapExplainsTheKill(t *testing.T) {
	for _, c := range []struct {
		name  string
		live  func(float64) float64
		scope recording.Scope
		want  Remedy
	}{
		{"garbage fills the limit", fixture.Steady(400), recording.CgroupScope, Urgent},
		{"a small heap", fixture.Steady(330), recording.CgroupScope, RuledOut},
		{"a leak", rising(0.3), recording.CgroupScope, RuledOut},
		{"the host's memory", fixture.Steady(400), recording.HostScope, RuledOut},
	} {
		kill := recording.Exit{Cause: recording.OOMKilled, From: recording.Kernel, Scope: c.scope, Limit: sized(1000)}
		r := scene{Service: service{Live: c.live}, exits: []recording.Exit{kill}}.evaluate(t)
		if f := find(r, "out-of-memory"); f == nil || f.Setting != c.want {
			t.Errorf("%s: got %+v, want remedy %d", c.name, f, c.want)
		}
	}
}

func TestSIGKILLAloneIsOnlyASuspicion(t *testing.T) {
	for _, c := range []struct {
		before, last units.Bytes
		limit        *units.Bytes
		cause        recording.Cause
		fires        bool
	}{
		{200, 300, nil, recording.Killed, true},
		{200, 299, nil, recording.Killed, false},
		{100, 256, nil, recording.Killed, true},
		{100, 255, nil, recording.Killed, false},
		{200, 300, sized(4000), recording.Killed, false},
		{200, 200, sized(256), recording.Killed, true},
		{200, 300, sized(256), recording.KilledOtherwise, false},
		{200, 300, sized(256), recording.Crash, false},
	} {
		r := scene{
			Service: service{Cycles: 2},
			each:    func(i int, cycle *gc.Cycle) { cycle.HeapEnd = *sized([]units.Bytes{c.before, c.last}[i]) },
			exits:   []recording.Exit{{Cause: c.cause, From: recording.Parent, Limit: c.limit}},
		}.evaluate(t)
		if text := said(r); strings.Contains(text, "most likely") != c.fires || !c.fires && text != "" {
			t.Errorf("%+v: got %q", c, text)
		}
	}
}

func TestAKillOfLongAgoIsAWarning(t *testing.T) {
	now := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	for ago, want := range map[time.Duration]Severity{23 * time.Hour: Critical, 25 * time.Hour: Warning} {
		r := scene{
			scrapes: []recording.Scrape{{Taken: now}},
			exits:   []recording.Exit{{Cause: recording.OOMKilled, From: recording.Kubernetes, At: now.Add(-ago), OtherRun: true}},
		}.evaluate(t)
		if text := said(r); !strings.HasPrefix(text, string(want)+" Another run") {
			t.Errorf("%v ago: got %q, want %s", ago, text, want)
		}
	}
}
