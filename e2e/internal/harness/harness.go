// Package harness builds gctriage and runs the servers that the end-to-end
// tests need. A missing component fails a test; it never skips one.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const module = "github.com/gctriage/gctriage"

// Root is the repository's directory.
func Root(t testing.TB) string {
	t.Helper()
	return string(bytes.TrimSpace(Output(t, "go", "list", "-m", "-f", "{{.Dir}}", module)))
}

// Build compiles a package of this module or the root one, statically, and
// returns the executable's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(pkg))
	dir := ""
	if strings.HasPrefix(pkg, module+"/cmd/") {
		dir = Root(t) // with the versions that users get, not this module's
		// .ci/run links it once. The go command keeps this copy only if it is up to date.
		if linked := os.Getenv("E2E_LINKED_GCTRIAGE"); linked != "" {
			Output(t, "cp", linked, path)
		}
	}
	compile(t, dir, "build", "-o", path, pkg)
	return path
}

// BuildTests is Build for the tests of the package in the current directory.
func BuildTests(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tests")
	compile(t, "", "test", "-c", "-o", path)
	return path
}

func compile(t testing.TB, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go %q: %v\n%s", args, err, out)
	}
}

// Gctriage builds the command and returns its path.
func Gctriage(t testing.TB) string {
	t.Helper()
	return Build(t, module+"/cmd/gctriage")
}

// Image builds a Docker image that holds the executables in /, and nothing else. It returns its tag.
func Image(t testing.TB, executables ...string) string {
	t.Helper()
	dir, recipe := t.TempDir(), "FROM scratch\nCOPY"
	for _, path := range executables {
		if err := os.Link(path, filepath.Join(dir, filepath.Base(path))); err != nil {
			t.Fatal(err)
		}
		recipe += " " + filepath.Base(path)
	}
	if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(recipe+" /\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	tag := fmt.Sprintf("gctriage-e2e:%d", os.Getpid())
	Output(t, Require(t, "docker"), "build", "--quiet", "--tag", tag, dir)
	t.Cleanup(func() { Output(t, "docker", "rmi", "--force", tag) })
	return tag
}

// Require returns the path of an installed program.
func Require(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; .ci/run lists the packages to install", err)
	}
	return path
}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Serve starts cmd, waits until it accepts connections on address, and kills
// it when the test ends.
func Serve(t testing.TB, cmd *exec.Cmd, address string) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Both fail for a process that the test has stopped already.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	Eventually(t, cmd.Path+" listening on "+address, time.Minute, func() bool { return Listens(address) })
}

// Listens reports whether a server that the test started accepts connections yet.
func Listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Eventually polls until done holds, and fails the test after patience.
func Eventually(t testing.TB, what string, patience time.Duration, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no %s after %v", what, patience)
		}
	}
}

// Output runs a program to its end and returns its standard output.
func Output(t testing.TB, program string, args ...string) []byte {
	t.Helper()
	out, err := exec.Command(program, args...).Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		t.Fatalf("%s %q: %v\n%s\n%s", program, args, err, out, bytes.TrimSpace(exit.Stderr))
	} else if err != nil {
		t.Fatal(err)
	}
	return out
}

// Get returns the body of a reply from a server that the test started.
func Get(t testing.TB, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}
