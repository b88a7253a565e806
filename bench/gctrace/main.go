//go:build unix

// Gctrace measures gctriage analyze on large logs, beside grep.
//
//	go run ./gctrace [-gctriage BINARY] [-dir DIR] [-runs 3]
//
// It writes 2.2 GB of logs, and keeps them only in DIR. The parser's own
// benchmark is go test -bench . ./gctrace.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

func main() {
	binary := flag.String("gctriage", "", "the binary to measure; built if not given")
	dir := flag.String("dir", "", "where to keep the logs between runs")
	runs := flag.Int("runs", 3, "runs of each command; the median counts")
	flag.Parse()
	if err := run(*binary, *dir, *runs); err != nil {
		log.Fatal(err)
	}
}

func run(binary, dir string, runs int) error {
	scratch, err := os.MkdirTemp("", "gctrace-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if dir == "" {
		dir = scratch
	}
	if binary == "" {
		binary = filepath.Join(scratch, "gctriage")
		build := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/gctriage")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	const unbounded = math.MaxInt
	for _, l := range []struct {
		name                  string
		wrap                  func(string) string
		others, cycles, bytes int
	}{
		{"1GB-plain.log", plain, 99, unbounded, 1e9},
		{"1GB-docker.log", docker, 99, unbounded, 1e9},
		{"100k-cycles.log", plain, 0, 1e5, unbounded},
		{"1M-cycles.log", plain, 0, 1e6, unbounded},
	} {
		path := filepath.Join(dir, l.name)
		if _, missing := os.Stat(path); missing != nil {
			if err := writeLog(path, l.wrap, l.others, l.cycles, l.bytes); err != nil {
				return err
			}
		}
		if runs < 1 {
			continue
		}
		costs, err := compare(runs, []string{binary, "analyze", "--format", "json", path}, []string{"grep", "-c", " ms clock", path})
		if err != nil {
			return err
		}
		ours, grep := costs[0], costs[1]
		fmt.Printf("%-16s gctriage %8s in %9s   grep %8s   ratio %.1f\n", l.name,
			units.Seconds(ours.wall.Seconds()), ours.rss, units.Seconds(grep.wall.Seconds()), ours.wall.Seconds()/grep.wall.Seconds())
	}
	return nil
}

type cost struct {
	wall time.Duration
	rss  units.Bytes
}

// compare runs the commands in turn, and gives each one's median time and highest peak RSS.
func compare(runs int, commands ...[]string) ([]cost, error) {
	costs := make([]cost, len(commands))
	walls := make([][]time.Duration, len(commands))
	for range runs {
		for i, args := range commands {
			cmd := exec.Command(args[0], args[1:]...)
			// Writing to /dev/null, grep would stop at its first match.
			cmd.Stdout, cmd.Stderr = io.Discard, os.Stderr
			start := time.Now()
			if err := cmd.Run(); err != nil {
				return nil, fmt.Errorf("%s: %w", args[0], err)
			}
			walls[i] = append(walls[i], time.Since(start))
			rss := units.Bytes(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			if runtime.GOOS != "darwin" {
				rss *= units.KiB
			}
			costs[i].rss = max(costs[i].rss, rss)
		}
	}
	for i := range costs {
		slices.Sort(walls[i])
		costs[i].wall = walls[i][runs/2]
	}
	return costs, nil
}
