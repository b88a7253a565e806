// Package guest runs a shell script on Debian's kernel in QEMU, with no network.
// fetch.sh, beside this file, downloads the kernel.
package guest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// A Machine is emulated even where it could run natively, so that it is the same everywhere.
type Machine struct {
	// Arch is amd64 or arm64.
	Arch string
	// Programs gives static executables by their names in the guest's /. Busybox's are on its PATH.
	Programs map[string]string
	// Options are more arguments for QEMU.
	Options []string
	// Patience is how long it may run.
	Patience time.Duration
}

var emulators = map[string]struct {
	program, console string
	options          []string
}{
	"amd64": {"qemu-system-x86_64", "ttyS0", nil},
	"arm64": {"qemu-system-aarch64", "ttyAMA0", []string{"-machine", "virt", "-cpu", "cortex-a72"}},
}

// firstProcess surrounds the script.
const firstProcess = `#!/busybox sh
/busybox mkdir /bin /proc /sys /tmp && /busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc && mount -t sysfs sys /sys && mount -t devtmpfs dev /dev && cd /tmp
%s
poweroff -f
`

// Run boots the machine, runs script as root in /tmp, and returns what the console showed.
func (m Machine) Run(t testing.TB, script string) string {
	t.Helper()
	emulator := emulators[m.Arch]
	programs := map[string]string{"busybox": m.fetched(t, "busybox")}
	maps.Copy(programs, m.Programs)
	initrd := filepath.Join(t.TempDir(), "initrd")
	if err := os.WriteFile(initrd, archive(t, programs, fmt.Sprintf(firstProcess, script)), 0o600); err != nil {
		t.Fatal(err)
	}
	args := slices.Concat(emulator.options, m.Options, []string{
		"-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-kernel", m.fetched(t, "vmlinuz"), "-initrd", initrd,
		"-append", "loglevel=1 panic=-1 console=" + emulator.console,
	})
	ctx, cancel := context.WithTimeout(t.Context(), m.Patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, harness.Require(t, emulator.program), args...).CombinedOutput()
	console := strings.ReplaceAll(string(out), "\r", "")
	if err != nil {
		t.Fatalf("qemu: %v (%v); its console ends with\n%s", err, ctx.Err(), console[max(0, len(console)-5000):])
	}
	return console
}

// fetched is the path of a file that fetch.sh has downloaded.
func (m Machine) fetched(t testing.TB, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	path := filepath.Join(cache, "gctriage-guest", m.Arch, name)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Fatalf("%v; run e2e/internal/guest/fetch.sh %s", err, m.Arch)
	}
	return path
}

// archive is the guest's file system in cpio's "newc" format, which the kernel unpacks as it boots.
func archive(t testing.TB, programs map[string]string, init string) []byte {
	t.Helper()
	var b bytes.Buffer
	add := func(name string, mode int, data []byte) {
		b.WriteString("070701")
		for _, field := range []int{0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
			fmt.Fprintf(&b, "%08x", field)
		}
		for _, part := range [][]byte{[]byte(name + "\x00"), data} {
			b.Write(part)
			b.Write(make([]byte, -b.Len()&3))
		}
	}
	const executable, directory = 0o100755, 0o40755
	for name, path := range programs {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		add(name, executable, data)
	}
	add("dev", directory, nil)
	add("init", executable, []byte(init))
	add("TRAILER!!!", 0, nil)
	return b.Bytes()
}
