package docker

import (
	"slices"
	"strings"
	"testing"
)

func TestAKilledCommand(t *testing.T) {
	i := buildImage(t)
	for name, test := range map[string]struct {
		args    []string
		says    string
		setting bool
	}{
		"by garbage":  {[]string{"-live=130", "-rest=0"}, "Set GOMEMLIMIT", true},
		"by a leak":   {[]string{"-leak", "-rest=20ms"}, "heap-growth", false},
		"by mappings": {[]string{"-mmap=400", "-rest=0"}, "mapped memory", false},
	} {
		t.Run(name, func(t *testing.T) {
			options := append(memory("256m"), ungoverned, "--tmpfs=/tmp")
			c := i.start(t, options, slices.Concat([]string{"/gctriage", "analyze", "-o", "/dev/stderr", "--", "/service"}, test.args)...)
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
