package watch

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
)

// A process is what is kept of one lifetime: a log's cycles, or a service's readings.
type process struct {
	id        int
	key, name string
	// heard and analysed are the feed's count when it last spoke, and when it
	// was last analysed.
	heard, analysed int64
	heardAt         time.Time
	// forgot says that the window has moved past the first thing heard.
	forgot bool

	// cycles and their lines only grow at the end and shrink at the start, so
	// that an analysis can go on reading them without a copy.
	cycles     []gc.Cycle
	lines      []string
	releases   gc.Releases
	lastMarked units.Bytes

	readings []reading
	profiles []profiles
	// early are its first profiles, kept for captures after the window has moved past them.
	early []evidence.Item

	triggers *trigger.Set
	// reviewed is the number of the last cycle that the triggers have seen, and ended says
	// that it is known to be gone.
	reviewed uint32
	ended    bool
	// captured is the count of heard that a capture of its silence or its end has covered.
	captured int64

	result    *report.Process
	announced map[string]rules.Severity // by rule
}

func (p *process) recording() *recording.Recording {
	rec := &recording.Recording{Name: p.name}
	if len(p.cycles) > 0 {
		rec.Log = &recording.Log{Cycles: slices.Clip(p.cycles), Releases: p.releases, LastMarked: p.lastMarked}
	}
	for i := range p.readings {
		rec.Scrapes = append(rec.Scrapes, *p.readings[i].scrape)
	}
	for _, kept := range recording.Spread(p.profiles) {
		rec.Heaps, rec.Goroutines = append(rec.Heaps, kept.heaps...), append(rec.Goroutines, kept.goroutines...)
	}
	return rec
}

// profileNotes say what the newest profiles lack.
func (p *process) profileNotes() []string {
	if len(p.profiles) == 0 {
		return nil
	}
	return p.profiles[len(p.profiles)-1].Notes
}

// readingNotes are those of the newest reading from each exporter.
func (p *process) readingNotes() (notes []string) {
	seen := map[recording.Exporter]bool{}
	for _, r := range slices.Backward(p.readings) {
		if !seen[r.scrape.From] {
			seen[r.scrape.From], notes = true, append(notes, r.notes...)
		}
	}
	return notes
}

// items are the evidence for a bundle. A log's lines are joined only if that is
// opened.
func (p *process) items() (items []evidence.Item) {
	if lines := p.lines; len(lines) > 0 {
		items = append(items, evidence.Item{Name: p.name, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(strings.Join(lines, "\n") + "\n")), nil
		}})
	}
	for _, r := range p.readings {
		items = append(items, r.item)
	}
	for _, kept := range recording.Spread(p.profiles) {
		items = append(items, kept.Items...)
	}
	return items
}

// adopt takes a new analysis, and returns what is news in it. A finding is news
// once for each severity that it reaches, however often it comes and goes.
func (p *process) adopt(result *report.Process) (news []Event) {
	if result == nil {
		return nil
	}
	subject := ""
	if p.id > 1 || p.key != "" {
		subject = p.name
	}
	if p.result == nil && p.id > 1 {
		news = append(news, Event{Process: subject, Text: "A new process has appeared."})
	}
	p.result = result
	for _, f := range result.Findings {
		if before, known := p.announced[f.Rule]; !known || !before.AtLeast(f.Severity) {
			p.announced[f.Rule] = f.Severity
			event := Event{Process: subject, Rule: f.Rule, Severity: f.Severity, Text: f.Message}
			if f.Severity != rules.Info {
				event.Advice = f.Advice
			}
			news = append(news, event)
		}
	}
	return news
}
