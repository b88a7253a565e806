package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// oldFile enters a new directory, which holds the file "f".
func oldFile(t *testing.T) fs.FileInfo {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("f", []byte("old text"), 0o600), os.Chmod("f", 0o664))
	return stat(t, "f")
}

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info
}

// expect also checks that no temporary file is left.
func expect(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if hidden, _ := filepath.Glob(".*"); string(got) != want || hidden != nil {
		t.Errorf("%s holds %q (%v) beside %q, want %q alone", path, got, err, hidden, want)
	}
}

func put(text string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, result)
	}
}

func needRoot(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can act for another user")
	}
}

const otherUser = 1000

// asOtherUser gives this goroutine's thread another user's rights to files.
func asOtherUser(t *testing.T) {
	needRoot(t)
	runtime.LockOSThread()
	must(t, unix.Setfsuid(otherUser))
	t.Cleanup(func() { must(t, unix.Setfsuid(0)) })
}

func owner(info fs.FileInfo) [2]uint32 {
	s := info.Sys().(*syscall.Stat_t)
	return [2]uint32{s.Uid, s.Gid}
}

func TestFileStaysWhatItWas(t *testing.T) {
	tests := []struct {
		name    string
		prepare func(*testing.T)
		inPlace bool
	}{
		{"plain", func(*testing.T) {}, false},
		{"another's, for root", func(t *testing.T) {
			needRoot(t)
			must(t, os.Chown("f", otherUser, otherUser), os.Chmod("f", 0o750|fs.ModeSetgid))
		}, false},
		{"hard link", func(t *testing.T) { must(t, os.Link("f", "twin")) }, true},
		{"extended attribute", func(t *testing.T) {
			if err := unix.Setxattr("f", "user.origin", []byte("test"), 0); err != nil {
				t.Skip(err)
			}
		}, true},
		{"another's", func(t *testing.T) { must(t, os.Chmod(".", 0o777), os.Chmod("f", 0o666)); asOtherUser(t) }, true},
		{"closed directory", func(t *testing.T) { must(t, os.Chmod(".", 0o755), os.Chmod("f", 0o666)); asOtherUser(t) }, true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			oldFile(t)
			test.prepare(t)
			before := stat(t, "f")
			must(t, Check("f", Usual))
			if err := Write("f", Usual, put(strings.Repeat("x", 1<<16), io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
				t.Errorf("got %v, want the writer's error", err)
			}
			expect(t, "f", "old text")
			for _, text := range []string{"a text that is longer", "short", ""} {
				last := stat(t, "f")
				must(t, WriteBytes("f", []byte(text)))
				expect(t, "f", text)
				if now := stat(t, "f"); now.Mode() != before.Mode() || owner(now) != owner(before) || os.SameFile(last, now) != test.inPlace {
					t.Errorf("got %v %v, in place %v; want %v %v", now.Mode(), owner(now), os.SameFile(last, now), before.Mode(), owner(before))
				}
			}
		})
	}
}

func TestSymbolicLinks(t *testing.T) {
	oldFile(t)
	must(t, os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "deep"), os.Symlink("../new", "a/b/next"), os.Symlink("deep/next", "link"))
	for path, want := range map[string]bool{"a/new": true, "deep/../new": true, "new": false, "a/other": false} {
		if got := SameNewFile("link", path); got != want {
			t.Errorf("SameNewFile(link, %s) = %v, want %v", path, got, want)
		}
	}
	for _, text := range []string{"created", "replaced"} {
		must(t, Check("link", Usual), WriteBytes("link", []byte(text)))
		if expect(t, "a/new", text); stat(t, "link").Mode().IsRegular() {
			t.Error("the link became a file")
		}
	}
}

func TestRefusals(t *testing.T) {
	oldFile(t)
	must(t, os.Chmod("f", 0o444), os.Symlink("loop", "loop"), os.Symlink("missing/f", "lost"))
	for _, path := range []string{"f", "f/", "loop", "lost", "/dev/fd/9999"} {
		if Check(path, Usual) == nil || WriteBytes(path, nil) == nil {
			t.Errorf("%s was accepted", path)
		}
	}
	expect(t, "f", "old text")
}

func TestLongName(t *testing.T) {
	oldFile(t)
	name := strings.Repeat("n", 255)
	must(t, Check(name, Usual), WriteBytes(name, []byte("new")))
	expect(t, name, "new")
}

func TestDescriptorsAreAddedTo(t *testing.T) {
	oldFile(t)
	fd, err := unix.Open("f", unix.O_WRONLY|unix.O_APPEND, 0)
	must(t, err, os.Symlink(fmt.Sprint("/dev/fd/", fd), "link"))
	defer unix.Close(fd)
	for _, path := range []string{fmt.Sprint("/dev/fd/", fd), fmt.Sprint("/proc/self/fd/", fd), "link"} {
		must(t, Check(path, Usual), WriteBytes(path, []byte("+")))
	}
	expect(t, "f", "old text+++")
}

func TestPrivate(t *testing.T) {
	oldFile(t)
	must(t, os.WriteFile("linked", nil, 0o644), os.Link("linked", "twin"))
	for _, path := range []string{"new", "f", "linked"} {
		must(t, Check(path, Private), Write(path, Private, put("secret", nil)))
		if mode := stat(t, path).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v, want 0600", path, mode)
		}
	}
	must(t, os.Chmod(".", 0o777), os.Chmod("f", 0o666))
	asOtherUser(t)
	if !errors.Is(Check("f", Private), errNotPrivate) || !errors.Is(Write("f", Private, put("more", nil)), errNotPrivate) {
		t.Error("a secret went into another's open file")
	}
	expect(t, "f", "secret")
}

func TestSignalStopsAWrite(t *testing.T) {
	oldFile(t)
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			continue
		}
		err := Write("f", Usual, func(io.Writer) error {
			err := syscall.Kill(os.Getpid(), sig)
			<-t.Context().Done()
			return err
		})
		if !errors.Is(err, Interrupted{sig}) {
			t.Errorf("%v: got %v", sig, err)
		}
		expect(t, "f", "old text")
	}
}
