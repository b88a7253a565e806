package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// prepare builds what the cache lacks of a set, writes the inputs, and moves to
// their directory.
func prepare(ctx context.Context, set []program, cache string) (*runner, error) {
	cache, err := filepath.Abs(cache)
	if err != nil {
		return nil, err
	}
	r := &runner{cache: cache}
	if r.self, err = os.Executable(); err != nil {
		return nil, err
	}
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	r.goroot = strings.TrimSpace(string(root))
	for _, p := range set {
		if err := r.install(ctx, p); err != nil {
			return nil, fmt.Errorf("building %s: %w", p.name, err)
		}
	}
	dir := filepath.Join(cache, "inputs")
	for name, content := range inputs() {
		if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
			return nil, err
		}
	}
	return r, os.Chdir(dir)
}

func (r *runner) install(ctx context.Context, p program) error {
	if p.install == "" {
		return nil
	}
	if _, err := os.Stat(r.built(p)); err == nil {
		return nil
	}
	log.Println("building", p.install)
	cmd := exec.CommandContext(ctx, "go", "install", p.install)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOBIN="+filepath.Dir(r.built(p))), os.Stderr
	return cmd.Run()
}

// built is the path of a program that is installed here.
func (r *runner) built(p program) string {
	_, version, _ := strings.Cut(p.install, "@")
	return filepath.Join(r.cache, "bin", version, strings.Fields(p.command)[0])
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}
