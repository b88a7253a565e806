package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	module = "github.com/gctriage/gctriage"
	// killedStatus is how docker run reports SIGKILL, here the kernel's OOM kill.
	killedStatus = 128 + 9
	// patience is the longest that a container may run: over twenty times the usual.
	patience = time.Minute
)

// An image holds /gctriage, /workload and /workload-large, and nothing else.
type image struct {
	tag string
	dir string // has the same files, outside Docker
}

// buildImage takes gctriage from the given path, or else builds it from the tree.
func buildImage(ctx context.Context, gctriage string) (i image, err error) {
	i.tag = uniqueName()
	if i.dir, err = os.MkdirTemp("", "gctriage-safety"); err != nil {
		return i, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(i.dir)
		}
	}()
	const workloadPackage = module + "/bench/safety/workload"
	if err := errors.Join(
		i.addGctriage(ctx, gctriage),
		compile(ctx, "", "-o", filepath.Join(i.dir, "workload"), workloadPackage),
		compile(ctx, "", "-o", filepath.Join(i.dir, "workload-large"), "-tags=large", workloadPackage),
	); err != nil {
		return i, err
	}
	// Unlike docker build, an import shares no layer with another run's image.
	archive := filepath.Join(i.dir, "image.tar")
	pack := exec.CommandContext(ctx, "tar", "-cf", archive, "-C", i.dir, "gctriage", "workload", "workload-large")
	if _, err := output(pack); err != nil {
		return i, err
	}
	_, err = output(exec.CommandContext(ctx, "docker", "import", "--change", "LABEL run="+i.tag, archive, i.tag))
	return i, err
}

func (i image) gctriage() string { return filepath.Join(i.dir, "gctriage") }

func (i image) addGctriage(ctx context.Context, path string) error {
	if path != "" {
		binary, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(i.gctriage(), binary, 0o755)
	}
	// From the root module, for the versions that users get.
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return err
	}
	return compile(ctx, string(bytes.TrimSpace(root)), "-o", i.gctriage(), module+"/cmd/gctriage")
}

func (i image) remove() {
	os.RemoveAll(i.dir)
	if _, err := output(exec.Command("docker", "rmi", "--force", i.tag)); err != nil {
		log.Print(err)
	}
}

// command prepares to run args in a new container, which is removed when it or ctx ends.
func (i image) command(ctx context.Context, name string, options []string, args ...string) *exec.Cmd {
	run := []string{"run", "--rm", "--name", name, "--log-driver=none", "--cpus=2"}
	cmd := exec.CommandContext(ctx, "docker", slices.Concat(run, options, []string{i.tag}, args)...)
	cmd.Cancel = func() error {
		// The client goes first, or it might create the container after its removal.
		err := cmd.Process.Kill()
		_ = exec.Command("docker", "rm", "--force", name).Run() // fails if it is gone already
		return err
	}
	return cmd
}

// confined gives the options for no network, and a limit that swap cannot stretch.
func confined(sizeMiB int) []string {
	size := fmt.Sprintf("%dm", sizeMiB)
	return []string{"--network=none", "--memory", size, "--memory-swap", size}
}

func uniqueName() string { return "gctriage-safety-" + strings.ToLower(rand.Text()[:12]) }

func compile(ctx context.Context, dir string, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(cmd)
	return err
}

// output gives a command's standard output, even if it fails.
func output(cmd *exec.Cmd) ([]byte, error) {
	text, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(exit.Stderr))
	}
	return text, err
}

func exitedWith(err error, status int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == status
}
