//go:build linux

package heap_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/guest"
	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

var arm64 = flag.Bool("arm64", false, "try arm64 in QEMU")

// guestScript defines a reading. Each prints its truth, report and errors between marks.
const guestScript = `mkfifo input && ulimit -c unlimited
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
	if !*arm64 {
		t.Skip("it takes minutes; ask for it with -arm64")
	}
	t.Setenv("GOARCH", "arm64")
	gctriage := harness.Gctriage(t)
	for _, release := range releases(*allReleases) {
		t.Run(release, func(t *testing.T) {
			files := map[string]string{"gctriage": gctriage}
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
			console := guest.Machine{
				Arch: "arm64", Programs: files, Options: []string{"-smp", "2", "-m", "3G"}, Patience: 10 * time.Minute,
			}.Run(t, script)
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
