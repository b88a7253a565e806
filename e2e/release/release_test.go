// Package release_test installs gctriage in each documented way, and uses it
// away from the checkout.
package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

const module = "github.com/gctriage/gctriage"

func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

// clone holds the committed files alone, on a branch called main. It has no
// history, because the go command cannot fetch from a shallow one.
func clone(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "clone")
	run(t, "", nil, "git", "clone", "--quiet", harness.Root(t), dir)
	run(t, dir, nil, "git", "checkout", "--quiet", "--orphan", "release")
	run(t, dir, nil, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "--quiet", "-m", "Release")
	run(t, dir, nil, "git", "branch", "-M", "main")
	run(t, dir, nil, "git", "remote", "remove", "origin")
	return dir
}

// fromClone sends the go command to a clone for this module, and for no other.
func fromClone(dir string) []string {
	return []string{"GOPRIVATE=" + module, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module}
}

func doesTheMainJob(t *testing.T, gctriage string) {
	t.Helper()
	goroot := strings.TrimSpace(run(t, "", nil, "go", "env", "GOROOT"))
	out := run(t, t.TempDir(), nil, gctriage, "analyze", "--details", "--memory", "256MiB", "--",
		filepath.Join(goroot, "bin", "gofmt"), "-l", filepath.Join(goroot, "src", "net"))
	if !strings.Contains(out, "Peak RSS") || !strings.Contains(out, "What if") {
		t.Errorf("no report in:\n%s", out)
	}
}

func TestInstall(t *testing.T) {
	dir := clone(t)
	t.Run("from a clone", func(t *testing.T) {
		bin := t.TempDir()
		run(t, dir, []string{"GOBIN=" + bin}, "go", "install", "./cmd/gctriage")
		doesTheMainJob(t, filepath.Join(bin, "gctriage"))
	})
	t.Run("by module path", func(t *testing.T) {
		bin := t.TempDir()
		run(t, bin, append(fromClone(dir), "GOBIN="+bin), "go", "install", module+"/cmd/gctriage@main")
		doesTheMainJob(t, filepath.Join(bin, "gctriage"))
		if version := run(t, bin, nil, "./gctriage", "--version"); !strings.HasPrefix(version, "gctriage v") {
			t.Errorf("--version gives %q", version)
		}
	})
	t.Run("from an archive", func(t *testing.T) {
		dist := t.TempDir()
		run(t, dist, nil, filepath.Join(dir, "scripts", "release.sh"), "v9.9.9", dist, runtime.GOOS+"/"+runtime.GOARCH)
		name := "gctriage_v9.9.9_" + runtime.GOOS + "_" + runtime.GOARCH
		run(t, dist, nil, "sha256sum", "--check", "checksums.txt")
		run(t, dist, nil, "tar", "xzf", name+".tar.gz")
		gctriage := filepath.Join(dist, name, "gctriage")
		doesTheMainJob(t, gctriage)
		if version := run(t, dist, nil, gctriage, "--version"); !strings.HasPrefix(version, "gctriage v9.9.9 ") {
			t.Errorf("--version gives %q", version)
		}
	})
	t.Run("as libraries", func(t *testing.T) {
		service, env := t.TempDir(), fromClone(dir)
		source := "package main\n\nfunc main() {}\n"
		for _, pkg := range []string{"governor/auto", "flat", "resp", "gctrace"} {
			source = strings.Replace(source, "\n", "\nimport _ \""+module+"/"+pkg+"\"\n", 1)
		}
		if err := os.WriteFile(filepath.Join(service, "main.go"), []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		run(t, service, env, "go", "mod", "init", "example.com/service")
		run(t, service, env, "go", "get", module+"@main")
		run(t, service, env, "go", "build", "-o", "service", ".")
		run(t, service, nil, "./service")
		if info := run(t, service, nil, "go", "version", "-m", "service"); strings.Count(info, "\tdep\t") != 1 {
			t.Errorf("the service links more than this module:\n%s", info)
		}
	})
}
