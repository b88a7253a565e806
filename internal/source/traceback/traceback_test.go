package traceback_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/source/paste"
	"github.com/gctriage/gctriage/internal/source/traceback"
)

// read gives the goroutines and exits of all the processes in a text.
func read(text string) (all recording.Recording, err error) {
	set := evidence.Set{Items: []evidence.Item{evidence.Bytes("dump.txt", []byte(text))}}
	processes, err := source.Read(context.Background(), set)
	for _, p := range processes {
		all.Goroutines, all.Exits = append(all.Goroutines, p.Goroutines...), append(all.Exits, p.Exits...)
	}
	all.Exits = slices.DeleteFunc(all.Exits, func(e recording.Exit) bool { return e.Cause == recording.NoKill })
	return all, err
}

func mustRead(t *testing.T, text string) recording.Recording {
	t.Helper()
	rec, err := read(text)
	if err != nil {
		t.Fatalf("%v, for:\n%.1000s", err, text)
	}
	return rec
}

// outline has each profile's total, and the count and innermost frame of package main of each sample.
func outline(rec recording.Recording) string {
	var profiles []string
	for _, p := range rec.Goroutines {
		text := "?"
		if p.Total != nil {
			text = fmt.Sprint(*p.Total)
		}
		for _, s := range p.Samples {
			text += fmt.Sprintf(" %d×%s", s.Count, ownFrame(s.Stack))
		}
		profiles = append(profiles, text)
	}
	return strings.Join(profiles, "; ")
}

func ownFrame(stack []*recording.Frame) string {
	for _, f := range stack {
		if name, ok := strings.CutPrefix(f.Function, "main."); ok {
			return fmt.Sprintf("%s:%d", name, f.Line)
		}
	}
	return ""
}

const (
	mainWaits = "goroutine 1 [IO wait]:\nmain.main()\n\t/app/main.go:9 +0x1d\n\n"
	caller    = "goroutine 90 [running]:\nmain.dump()\n\t/app/main.go:5 +0x1d\ncreated by main.main\n\t/app/main.go:8 +0x2\n\n"
	sender    = "main.(*Job).send(0xc000010000, {0x1, 0x2?})\n\t/app/job.go:20 +0x25\n" +
		"created by main.start in goroutine 1\n\t/app/job.go:12 +0x4f\n\n"
	quit      = "SIGQUIT: quit\nPC=0x47c7e1 m=0 sigcode=0\n\ngoroutine 0 [idle]:\nruntime.futex()\n\t/go/sys.s:5 +0x21\n\n"
	registers = "rax    0xca\nrflags 0x286\n"
	counted   = "goroutine profile: total 12\n7 @ 0x43 0x44 0x45\n# labels: {\"job\":\"a b\"}\n" +
		"#\t0x44\tmain.send+0x24\t\t/my app/job.go:20\n#\t0x45\tmain.run+0x4\t/my app/job.go:30\n\n" +
		"1 @ 0x43 0x46\n#\t0x45\tmain.main+0x1c\t/my app/main.go:9\n"
)

func senders(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "goroutine %d [chan send]:\n%s", 100+i, sender)
	}
	return text.String()
}

func TestOwnProfiles(t *testing.T) {
	const parked = 25
	release := make(chan struct{})
	defer close(release)
	pprof.Do(t.Context(), pprof.Labels("job", "a], b"), func(context.Context) {
		for range parked {
			go func() { <-release }()
		}
	})
	for _, level := range []int{1, 2} {
		var text bytes.Buffer
		if err := pprof.Lookup("goroutine").WriteTo(&text, level); err != nil {
			t.Fatal(err)
		}
		p, count := mustRead(t, text.String()).Goroutines[0], int64(0)
		for _, s := range p.Samples {
			if slices.ContainsFunc(s.Stack, func(f *recording.Frame) bool { return strings.Contains(f.Function, "Profiles.func1.") }) {
				count += s.Count
			}
		}
		if count != parked || p.Total == nil || *p.Total != p.Listed() {
			t.Errorf("debug=%d: got %d parked, and a total of %v for %d listed", level, count, p.Total, p.Listed())
		}
	}
}

