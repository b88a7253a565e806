// Package metrics reads the Go runtime's series from Prometheus or OpenMetrics
// text, as client_golang and OpenTelemetry name them, and a few that count requests.
// It leaves every other series unparsed.
package metrics

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// maxScrapes is a day's readings at one a second, twice over.
	maxScrapes = 200_000
	// maxLineSize bounds the lines that are parsed; longer ones are passed over.
	maxLineSize = 64 << 10
	// maxBuckets is far above the 163 that the runtime's histograms have.
	maxBuckets = 1000
)

// ErrNoGoSeries is returned for metrics that are not those of a Go runtime.
var ErrNoGoSeries = errors.New("the metrics have no go_gc_* or go_memstats_* series, nor OpenTelemetry's; " +
	"register client_golang's Go collector, or use /debug/vars or /debug/pprof")

var metadata = regexp.MustCompile(`^# (HELP "?[\w:.]+"? ` +
	`|TYPE "?[\w:.]+"? (counter|gauge|histogram|summary|untyped|unknown|info)\b)`)

// Sniff reports whether head begins Prometheus or OpenMetrics text.
func Sniff(head []byte) bool {
	samples, others := 0, 0
	for line := range strings.Lines(string(head)) {
		line = strings.TrimSpace(line)
		s, isSample := parseSample(line)
		switch {
		case metadata.MatchString(line), isSample && isRuntimeSeries(s.name):
			return true
		case isSample && strings.Contains(s.name, "_"):
			samples++
		case line != "" && line[0] != '#':
			// Room for a date or the headers of curl -i, but not for a log.
			if others++; others > 12 {
				return false
			}
		}
	}
	return samples >= 3 && others <= 1
}

func isRuntimeSeries(name string) bool { return wanted[name] || instrumentOf(name) != "" }

// Read returns the scrapes in the text, and notes on it. A series that comes
// again begins another scrape. Scrapes of several processes, as a federation
// endpoint gives them, differ in Instance.
func Read(r io.Reader) (*recording.Recording, error) {
	in := bufio.NewReaderSize(r, maxLineSize)
	g := newGrouper()
	for overlong := false; len(g.readings) <= maxScrapes; {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			// The format ends every line, so this one's number may be cut.
			g.cutShort = !overlong && isRuntimeSeries(string(nameOf(bytes.TrimSpace(line))))
			break
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if err == nil && !overlong {
			// Files joined with cat each bring their own byte order mark.
			g.line(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))))
		}
		overlong = err != nil
	}
	return g.recording()
}
