package rules

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// parked is so many goroutines on a stack, whose functions are innermost first.
type parked struct {
	count        int64
	state, stack string
	// minutes are their waits, in turn.
	minutes []int
	creator string
	start   recording.Start
	leaked  bool
}

func dumpOf(groups ...parked) recording.GoroutineProfile {
	var p recording.GoroutineProfile
	for _, g := range groups {
		s := recording.GoroutineSample{Count: g.count, State: g.state, Start: g.start, Leaked: g.leaked, Waits: map[time.Duration]int64{}}
		for function := range strings.FieldsSeq(g.stack) {
			s.Stack = append(s.Stack, &recording.Frame{Function: function, File: "app/x.go", Line: 7})
		}
		for i := 0; g.minutes != nil && i < int(g.count); i++ {
			s.Waits[time.Duration(g.minutes[i%len(g.minutes)])*time.Minute]++
		}
		if g.start != recording.UnknownStart {
			s.CreatedBy = &recording.Frame{Function: cmp.Or(g.creator, "main.handle"), File: "app/x.go", Line: 3}
		}
		p.Samples = append(p.Samples, s)
	}
	p.Total = new(p.Listed())
	return p
}

func judgeDumps(t *testing.T, dumps ...recording.GoroutineProfile) (*Finding, Result) {
	t.Helper()
	s, err := summary.Build(&recording.Recording{Goroutines: dumps}, summary.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result := Evaluate(s, model.New(s))
	return find(result, "goroutine-leak"), result
}

const (
	readLoop = "net/http.(*persistConn).readLoop"
	onSocket = "internal/poll.runtime_pollWait internal/poll.(*FD).Read "
	serve    = " net/http.(*conn).serve"
)

func clients(n int64) parked { return parked{count: n, state: "IO wait", stack: onSocket + serve} }

// attended are what net/http runs beside a handler whose client is still there.
func attended(n int64) parked {
	return parked{count: n, state: "IO wait", stack: onSocket + "net/http.(*connReader).backgroundRead"}
}

func handlers(n int64, state string) parked {
	return parked{count: n, state: state, stack: "main.h" + serve}
}

// Each case is suspect at its count, and not at one fewer.
func TestOneDumpSuggestsALeak(t *testing.T) {
	busy := func(n int64) parked { return parked{count: n, state: "runnable", stack: "main.compute"} }
	for _, test := range []struct {
		name, advice string
		suspect      parked
		besides      []parked
	}{
		{"a nil channel", "nil channel", parked{count: 50, state: "chan receive (nil chan)", stack: "main.f"}, nil},
		{"a long send", "nobody reads", parked{count: 50, state: "chan send", stack: "main.worker", minutes: []int{10}}, []parked{clients(5000)}},
		{"a shorter send", "nobody reads", parked{count: 100, state: "chan send", stack: "main.f", minutes: []int{9}}, nil},
		{"senders beyond the clients", "nobody reads", parked{count: 201, state: "chan send", stack: "main.f"}, []parked{clients(100), busy(900)}},
		{"handlers at an old lock", "never released", parked{count: 100, state: "semacquire", stack: "sync.(*Mutex).Lock main.f" + serve}, []parked{clients(300)}},
		{"handlers without clients", "never cancelled", handlers(400, "select"), []parked{attended(300), clients(900)}},
		{"bodies, with debug=1", "resp.Body.Close", parked{count: 100, stack: readLoop}, []parked{clients(5000)}},
		{"bodies, beside some being read", "resp.Body.Close", parked{count: 400, state: "select", stack: "runtime.selectgo " + readLoop},
			[]parked{{count: 300, state: "IO wait", stack: onSocket + "net/http.(*bodyEOFSignal).Read main.f"}}},
		{"HTTP/2 bodies", "resp.Body.Close", parked{count: 100, stack: "net/http.(*http2clientStream).writeRequest"}, nil},
		{"idle connections", "new Transport", parked{count: 1200, state: "IO wait", stack: onSocket + readLoop},
			[]parked{{count: 200, state: "select", stack: "net/http.(*persistConn).roundTrip main.f"}}},
		{"as many as the clients", "new Transport", parked{count: 1800, state: "IO wait", stack: onSocket + readLoop}, []parked{clients(2000)}},
		{"contexts", "never cancelled", parked{count: 100, stack: "context.propagateCancel.func1"}, nil},
		{"rows", "rows.Close", parked{count: 100, stack: "database/sql.(*Rows).awaitDone"}, nil},
		{"transactions beyond the requests", "tx.Rollback", parked{count: 161, stack: "database/sql.(*Tx).awaitDone"},
			[]parked{{count: 80, state: "select", stack: "main.f" + serve}}},
		{"databases", "sql.Open", parked{count: 100, stack: "database/sql.(*DB).connectionOpener"}, nil},
		{"gRPC connections", "ClientConn", parked{count: 1000, stack: "google.golang.org/grpc/internal/grpcsync.(*CallbackSerializer).run"}, nil},
		{"gRPC streams", "gRPC stream", parked{count: 150, stack: "google.golang.org/grpc.newClientStreamWithParams.func4"},
			[]parked{{count: 50, stack: "google.golang.org/grpc.(*clientStream).RecvMsg main.f"}}},
		{"tickers", "Ticker.Stop", parked{count: 1000, state: "select", stack: "main.(*janitor).run"}, nil},
		{"by number alone", "each one can end", parked{count: 1000, stack: "main.f"}, nil},
		{"a quarter of all", "nobody sends", parked{count: 2000, state: "chan receive", stack: "main.f"}, []parked{busy(6000)}},
		{"workers for each request", "nobody sends", parked{count: 1000, state: "chan receive", stack: "main.worker", start: recording.Apart}, nil},
		{"of all ages", "never cancelled", parked{count: 100, state: "select", stack: "main.f", minutes: []int{10, 20, 30}}, nil},
	} {
		f, _ := judgeDumps(t, dumpOf(append(test.besides, test.suspect)...))
		if f == nil || f.Severity != Warning || !strings.Contains(f.Advice, test.advice) || !strings.Contains(f.Headline, "cannot prove") {
			t.Errorf("%s: got %+v, want a suggestion with %q", test.name, f, test.advice)
		}
		test.suspect.count--
		if f, _ := judgeDumps(t, dumpOf(append(test.besides, test.suspect)...)); f != nil {
			t.Errorf("%s, with one fewer: got %+v", test.name, f)
		}
	}
}

func TestManyGoroutinesThatAreNoLeak(t *testing.T) {
	const n = 5000
	old := []int{15, 30, 60}
	helper := parked{count: n, state: "chan receive", stack: "main.f", minutes: old, start: recording.Apart}
	for name, groups := range map[string][]parked{
		"idle clients":        {clients(n)},
		"websockets":          {{count: n, state: "IO wait", stack: onSocket + "main.read", minutes: old}, helper},
		"long polls":          {{count: n, state: "select", stack: "main.h" + serve, minutes: old}, attended(n), helper},
		"HTTP/2 streams":      {{count: n, stack: "main.poll golang.org/x/net/http2.(*serverConn).runHandler"}, helper},
		"gRPC streams":        {{count: n, stack: "main.watch google.golang.org/grpc.(*Server).handleStream"}, helper},
		"named workers":       {{count: n, stack: "main.worker"}},
		"workers held up":     {{count: n, state: "chan send", stack: "main.worker", start: recording.Together}},
		"a pool that grew":    {{count: n, state: "chan receive", stack: "example.org/web.(*workerPool).run", minutes: old, start: recording.Apart}},
		"started by main":     {{count: n, state: "chan receive", stack: "main.f", start: recording.Together, creator: "main.main"}},
		"started together":    {{count: 999, state: "chan receive", stack: "main.f", minutes: old, start: recording.Together}},
		"idle since one time": {{count: 999, state: "chan receive", stack: "main.f", minutes: old[:2]}},
		"an idle HTTP pool": {
			{count: 500, state: "IO wait", stack: onSocket + readLoop, minutes: old},
			{count: 500, state: "select", stack: "net/http.(*persistConn).writeLoop", minutes: old},
		},
	} {
		f, result := judgeDumps(t, dumpOf(groups...))
		if f != nil || len(result.Notes) != 1 || len(result.Checked) > 0 {
			t.Errorf("%s: got %+v, the notes %q, and %q as checked", name, f, result.Notes, result.Checked)
		}
	}
}

func TestAProvedLeak(t *testing.T) {
	leaked := dumpOf(parked{count: 2, stack: "runtime.chansend1 main.f", leaked: true},
		parked{count: 1, stack: "runtime.block main.main runtime.main", leaked: true})
	leaked.OnlyLeaked, leaked.Total = true, nil
	whole := dumpOf(parked{count: 2, stack: "runtime.chansend1 main.f"}, clients(900))
	for _, dumps := range [][]recording.GoroutineProfile{{leaked}, {leaked, whole}, {whole, leaked}} {
		f, _ := judgeDumps(t, dumps...)
		if f == nil || f.Headline != provedHeadline || !strings.Contains(f.Message, "wake 2 goroutines. 2 wait in main.f") {
			t.Fatalf("got %+v", f)
		}
		if total, known := f.Evidence[summary.Goroutines]; known != (len(dumps) == 2) || known && total.Value != 902 {
			t.Errorf("of %d profiles: got %+v goroutines", len(dumps), total)
		}
	}
}

func TestALogOfManyDumps(t *testing.T) {
	var dumps []recording.GoroutineProfile
	for i := range int64(500) {
		dumps = append(dumps, dumpOf(parked{count: 1 + i, stack: "main.f"}))
	}
	if f, _ := judgeDumps(t, dumps...); f == nil || !strings.Contains(f.Message, "rose by 499, and there are 500 now") {
		t.Errorf("got %+v", f)
	}
}

func TestSeveralDumps(t *testing.T) {
	sending := func(n int64, minutes ...int) parked {
		return parked{count: n, state: "chan send", stack: "main.f", minutes: minutes}
	}
	receiving := func(n int64) parked { return parked{count: n, state: "chan receive", stack: "main.g"} }
	at := func(minute int, groups ...parked) recording.GoroutineProfile {
		p := dumpOf(groups...)
		p.Taken = time.Date(2025, 3, 4, 3, minute, 0, 0, time.UTC)
		return p
	}
	final, cut := at(1, receiving(5)), at(1, receiving(5))
	final.Final, cut.Total = true, nil
	for name, test := range map[string]struct {
		first, last recording.GoroutineProfile
		want        string
	}{
		"a rise":                {at(1, receiving(5)), at(2, receiving(900)), "rose by 895"},
		"given in reverse":      {at(2, receiving(900)), at(1, receiving(5)), "rose by 895"},
		"across a restart":      {final, at(2, receiving(900)), ""},
		"from a part":           {cut, at(2, receiving(900)), ""},
		"more clients":          {at(1, clients(5)), at(2, clients(905), receiving(1800)), ""},
		"more than the clients": {at(1, clients(5)), at(2, clients(905), receiving(1801)), "1,801 more wait in main.g"},
		"senders with clients":  {at(1, clients(5)), at(2, clients(905), sending(900)), "900 more wait in main.f"},
		"a level pool":          {at(1, receiving(9000)), at(2, receiving(9000)), ""},
		"parked on purpose": {
			at(1, parked{count: 300, state: "select (no cases)", stack: "main.park"}),
			at(2, parked{count: 300, state: "select (no cases)", stack: "main.park"}), "",
		},
		"a level queue":    {at(1, sending(300)), at(2, sending(300)), ""},
		"level, but stuck": {at(1, sending(300, 20)), at(2, sending(300, 21)), "for up to 21 min"},
		"level handlers without clients": {
			at(1, handlers(300, "chan receive")), at(2, handlers(300, "chan receive")), "300 wait in main.h",
		},
		"more long polls": {at(1, clients(5)), at(2, attended(900), handlers(900, "select")), ""},
		"more stuck handlers": {
			at(1, clients(5)), at(2, attended(900), handlers(900, "chan receive")), "900 more wait in main.h",
		},
		"one moment in two forms": {
			dumpOf(parked{count: 300, stack: "main.f"}), dumpOf(sending(300)), "It has 300 goroutines. 300 wait in main.f",
		},
	} {
		f, _ := judgeDumps(t, test.first, test.last)
		if (f == nil) != (test.want == "") || f != nil && !strings.Contains(f.Message, test.want) {
			t.Errorf("%s: got %+v, want %q", name, f, test.want)
		}
	}
}