func TestHeaders(t *testing.T) {
	for header, want := range map[string]string{
		"7 [chan send]:": "chan send 0s false",
		"7 gp=0xc000002380 m=nil [chan receive, 49 minutes, locked to thread]:": "chan receive 49m0s false",
		"7 gp=0xc000002380 m=3 mp=0xc000080008 [syscall, 1 minutes]:":           "syscall 1m0s false",
		"7 [chan receive (nil chan), locked to thread]:":                        "chan receive (nil chan) 0s false",
		"7 [select (durable), synctest bubble 1]:":                              "select 0s false",
		"7 [sleep (scan), 2 minutes]:":                                          "sleep 2m0s false",
		`7 [chan send (leaked), 3 minutes labels:{"a": "b], 9 minutes"}]:`:      "chan send 3m0s true",
		`7 [select labels:{"a": "b, 9 minutes"}]:`:                              "select 0s false",
		`7 [select (no cases) (leaked)] {a: "b], c"}:`:                          "select (no cases) 0s true",
	} {
		s := mustRead(t, mainWaits+"goroutine "+header+"\n"+sender).Goroutines[0].Samples[1]
		var waited time.Duration
		for wait := range s.Waits {
			waited = wait
		}
		if got := fmt.Sprint(s.State, " ", waited, " ", s.Leaked); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestFrames(t *testing.T) {
	s := mustRead(t, mainWaits+`goroutine 7 [select]:
runtime.gopark(0x0?, 0x0?)
	C:/Program Files/Go/src/runtime/proc.go:435 +0xce fp=0xc000102640 sp=0xc000102600 pc=0x442a80
example.com/q%2ev2.(*List[...]).Pop(...)
	example.com/q.v2@v2.0.1/list.go:7
non-Go function at pc=0x7f3a1c2e0eb0
...12 frames elided...
main.glob..func1({{0x1, 0x2}, ...})
	<autogenerated>:1 +0x2
main.start.gowrap1()
	/app/job.go:12 +0x25
created by main.(*Pool).start in goroutine 5
	/app/job.go:12 +0x4f
[originating from goroutine 5]:
main.ancestor(...)
	/app/main.go:3 +0x1
created by main.main
	/app/main.go:4 +0x1
`).Goroutines[0].Samples[1]
	var got []recording.Frame
	for _, f := range append(s.Stack, s.CreatedBy) {
		got = append(got, *f)
	}
	if want := []recording.Frame{
		{Function: "runtime.gopark", File: "C:/Program Files/Go/src/runtime/proc.go", Line: 435},
		{Function: "example.com/q%2ev2.(*List[...]).Pop", File: "example.com/q.v2@v2.0.1/list.go", Line: 7},
		{Function: "main.glob..func1", File: "<autogenerated>", Line: 1},
		{Function: "main.(*Pool).start", File: "/app/job.go", Line: 12},
	}; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhatIsCounted(t *testing.T) {
	const worker = "goroutine 2 [GC worker (idle)]:\nruntime.gcBgMarkWorker()\n\t/go/mgc.go:1 +0x1\n" +
		"created by runtime.gcBgMarkStartWorkers\n\t/go/mgc.go:2 +0x1\n\n"
	const elsewhere = "goroutine 3 [running]:\n\tgoroutine running on other thread; stack unavailable\n" +
		"created by main.main\n\t/app/main.go:8 +0x2\n\n"
	const one, two = "2 1×main:9 1×(*Job).send:20", "3 1×main:9 2×(*Job).send:20"
	whole := quit + mainWaits + senders(2) + registers
	for name, test := range map[string]struct{ text, want string }{
		"the runtime's own":   {quit + mainWaits + worker + senders(2) + registers, two},
		"on another thread":   {quit + mainWaits + elsewhere + registers, "2 1×main:9 1×"},
		"every thread's dump": {whole + "\n-----\n\n" + quit + "goroutine 101 [running]:\n" + sender + registers, two},
		"no registers":        {quit + mainWaits + senders(2), "? 1×main:9 2×(*Job).send:20"},
		"no start":            {sender + senders(2), "? 2×(*Job).send:20"},
		"cut within a stack":  {mainWaits + "goroutine 7 [select]:\nmain.f()\n\t/app/f.go:2 +0x1\nmain.", "? 1×main:9 1×f:2"},
		"a marked gap":        {mainWaits + "[...]\n" + senders(2), "? 1×main:9 2×(*Job).send:20"},
		"two dumps":           {mainWaits + senders(1) + mainWaits + senders(2), one + "; " + two},
		"two, each by a caller": {
			caller + mainWaits + strings.Replace(caller, "90", "91", 1) + mainWaits, "2 1×dump:5 1×main:9; 2 1×dump:5 1×main:9",
		},
		"two signals":          {whole + whole, two + "; " + two},
		"a lone stack after":   {whole + caller, two},
		"a lone stack before":  {strings.Replace(caller, "90", "91", 1) + caller + mainWaits, "2 1×dump:5 1×main:9"},
		"a log among its rows": {mainWaits + strings.Replace(senders(1), ")\n", ")\ndial 10.0.0.1:80\nretry (3)\n", 1), one},
		"debug=1":              {counted, "12 7×send:20 1×main:9"},
		"parted by labels":     {counted + "4 @ 0x43 0x46\n# labels: {}\n#\t0x45\tmain.main+0x1c\t/my app/main.go:9\n", "12 7×send:20 5×main:9"},
		"without the #":        {strings.ReplaceAll(counted, "#", ""), "12 7×send:20 1×main:9"},
		"without its title":    {strings.SplitN(counted, "\n", 2)[1], "? 7×send:20 1×main:9"},
		"leaked, and cut":      {strings.Replace(counted, "goroutine", "goroutineleak", 1), "? 7×send:20 1×main:9 4×"},
		"none leaked":          {"goroutineleak profile: total 0\n", "?"},
		"both forms":           {counted + mainWaits + senders(1) + counted, "12 7×send:20 1×main:9; " + one + "; 12 7×send:20 1×main:9"},
	} {
		if got := outline(mustRead(t, test.text)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhatIsNoEvidence(t *testing.T) {
	const recovered = "goroutine %d [running]:\nmain.guard.func1()\n\t/app/main.go:5 +0x1\n" +
		"panic({0x1?, 0x2?})\n\t/go/panic.go:7 +0x1\nmain.handle()\n\t/app/main.go:9 +0x1\n"
	for _, text := range []string{
		string(debug.Stack()),
		"panic: caught\n" + string(debug.Stack()),
		"fatal error: no database\n" + string(debug.Stack()),
		fmt.Sprintf("12:00:00 panic: caught\n"+recovered, 5),
		fmt.Sprintf(strings.Repeat("http: panic serving 10.0.0.1:4: boom\n"+recovered, 2), 5, 6),
		"panic: only a line of the log\n" + strings.Repeat("served\n", 41) + caller,
		"recovered from panic: boom\n",
		"panic: boom\nserved\n",
		`want := "fatal error: all goroutines are asleep - deadlock!"`,
		"A nil channel gives `fatal error: all goroutines are asleep - deadlock!`.",
		`fprintf(stderr, "runtime/cgo: out of memory in thread_start");`,
		"job.c:1:10: fatal error: job.h: No such file or directory\n",
		"fatal error: redis is out of memory\n",
		"got SIGQUIT: quitting\n",
		"goroutine 5 [worker] has started:\n",
		"served\n" + strings.Replace(counted, "goroutine", "threadcreate", 1),
		"served\n120 4 @ 0x43 0x44\n#\t0x44\tsync.(*Mutex).Unlock+0x24\t/go/mutex.go:20\n",
	} {
		if rec, err := read(text); err == nil {
			t.Errorf("%q: got %+v", text, rec)
		}
	}
}

func TestAPanicThatIsCutShort(t *testing.T) {
	for _, text := range []string{"served\npanic: boom\n", "12:00:00 panic: boom\n12:00:00 goroutine 1 [running]:\n"} {
		if rec := mustRead(t, text); len(rec.Exits) != 1 || rec.Exits[0].Cause != recording.Crash {
			t.Errorf("%q: got %+v, want a crash", text, rec.Exits)
		}
	}
}

func TestNewestFirstIsRefused(t *testing.T) {
	lines := slices.Collect(strings.Lines(mainWaits + senders(5)))
	slices.Reverse(lines)
	if _, err := read(strings.Join(lines, "")); err == nil || !strings.Contains(err.Error(), "newest line first") {
		t.Errorf("got %v", err)
	}
}

func TestHowTheyStarted(t *testing.T) {
	for name, test := range map[string]struct {
		last string
		want recording.Start
	}{
		"one after another": {"goroutine 315 [chan send]:\n" + sender, recording.Together},
		"one much later":    {"goroutine 316 [chan send]:\n" + sender, recording.Apart},
		"by another":        {"goroutine 200 [chan send]:\n" + strings.Replace(sender, "goroutine 1", "goroutine 2", 1), recording.Apart},
	} {
		if got := mustRead(t, senders(100)+test.last).Goroutines[0].Samples[0].Start; got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func eachLine(wrap func(line string) string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for line := range strings.Lines(text) {
			out.WriteString(wrap(strings.TrimSuffix(line, "\n")) + "\n")
		}
		return out.String()
	}
}

func prefixed(prefix string) func(string) string {
	return eachLine(func(line string) string { return prefix + line })
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

var wrappers = map[string]func(string) string{
	"fence":    func(s string) string { return "It hangs:\n```text\n$ kill -QUIT 7\n" + s + "```\nAny idea?\n" },
	"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"CR":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"spaces":   func(s string) string { return strings.ReplaceAll(s, "\t", "    ") },
	"no tabs":  func(s string) string { return strings.ReplaceAll(s, "\n\t", "\n") },
	"no gaps":  func(s string) string { return strings.ReplaceAll(s, "\n\n", "\n") },
	"web page": func(s string) string { return strings.ReplaceAll(s, "\t", "\u00a0 \u00a0") },
	"UTF-16": func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	},
	"deep in a log": func(s string) string { return strings.Repeat("served a request\n", 5000) + s },
	"indented":      prefixed("    "),
	"quoted":        prefixed("> "),
	"compose":       prefixed("api-1  | "),
	"journal":       prefixed("Mar 04 03:12:01 node api[71]: "),
	"kubectl":       prefixed("[pod/api-1/app] 2025-03-04T03:12:01.5Z "),
	"CRI":           prefixed("2025-03-04T03:12:01.5Z stderr F "),
	"rsyslog": func(s string) string {
		return prefixed("Mar  4 03:12:01 node api[71]: ")(strings.ReplaceAll(s, "\t", "#011"))
	},
	"two writers": eachLine(func(line string) string { return "api-1  | " + line + "\ndb-1   | flush(7)" }),
	"colours":     eachLine(func(line string) string { return "\x1b[31m" + line + "\x1b[0m" }),
	"Docker": eachLine(func(line string) string {
		return `{"log":` + quoted(line+"\n") + `,"stream":"stderr","time":"2025-03-04T03:12:01Z"}`
	}),
	"one JSON entry": func(s string) string { return `{"level":"info","msg":` + quoted(s) + "}\n" },
}

func TestWrappers(t *testing.T) {
	for _, text := range []string{
		quit + mainWaits + senders(3) + registers, caller + mainWaits + senders(3), counted,
		noBlock + asker, "panic: boom\n\n" + caller,
	} {
		want := mustRead(t, text)
		for name, wrap := range wrappers {
			got, err := read(wrap(text))
			if err != nil || outline(got) != outline(want) || endings(got) != endings(want) {
				t.Errorf("%s: got %q, %q, %v; want %q, %q", name, outline(got), endings(got), err, outline(want), endings(want))
			}
		}
	}
}

func TestTimes(t *testing.T) {
	rec := mustRead(t, prefixed("2025-03-04T03:12:00Z ")(counted)+prefixed("2025-03-04T03:17:00Z ")(quit+mainWaits+registers))
	first := time.Date(2025, 3, 4, 3, 12, 0, 0, time.UTC)
	second := first.Add(5 * time.Minute)
	if g := rec.Goroutines; len(g) != 2 || !g[0].Taken.Equal(first) || !g[1].Taken.Equal(second) ||
		g[0].Final || !g[1].Final || !rec.Exits[0].At.Equal(second) {
		t.Errorf("got %+v", rec)
	}
}

func TestDifferentStacksAreLimited(t *testing.T) {
	for _, test := range []struct{ stacks, nameLength int }{{100_000, 1}, {327, 200 << 10}} {
		parser, call := traceback.Dump.New(), []byte(strings.Repeat("f", test.nameLength)+"()")
		for i := range test.stacks + 1 {
			header, place := fmt.Appendf(nil, "goroutine %d [select]:", i+1), fmt.Appendf(nil, "f.go:%d", i)
			for _, line := range [][]byte{header, call, place} {
				parser.Take(paste.Line{Text: line})
			}
		}
		if _, err := parser.End(); err == nil || !strings.Contains(err.Error(), "different stacks") {
			t.Errorf("%+v and one more: got %v", test, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{quit + mainWaits + senders(2) + registers, counted, noBlock + asker, "panic: a\n" + caller} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rec, _ := read(text)
		for _, p := range rec.Goroutines {
			if p.Listed() < 0 || p.Total != nil && *p.Total < p.Listed() {
				t.Errorf("got a total of %v, with %d listed", p.Total, p.Listed())
			}
		}
		for _, e := range rec.Exits {
			if e.Asked != nil && *e.Asked < 0 || strings.Contains(e.Message, "\n") {
				t.Errorf("got %+v", e)
			}
		}
	})
}
