//go:build linux

package heap_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

var arm64 = flag.String("arm64", "", "try arm64 in QEMU, with the `directory` that fetch-arm64.sh filled")

// guestScript is the guest's first process. Each reading prints its truth, report and errors between marks.
const guestScript = `#!/busybox sh
/busybox mkdir /bin /proc /tmp && /busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc && mount -t devtmpfs dev /dev && cd /tmp && mkfifo input && ulimit -c unlimited
try() {
	mark="@@$1" how=$2 && shift 2 && rm -f truth core
	GOTRACEBACK=crash "$@" <>input >truth 2>/dev/null &
	while [ ! -s truth ] && kill -0 $!; do sleep 1; done
	target=$!
	if [ $how = core ]; then kill -ABRT $!; wait; target="--exe $1 core"; fi
	/gctriage heap --format=json --max-stop=5m $target >report 2>errors
	kill -KILL $!; wait
	echo $mark; cat truth; echo $mark; cat report; echo $mark; cat errors; echo $mark
}
`

// TestArm64 boots a machine with no network for each release, and judges its reports here.
func TestArm64(t *testing.T) {
	if *arm64 == "" {
		t.Skip("it takes minutes; ask for it with -arm64")
	}
	t.Setenv("GOARCH", "arm64")
	gctriage := harness.Gctriage(t)
	for _, release := range releases(*allReleases) {
		t.Run(release, func(t *testing.T) {
			files := map[string]string{"gctriage": gctriage, "busybox": filepath.Join(*arm64, "busybox")}
			for _, n := range []names{dwarf, stripped} {
				files[string(n)] = build(t, planted.Build{Release: release, Flags: n.flags()})
			}
			runs := map[string]string{
				"dwarf-idle":      "pid /dwarf",
				"dwarf-loaded":    "pid /dwarf -load",
				"stripped-loaded": "pid /stripped -load",
			}
			if release == runtime.Version() {
				runs["dwarf-core"] = "core /dwarf -load"
			}
			script := guestScript
			for name, run := range runs {
				script += fmt.Sprintf("try %s %s\n", name, run)
			}
			console := boot(t, files, script+"poweroff -f\n")
			for _, name := range slices.Sorted(maps.Keys(runs)) {
				t.Run(name, func(t *testing.T) {
					var truth planted.Truth
					parts := strings.Split(console, "@@"+name)
					if len(parts) != 5 || json.Unmarshal([]byte(parts[1]), &truth) != nil {
						t.Fatalf("no reading on the console:\n%.5000s", console)
					}
					n, _, _ := strings.Cut(name, "-")
					check(t, outcome{stdout: parts[2], stderr: parts[3]}.report(t), truth, names(n))
				})
			}
		})
	}
}

// boot runs script in a guest that has the given files in /, and returns what it printed.
func boot(t *testing.T, files map[string]string, script string) string {
	var archive bytes.Buffer
	const executable, directory = 0o100755, 0o40755
	for name, path := range files {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		addToArchive(&archive, name, executable, data)
	}
	addToArchive(&archive, "dev", directory, nil)
	addToArchive(&archive, "init", executable, []byte(script))
	addToArchive(&archive, "TRAILER!!!", 0, nil)
	initrd := filepath.Join(t.TempDir(), "initrd")
	if err := os.WriteFile(initrd, archive.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	console, err := exec.CommandContext(ctx, harness.Require(t, "qemu-system-aarch64"),
		"-machine", "virt", "-cpu", "cortex-a72", "-smp", "2", "-m", "3G", "-nic", "none", "-nographic", "-no-reboot",
		"-kernel", filepath.Join(*arm64, "vmlinuz"), "-initrd", initrd, "-append", "loglevel=1 panic=-1",
	).CombinedOutput()
	if err != nil {
		t.Fatalf("qemu: %v\n%.5000s", err, console)
	}
	return string(console)
}

// addToArchive writes an entry in cpio's "newc" format, which the kernel unpacks as it boots.
func addToArchive(archive *bytes.Buffer, name string, mode int, data []byte) {
	archive.WriteString("070701")
	for _, field := range []int{0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(archive, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name + "\x00"), data} {
		archive.Write(part)
		archive.Write(make([]byte, -archive.Len()&3))
	}
}
