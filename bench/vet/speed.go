package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// speed times both tools on compiled packages. In the modules, go vet has its
// results for the dependencies cached, and lacks only those for the module.
func (b bench) speed() error {
	for _, module := range modules {
		dir, err := b.copyModule(module)
		if err != nil {
			return err
		}
		_, _ = output(dir, "go", "vet", "./...") // its findings do not matter
		if err := touchSources(dir); err != nil {
			return err
		}
		if err := b.race(module, dir, "./..."); err != nil {
			return err
		}
	}
	// The standard library cannot be edited, but go vet's flags are part of its cache key.
	return b.race("encoding/...", b.dir, "encoding/...", "-printf.funcs="+rand.Text())
}

func (b bench) race(name, dir, pattern string, vetFlags ...string) error {
	if _, err := output(dir, "go", "list", "-export", "-deps", "-test", pattern); err != nil {
		return err
	}
	ours, ourCPU, err := timed(dir, b.gctriage, "vet", pattern)
	if err != nil {
		return err
	}
	theirs, theirCPU, err := timed(dir, "go", append(append([]string{"vet"}, vetFlags...), pattern)...)
	if err != nil && !errors.As(err, new(*exec.ExitError)) { // it fails when it has findings
		return err
	}
	fmt.Printf("%s: gctriage vet %.2f s (CPU %.2f s), go vet %.2f s (CPU %.2f s), ratio %.2f\n",
		name, ours.Seconds(), ourCPU.Seconds(), theirs.Seconds(), theirCPU.Seconds(), ours.Seconds()/theirs.Seconds())
	return nil
}

func timed(dir, name string, args ...string) (wall, cpu time.Duration, err error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	start := time.Now()
	if err = cmd.Run(); cmd.ProcessState == nil {
		return 0, 0, err
	}
	return time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), err
}

// touchSources adds a new comment to each Go file.
func touchSources(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, fmt.Appendf(content, "\n// %s\n", rand.Text()), 0o666)
	})
}
