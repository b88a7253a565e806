package child

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	modernLine = "gc 12 @0.505s 3%: 0.015+0.59+0.096 ms clock, 0.19+0.10/1.3/3.0+1.1 ms cpu, 4->4->2 MB, 5 MB goal, 0 MB stacks, 0 MB globals, 2 P\n"
	olderLine  = "gc 3 @3.182s 0%: 0.015+0.59+0.096 ms clock, 0.19+0.10/1.3/3.0+1.1 ms cpu, 4->4->2 MB, 5 MB goal, 12 P (forced)\n"
)

// writesOf cuts a line as the runtime writes it: each number, and each text between.
func writesOf(line string) []string {
	return regexp.MustCompile(`[0-9.]+|[^0-9.]+`).FindAllString(line, -1)
}

func sorted(writes ...string) (program, log string, lost int) {
	var own, lines bytes.Buffer
	s := sorter{program: &own, log: &lines}
	for _, write := range writes {
		s.sort([]byte(write))
	}
	s.release()
	s.abandon()
	return own.String(), lines.String(), s.lost
}

func TestRuntimeLinesAreTakenOut(t *testing.T) {
	for _, line := range []string{
		modernLine, olderLine, "GC forced\n", "scvg0: inuse: 3, idle: 60, sys: 63, released: 0, consumed: 63 (MB)\n",
		strings.Replace(modernLine, "%:", "% (checking for goroutine leaks):", 1),
		strings.Replace(modernLine, "2 P", "7 MB of a later release, 2 P", 1),
	} {
		for _, writes := range [][]string{{"a\n" + line + "b"}, slices.Concat([]string{"a\n"}, writesOf(line), []string{"b"})} {
			if program, log, _ := sorted(writes...); program != "a\nb" || log != line {
				t.Errorf("%q: program %q, log %q", writes, program, log)
			}
		}
	}
}

func TestOutputAtEveryPointOfALine(t *testing.T) {
	pieces := writesOf(modernLine)
	for _, own := range []string{"2026/01/02 15:04:05 hello\n", `{"level":"info"}` + "\n", "42%\r", "Name? "} {
		for at := range pieces {
			writes := slices.Insert(slices.Clone(pieces), at, own)
			if program, log, _ := sorted(writes...); program != own || log != modernLine {
				t.Errorf("%q before piece %d: program %q, log %q", own, at, program, log)
			}
		}
	}
}

func TestLookalikesStayTheProgramsOwn(t *testing.T) {
	for _, writes := range [][]string{
		{"gc is running\n"}, {"gc 3 done\n"}, {"running gc "}, {"gc "}, {"GC forced by admin\n"},
		{"\x00\xff\r"}, {"gc 1 @" + strings.Repeat("1", 1<<20)},
	} {
		if program, log, _ := sorted(writes...); program != strings.Join(writes, "") || log != "" {
			t.Errorf("%.40q: program %.40q, log %q", writes, program, log)
		}
	}
}

func TestLinesOfTwoProgramsAtOnceAreDropped(t *testing.T) {
	a, b := writesOf(modernLine), writesOf(modernLine)
	program, log, lost := sorted(slices.Concat(a[:9], b, a[9:], []string{olderLine})...)
	if program != "" || log != olderLine || lost != 2 {
		t.Errorf("program %q, log %q, %d lost; want only the later line, and 2 lost", program, log, lost)
	}
}

func TestLineCutShortByExitIsHiddenAndCounted(t *testing.T) {
	if program, log, lost := sorted("gc ", "3", "bye\n", " @", "0.008"); program != "bye\n" || log != "" || lost != 1 {
		t.Errorf("program %q, log %q, %d lost; want only bye, and 1 lost", program, log, lost)
	}
}

func FuzzSorter(f *testing.F) {
	f.Add("gc ", modernLine[3:40], "hello\n"+olderLine)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		program, log, _ := sorted(a, b, c)
		if len(program)+len(log) > len(a+b+c) {
			t.Errorf("more came out than went in: %q, %q", program, log)
		}
		for line := range strings.Lines(log) {
			if !isRuntimeStart([]byte(line)) || !isWhole([]byte(line)) {
				t.Errorf("%q in the log", line)
			}
		}
	})
}

func TestGoCommandsRunThroughTheMonitor(t *testing.T) {
	for _, c := range []struct{ command, goflags, want string }{
		{"go run . -exec x", "", "[go run -exec='m' . -exec x]"},
		{"go -C dir run -tags a -race ./cmd", "", "[go -C dir run -exec='m' -tags a -race ./cmd]"},
		{"go run -C=dir -exec sudo .", "", "[go run -C=dir -exec='m' sudo .]"},
		{"go test -C dir ./... -count=3 --exec=nice -args -exec", "", "[go test -C dir -exec='m' nice -count=1 ./... -count=3 -args -exec]"},
		{"go test", "-exec=nice -count=2", "[go test -exec='m' nice]"},
	} {
		args := strings.Fields(c.command)
		got, err := throughMonitor(args, c.goflags, []string{"m"})
		if !runsProgram(args) || err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.command, got, err, c.want)
		}
	}
	for _, command := range []string{"go", "go -C", "go build ./run", "cargo run"} {
		if runsProgram(strings.Fields(command)) {
			t.Errorf("%s was taken for go run or go test", command)
		}
	}
}
