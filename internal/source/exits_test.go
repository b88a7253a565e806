package source

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

var noon = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)

// logOfRun is a log of a process that began so many seconds after noon, and collected each 10 s for a minute.
// A prefix gets the time.
func logOfRun(began int, prefix string) string {
	var log strings.Builder
	for n := 1; n <= 6; n++ {
		if prefix != "" {
			fmt.Fprintf(&log, prefix, noon.Add(time.Duration(began+10*n)*time.Second).Format(time.RFC3339))
		}
		fmt.Fprintf(&log, "gc %d @%d.0s 1%%: 0.1+1+0.1 ms clock, 0.2+0/1/0+0.2 ms cpu, 400->400->200 MB, 400 MB goal, 2 P\n", n, 10*n)
	}
	return log.String()
}

func kernelKill(at, pid int, program string) string {
	return fmt.Sprintf("%s host kernel: memory: usage 524288kB, limit 524288kB, failcnt 9\n"+
		"%[1]s host kernel: Memory cgroup out of memory: Killed process %d (%s) total-vm:900000kB, anon-rss:520000kB, "+
		"file-rss:0kB, shmem-rss:0kB\n", noon.Add(time.Duration(at)*time.Second).Format(time.RFC3339), pid, program)
}

// described is a container of kubectl describe, which was killed if it has a lifetime.
func described(name, limit string, began, lived int) string {
	text := "  " + name + ":\n    State: Running\n"
	if at := func(s int) string { return noon.Add(time.Duration(s) * time.Second).Format(time.RFC1123Z) }; lived > 0 {
		text += fmt.Sprintf("    Last State: Terminated\n      Reason: OOMKilled\n      Exit Code: 137\n"+
			"      Started: %s\n      Finished: %s\n", at(began), at(began+lived))
	}
	return text + "    Restart Count: 1\n    Limits:\n      memory: " + limit + "\n"
}

func podOf(name string, containers ...string) string {
	return "Name: " + name + "\nNamespace: shop\nContainers:\n" + strings.Join(containers, "")
}

// endsOf gives each process's own end as "!", those of other runs as "?", their witnesses, and its limit.
func endsOf(all []*recording.Recording) string {
	var lines []string
	for _, rec := range all {
		line, limit := rec.Name+":", ""
		for _, e := range rec.Exits {
			if e.Limit != nil {
				limit = " " + e.Limit.String()
			}
			if e.Cause != recording.NoKill {
				line += fmt.Sprintf(" %s%d", map[bool]string{false: "!", true: "?"}[e.OtherRun], 1+len(e.Also))
			}
		}
		lines = append(lines, line+limit)
	}
	return strings.Join(lines, "; ")
}

func TestExitsGoToTheirProcess(t *testing.T) {
	app, sidecar := described("app", "512Mi", 0, 65), described("proxy", "64Mi", 0, 0)
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"kills of one program":      {[]string{kernelKill(0, 7, "api") + kernelKill(900, 8, "api")}, "a (api): ?1 !1 512 MiB"},
		"and of another":            {[]string{kernelKill(0, 7, "api") + kernelKill(9, 8, "db")}, "a (api): !1 512 MiB; a (db): !1 512 MiB"},
		"one record twice":          {[]string{kernelKill(0, 7, "api"), kernelKill(0, 7, "api")}, "a (api): !1 512 MiB"},
		"two witnesses":             {[]string{kernelKill(64, 7, "api"), podOf("web-1", app, sidecar)}, "a (web-1/app): !2 512 MiB"},
		"a log without times":       {[]string{logOfRun(0, ""), kernelKill(65, 7, "api")}, "a: !1 512 MiB"},
		"its last line, too":        {[]string{logOfRun(0, "") + "signal: killed\n", kernelKill(65, 7, "api")}, "a: !2 512 MiB"},
		"a child's kill":            {[]string{strings.Replace(logOfRun(0, ""), "gc 3", "signal: killed\ngc 3", 1)}, "a:"},
		"the run before":            {[]string{logOfRun(70, "%s "), podOf("web-1", app)}, "a: ?1 512 MiB"},
		"by time":                   {[]string{logOfRun(0, "%s ") + logOfRun(70, "%s "), podOf("web-1", app)}, "a (run 1): !1 512 MiB; a (run 2): 512 MiB"},
		"by lifetime":               {[]string{logOfRun(0, ""), podOf("web-1", described("app", "512Mi", 0, 3600))}, "a: ?1 512 MiB"},
		"by pid":                    {[]string{logOfRun(0, "%s host api[7]: ") + kernelKill(65, 7, "api") + logOfRun(70, "%s host api[8]: ")}, "a (host api[7]): !1 512 MiB; a (host api[8]): 512 MiB"},
		"another program's journal": {[]string{logOfRun(0, "%s host api[7]: ") + kernelKill(65, 9, "db")}, "a:; a (db): !1 512 MiB"},
		"by pod": {[]string{logOfRun(0, "[pod/web-1/app] %s ") + logOfRun(0, "[pod/web-10/app] %s "), podOf("web-1", app, sidecar)},
			"a (web-1/app): !1 512 MiB; a (web-10/app):"},
		"the sidecar's kill":  {[]string{logOfRun(0, ""), podOf("web-1", described("proxy", "64Mi", 0, 65))}, "a:; b (web-1/proxy): !1 64 MiB"},
		"only a limit":        {[]string{logOfRun(0, ""), podOf("web-1", described("app", "1Gi", 0, 0))}, "a: 1 GiB"},
		"one of two, unnamed": {[]string{logOfRun(0, ""), podOf("web-1", described("app", "1Gi", 0, 0), sidecar)}, "a:"},
	} {
		var set evidence.Set
		for i, content := range c.files {
			set.Items = append(set.Items, text(string(rune('a'+i)), content))
		}
		if got := endsOf(mustRead(t, set)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
