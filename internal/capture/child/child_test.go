package child

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// programs are what the test binary does when it is run as "BINARY act NAME".
var programs = map[string]func(args []string){
	"collect": func([]string) {
		fmt.Println(os.Getenv("GODEBUG"))
		_, _ = io.Copy(os.Stdout, os.Stdin)
		collect(3)
		fmt.Fprint(os.Stderr, "unfinished")
	},
	"die": func([]string) {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Hour)
	},
	"fail": func([]string) { os.Exit(3) },
	// Timestamps land inside the runtime's lines, next to its numbers.
	"chatter": func([]string) {
		var both sync.WaitGroup
		both.Go(func() {
			for i := range chatterLines {
				fmt.Fprintf(os.Stderr, "2026/01/02 line %d\n", i)
			}
		})
		collect(chatterCycles)
		both.Wait()
	},
	"hold": func([]string) {
		held := bytes.Repeat([]byte{1}, int(200*units.MiB))
		time.Sleep(time.Hour)
		runtime.KeepAlive(held)
	},
	"nap": func([]string) { time.Sleep(200 * time.Millisecond) },
	// It names each signal, and ends shortly after the first unless told to stay.
	"serve": func(args []string) {
		signals := make(chan os.Signal, 8)
		signal.Notify(signals, passedSignals...)
		collect(1)
		fmt.Fprint(os.Stderr, "ready> ")
		for sig := range signals {
			fmt.Printf("got %v\n", sig)
			if len(args) == 0 {
				time.AfterFunc(10*pollInterval, func() { os.Exit(0) })
			}
		}
	},
	// It stands for gctriage.
	"call": func(args []string) {
		r, err := Run(context.Background(), Command{Args: args, Stdout: os.Stdout, Stderr: os.Stderr, Foreground: true})
		if err != nil {
			panic(err)
		}
		fmt.Printf("report: %d program, error %v\n", len(r.Programs), r.Err())
	},
}

func collect(cycles int) {
	for range cycles {
		runtime.GC()
	}
	runtime.ReadMemStats(new(runtime.MemStats)) // waits until the last line is printed
}

const chatterLines, chatterCycles = 20_000, 100

func TestMain(m *testing.M) {
	if status, ok := RunHelper(os.Args[1:]); ok {
		syscall.Exit(status)
	}
	if len(os.Args) > 2 && os.Args[1] == "act" {
		programs[os.Args[2]](os.Args[3:])
		syscall.Exit(0) // without the race detector's second of sleep
	}
	// Under nohup or in a background job, the tests' programs would inherit
	// these signals ignored. A handled one reaches them in its default state.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

func act(t *testing.T, name string, args ...string) []string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return append([]string{self, "act", name}, args...)
}

func run(t *testing.T, c Command) *Result {
	t.Helper()
	r, err := Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func logOf(t *testing.T, r *Result) string {
	t.Helper()
	if len(r.Programs) != 1 || r.Programs[0].Log == nil {
		t.Fatalf("programs %+v, notes %q; want one program with a log", r.Programs, r.Evidence.Notes)
	}
	f, err := r.Programs[0].Log.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	text, _ := io.ReadAll(f)
	return string(text)
}

// A transcript collects output while a test waits for parts of it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *transcript) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *transcript) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *transcript) await(t *testing.T, want string) {
	t.Helper()
	eventually(t, "output "+want, func() bool { return strings.Contains(b.String(), want) })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestRunMeasuresAndPassesThrough(t *testing.T) {
	t.Setenv("GODEBUG", "madvdontneed=1,gctrace=0")
	var stdout, stderr bytes.Buffer
	r := run(t, Command{
		Args: act(t, "collect", "--password=secret"), Env: []string{"GOGC=400"},
		Stdin: strings.NewReader("typed"), Stdout: &stdout, Stderr: &stderr,
	})
	if want := "madvdontneed=1,gctrace=1\ntyped"; stdout.String() != want || stderr.String() != "unfinished" {
		t.Errorf("stdout %q, stderr %q; want %q and unfinished", &stdout, &stderr, want)
	}
	if log := logOf(t, r); strings.Count(log, "(forced)\n") != 3 {
		t.Errorf("log %q, want three forced cycles", log)
	}
	u := r.Programs[0].Usage
	if u.GoVersion != runtime.Version() || u.GOGC != "400" || !u.Traced || u.Wall <= 0 || r.Err() != nil {
		t.Errorf("usage %+v, error %v", u, r.Err())
	}
	if r.Evidence.Name != "child.test" || len(r.Evidence.Items) != 2 {
		t.Errorf("evidence %+v, want a log and a usage, named after the program alone", r.Evidence)
	}
}

func TestLinesThatTheUserAskedForAreShown(t *testing.T) {
	t.Setenv("GODEBUG", "gctrace=1")
	var stderr bytes.Buffer
	r := run(t, Command{Args: act(t, "collect"), Stderr: &stderr})
	if want := logOf(t, r) + "unfinished"; stderr.String() != want {
		t.Errorf("stderr %q, want %q", &stderr, want)
	}
}

func TestFailure(t *testing.T) {
	r := run(t, Command{Args: act(t, "fail")})
	if err := r.Err(); err == nil || !strings.HasSuffix(err.Error(), "exited with status 3") || len(r.Programs) != 1 {
		t.Errorf("error %v with %d programs, want status 3 and its measurements", err, len(r.Programs))
	}
}

func TestCommandsThatCannotRun(t *testing.T) {
	for _, args := range [][]string{nil, {"no-such-program"}, {"./no/such"}, {t.TempDir()}} {
		if _, err := Run(t.Context(), Command{Args: args}); err == nil || !strings.Contains(err.Error(), "; ") {
			t.Errorf("%q: error %v, want a cause and a next step", args, err)
		}
	}
}

func TestServerIsFollowedLiveAndStopped(t *testing.T) {
	var stderr, live transcript
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, err := Start(ctx, Command{Args: act(t, "serve", "stay"), Stderr: &stderr, Live: &live, Grace: 50 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	stderr.await(t, "ready> ")
	live.await(t, "(forced)\n")
	if _, known := p.CPU(); known != (runtime.GOOS == "linux") {
		t.Errorf("CPU so far known: %v on %s", known, runtime.GOOS)
	}
	if got := p.Cycles(); got != 1 {
		t.Errorf("%d cycles so far, want 1", got)
	}
	cancel()
	r, err := p.Wait()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if !r.Stopped || r.Err() != nil || logOf(t, r) != live.String() {
		t.Errorf("stopped %v, error %v, live %q; want a clean stop and the whole log", r.Stopped, r.Err(), live.String())
	}
}
