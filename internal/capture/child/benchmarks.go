package child

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/benchline"
)

// maxOutputLine is where a line that does not end is read as it stands.
const maxOutputLine = 64 << 10

// runsBenchmarks knows a test binary's flag, which go test makes of -bench. It may stand
// within the command of a shell.
func runsBenchmarks(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "-test.bench") })
}

// A benchmarkFilter takes a test's standard output, and keeps only the testing package's
// lines about benchmarks. The rest is the program's, and has no place in a bundle.
type benchmarkFilter struct {
	kept    io.Writer
	joiner  benchline.Joiner
	unended []byte
}

func (f *benchmarkFilter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		f.unended = append(f.unended, part...)
		if part[len(part)-1] == '\n' || len(f.unended) > maxOutputLine {
			f.keep(f.joiner.Read(f.unended))
			f.unended = f.unended[:0]
		}
	}
	return len(p), nil
}

// finish marks a benchmark that the program's end cut short.
func (f *benchmarkFilter) finish() {
	f.keep(f.joiner.Read(f.unended))
	f.keep(f.joiner.End())
}

func (f *benchmarkFilter) keep(lines []benchline.Line) {
	for _, line := range lines {
		_, _ = io.WriteString(f.kept, line.String()) // a full disk must not disturb the run
	}
}

// tapBenchmarks passes the command's standard output on, and keeps its benchmarks in
// PID.bench. Call finish once the command has ended.
func (m *monitor) tapBenchmarks() (finish func(), err error) {
	file, err := newLogFile(m.dir.path(fileOf(os.Getpid(), ".bench")))
	if err != nil {
		return nil, err
	}
	filter := &benchmarkFilter{kept: file}
	m.cmd.Stdout, m.cmd.WaitDelay = io.MultiWriter(m.cmd.Stdout, filter), outputDelay
	return func() {
		filter.finish()
		if err := file.close(); err != nil {
			m.note("The benchmarks' results are cut short: %v.", err)
		}
	}, nil
}
