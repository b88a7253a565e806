//go:build unix

// Trace compares what gctriage and go tool trace need to give a large trace's MMU.
//
//	go run ./trace [-trace FILE] [-mb 50] [-runs 3]
//
// It records the trace unless FILE exists.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gctriage/gctriage/bench/cost"
	"github.com/gctriage/gctriage/internal/base/units"
)

func main() {
	path := flag.String("trace", "", "the trace to read, or where to keep the one recorded")
	megabytes := flag.Int64("mb", 50, "least size of the trace to record")
	runs := flag.Int("runs", 3, "runs of each tool, in turn")
	flag.Parse()
	if err := run(*path, *megabytes*1e6, *runs); err != nil {
		log.Fatal(err)
	}
}

func run(path string, size int64, runs int) error {
	dir, err := os.MkdirTemp("", "gctriage-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if path == "" {
		path = filepath.Join(dir, "server.trace")
	}
	if _, err := os.Stat(path); err != nil {
		if err := record(path, size); err != nil {
			return err
		}
	}
	// Both are built first, so that the go command's own work is not counted.
	ours, theirs := filepath.Join(dir, "gctriage"), filepath.Join(dir, "trace")
	for program, pkg := range map[string]string{ours: "./cmd/gctriage", theirs: "cmd/trace"} {
		if out, err := exec.Command("go", "build", "-C", "..", "-o", program, pkg).CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
		}
	}
	var a, b cost.Runs
	for range runs {
		if err := errors.Join(a.Add(analyze(ours, path)), b.Add(view(theirs, path))); err != nil {
			return err
		}
	}
	info, err := os.Stat(path)
	if err != nil || runs < 1 {
		return err
	}
	fmt.Printf("%.0f MB of trace, %s, median of %s\n\n", float64(info.Size())/1e6, runtime.Version(), units.Plural(runs, "run"))
	fmt.Println("| | CPU | Peak RSS |\n|---|---|---|")
	fmt.Printf("| `gctriage analyze` | %s | %v |\n", units.Seconds(a.CPU()), units.Bytes(a.RSS()))
	fmt.Printf("| `go tool trace` | %s | %v |\n", units.Seconds(b.CPU()), units.Bytes(b.RSS()))
	fmt.Printf("| Ratio | %.1f× | %.0f× |\n", b.CPU()/a.CPU(), b.RSS()/a.RSS())
	return nil
}

func analyze(program, path string) (*os.ProcessState, error) {
	cmd := exec.Command(program, "analyze", "--format", "json", path)
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), `"window_seconds"`) {
		return nil, errors.Join(fmt.Errorf("gctriage gave no MMU: %.300s", out), err)
	}
	return cmd.ProcessState, nil
}

// view starts the viewer, asks for one curve, and stops it.
func view(program, path string) (*os.ProcessState, error) {
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	defer stop()
	cmd := exec.CommandContext(ctx, program, "-http=127.0.0.1:0", path)
	cmd.Env = append(os.Environ(), "BROWSER=true") // a command that opens nothing
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	err = errors.New("go tool trace never listened")
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "listening on "); ok {
			err = fetch(url + "/mmu?mode=plot&flags=stw|background|assist")
			break
		}
	}
	stop()
	_ = cmd.Wait() // it was killed
	return cmd.ProcessState, err
}

func fetch(url string) error {
	reply, err := http.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err := io.Copy(io.Discard, reply.Body); err != nil || reply.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("%s: %s", url, reply.Status), err)
	}
	return nil
}
