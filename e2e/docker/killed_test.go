package docker

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

func TestAKilledCommand(t *testing.T) {
	i := buildImage(t)
	for name, test := range map[string]struct {
		args    []string
		says    string
		setting bool
	}{
		"by garbage":  {[]string{"-live=130", "-rest=0"}, "Set GOMEMLIMIT", true},
		"by a leak":   {[]string{"-leak", "-rest=20ms"}, "has risen steadily", false},
		"by mappings": {[]string{"-mmap=400", "-rest=0"}, "mapped memory", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := killedAlone(t, i, test.args)
			c.wantExit("1")
			_, report := c.logs()
			first, _, _ := strings.Cut(report, "\n")
			words := strings.Join(strings.Fields(report), " ")
			if !strings.Contains(first, "killed") || !strings.Contains(words, test.says) || strings.Contains(report, "\nTry ") != test.setting {
				t.Errorf("want the kill in the first line, %q, and a setting: %v; got\n%s", test.says, test.setting, report)
			}
		})
	}
}

// After the kill, the log and Docker's record are all that is left. The advice must keep the next run alive.
func TestAPostMortem(t *testing.T) {
	i, dir, service := buildImage(t), t.TempDir(), []string{"/service", "-live=130", "-rest=0"}
	options := append(memory("256m"), ungoverned, "--env=GODEBUG=gctrace=1")
	c := i.start(t, options, service...)
	c.wantOOMKill()
	log, _ := exec.Command("docker", "logs", "--timestamps", c.id).CombinedOutput()
	for name, content := range map[string]string{"app.log": string(log), "inspect.json": docker(t, "inspect", c.id)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	report := string(harness.Output(t, harness.Gctriage(t), "analyze", "--go-version=1.26", dir))
	advice := regexp.MustCompile(`\nTry +(GOGC=\S+) (GOMEMLIMIT=\S+)`).FindStringSubmatch(report)
	if advice == nil || !strings.Contains(report, "killed for lack of memory") || !strings.Contains(report, "256 MiB") {
		t.Fatalf("want the kill, its limit and a setting; got\n%s", report)
	}
	i.start(t, append(options, "--env="+advice[1], "--env="+advice[2]), service...).wantExit("0")
}

// killedAlone runs the service under analyze, in a container that it fills. Before its victim's
// memory is free, the kernel sometimes kills one of gctriage's processes too; that run is repeated.
func killedAlone(t *testing.T, i image, args []string) (c container) {
	t.Helper()
	const tries = 3
	for range tries {
		c = i.start(t, append(memory("256m"), ungoverned, "--tmpfs=/tmp"),
			slices.Concat([]string{"/gctriage", "analyze", "-o", "/dev/stderr", "--", "/service"}, args)...)
		status := docker(t, "wait", c.id)
		if _, report := c.logs(); status != "137" && !strings.Contains(report, "that watched it was killed") {
			break
		}
		t.Log("gctriage was killed too")
	}
	return c
}
