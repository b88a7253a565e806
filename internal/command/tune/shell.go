package tune

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/capture/child"
)

// runShell runs the command of --load or --reset, with no trial's setting and no GC
// log. It returns once all that the command started has ended. Close the result.
func runShell(ctx context.Context, command string, stdout, stderr io.Writer) (*child.Result, error) {
	shell := []string{"sh", "-c", command}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/C", command}
	}
	return child.Run(ctx, child.Command{Args: shell, Stdout: stdout, Stderr: stderr, Plain: true, Grace: exitDelay})
}

// outputTail keeps the end of a command's output, to say why it failed.
type outputTail struct{ tail []byte }

func (l *outputTail) Write(p []byte) (int, error) {
	const keep = 16 << 10
	if l.tail = append(l.tail, p...); len(l.tail) > 2*keep {
		l.tail = l.tail[:copy(l.tail, l.tail[len(l.tail)-keep:])]
	}
	return len(p), nil
}

// quote gives the line that explains most, ready to end a sentence.
func (l *outputTail) quote() string {
	lines := strings.Split(string(bytes.TrimSpace(l.tail)), "\n")
	line := lines[len(lines)-1]
	if i := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	}); i >= 0 {
		line = lines[i]
	} else if len(lines) > 1 && strings.HasPrefix(line, "exit status ") {
		line = lines[len(lines)-2] // the last is go run's
	}
	if line == "" {
		return ""
	}
	return fmt.Sprintf(": %.160s", strings.TrimSpace(line))
}

// quoteEnd is quote for a script, whose last line often says only that a step failed.
func (l *outputTail) quoteEnd() string {
	const most = 3
	var lines []string
	for line := range strings.Lines(string(l.tail)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, fmt.Sprintf("%.160s", line))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return ": " + strings.Join(lines[max(len(lines)-most, 0):], " | ")
}
