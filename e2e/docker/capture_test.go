package docker

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// lineOf gives the place in the service that ends in a comment.
func lineOf(t *testing.T, comment string) string {
	source, err := os.ReadFile("service/main.go")
	before, _, found := strings.Cut(string(source), "// "+comment+"\n")
	if err != nil || !found {
		t.Fatalf("no line with %q: %v", comment, err)
	}
	return fmt.Sprintf("main.go:%d", 1+strings.Count(before, "\n"))
}

// captureVolume gives the options for a folder that outlives its containers.
func captureVolume(t *testing.T) []string {
	volume := docker(t, "volume", "create")
	t.Cleanup(func() { docker(t, "volume", "rm", volume) })
	return []string{"--volume=" + volume + ":/captures", "--env=GCTRIAGE_CAPTURE=/captures"}
}

func TestTheBlackBoxNamesTheLeak(t *testing.T) {
	i := buildImage(t)
	for name, test := range map[string]struct {
		options, args []string
		rule, line    string
	}{
		"governed": {memory("256m"), []string{"-hoard"}, "heap-growth", "the leak"},
		"observed": {
			append(memory("384m"), "--env=GCTRIAGE_GOVERNOR=observe"), []string{"-hoard"}, "heap-growth", "the leak",
		},
		"goroutines": {
			append(memory("96m"), "--env=GCTRIAGE_CAPTURE_TRACE=on"), []string{"-park=80", "-live=1"},
			"goroutine-leak", "the goroutine leak",
		},
	} {
		t.Run(name, func(t *testing.T) {
			volume := captureVolume(t)
			options := slices.Concat(test.options, volume)
			i.start(t, options, slices.Concat([]string{"/service", "-live=30", "-rest=25ms"}, test.args)...).wantOOMKill()
			i.start(t, options, "/service", "-live=1", "-rounds=10").wantExit("0") // the restart

			analyze := i.start(t, volume, "/gctriage", "analyze", "/captures")
			analyze.wantExit("0")
			report, _ := analyze.logs()
			t.Log(report)
			_, cause, _ := strings.Cut(report, "\nEvidence ")
			cause, _, _ = strings.Cut(cause, "\nNext ")
			if line := lineOf(t, test.line); !strings.Contains(report, "explain "+test.rule) ||
				!strings.Contains(cause, line) ||
				!strings.Contains(report, "CRITICAL") || strings.Contains(report, "\nTry ") {
				t.Errorf("want %s at %s as the cause, and no setting", test.rule, line)
			}
		})
	}
}

func TestADiskThatTakesNoCaptureHarmsNothing(t *testing.T) {
	i := buildImage(t)
	for cause, option := range map[string]string{
		"read-only file system": "--read-only", "no space left on device": "--tmpfs=/captures:size=4k",
	} {
		options := append(memory("256m"), option, "--env=GCTRIAGE_CAPTURE=/captures")
		c := i.start(t, options, "/service", "-live=150", "-rounds=150")
		c.wantExit("0")
		if _, log := c.logs(); strings.Count(log, "cannot write captures") != 1 || !strings.Contains(log, cause) {
			t.Errorf("want %q logged once; got\n%s", cause, log)
		}
	}
}
