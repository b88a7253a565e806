package metrics

import (
	"bytes"
	"errors"
	"regexp"
	"unicode"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// Kind finds Prometheus text among other text.
var Kind = paste.Kind{
	Words: []string{
		"go_memstats_", "go_gc_duration", "go_gc_cycles", "go_gc_gogc", "go_gc_heap", "go_cpu_classes", "go_build_info",
		"go_goroutine", "go_memory_", "go.memory.", "go_config_gogc", "go.config.gogc", "runtime_go_", "runtime.go.",
	},
	Begin: begin,
	New:   func() paste.Parser { return &passage{grouper: newGrouper()} },
}

// begin finds a comment of the format, or a sample of the runtime that runs to the end of the line.
func begin(line []byte) int {
	if at := bytes.Index(line, []byte("# ")); at >= 0 && metadata.Match(line[at:]) {
		return at
	}
	at := bytes.Index(line, []byte("go_"))
	if at < 0 {
		at = bytes.Index(line, []byte("go."))
	}
	if at < 0 || len(line) > maxLineSize {
		return -1
	}
	inName := func(r rune) bool { return r == '.' || r == '_' || unicode.IsLetter(r) }
	at = len(bytes.TrimRightFunc(line[:at], inName))
	at = len(bytes.TrimSuffix(line[:at], []byte(`{"`)))
	if s, ok := parseSample(string(line[at:])); ok && isRuntimeSeries(s.name) {
		return at
	}
	return -1
}

// A passage is samples and their comments.
type passage struct{ *grouper }

var comment = regexp.MustCompile(`^# (HELP |TYPE |UNIT |EOF$)`)

func (p *passage) Take(l paste.Line) bool {
	line := bytes.TrimSpace(l.Text)
	if len(line) == 0 || !comment.Match(line) && !isSample(line) {
		return false
	}
	if len(p.readings) <= maxScrapes && len(line) <= maxLineSize {
		before := len(p.readings)
		if p.line(line); len(p.readings) > before {
			p.readings[before].logged = l.Time()
		}
	}
	return true
}

// isSample does not parse labels, since a service may export a hundred thousand series.
func isSample(line []byte) bool {
	if open, end := bytes.IndexByte(line, '{'), bytes.LastIndexByte(line, '}'); open == nameLength(line) && end > open {
		line = append([]byte("name"), line[end+1:]...)
	}
	_, ok := parseSample(string(line))
	return ok
}

func (p *passage) End() (*recording.Recording, error) {
	rec, err := p.recording()
	if errors.Is(err, ErrNoGoSeries) {
		return nil, nil
	}
	return rec, err
}
