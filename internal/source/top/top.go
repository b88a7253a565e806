// Package top reads the text of pprof's top command, of a heap or a CPU profile.
package top

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// A whole profile of a large service has some ten thousand rows, and no line is as long.
const (
	maxRows     = 100_000
	maxListings = 1000
	longestLine = 4096
)

// Kind is a session of pprof: its command, its header, its prompts and their listings, or any part of that.
var Kind = paste.Kind{
	Words: []string{
		"tool pprof ", "(pprof) ", "Type: cpu", "inuse_space", "inuse_objects", "alloc_space", "alloc_objects",
		"Showing nodes accounting", "B total (", "flat  flat%", "flat flat%", "flat\tflat%",
	},
	Begin: begin,
	New:   func() paste.Parser { return &session{} },
}

const (
	prompt  = "(pprof)"
	command = `(?:go tool pprof|pprof -)`
	summary = `(?:Showing nodes accounting for (` + number + `), \S+% of (` + number + `) total$` +
		`|(` + number + `) of (` + number + `) total \( *\S+%\)$)` // before Go 1.9
	// Types of other profiles begin a passage too, so that their rows are not taken for a CPU's.
	types   = `\w+_space|\w+_objects|cpu|samples|delay|contentions|goroutine\w*`
	columns = `flat\s+flat%\s+sum%\s+cum\s+cum%`
)

var (
	opening = regexp.MustCompile(`(?:^|[\s$#>])(` + command + `|\(pprof\) |Type: (?:` + types + `)$|` +
		summary + `|` + columns + `|` + figures + `)`)

	commandLine  = regexp.MustCompile(command)
	typeLine     = regexp.MustCompile(`^Type: (\w+)$`)
	timeLine     = regexp.MustCompile(`^Time: (.*)`)
	durationLine = regexp.MustCompile(`^Duration: (` + number + `)`)
	summaryLine  = regexp.MustCompile(`^` + summary)
	droppedLine  = regexp.MustCompile(`^Dropped (\d{1,9}) nodes? \(cum <= (` + number + `)\)`)
	columnsLine  = regexp.MustCompile(`^` + columns)

	// The name of a saved profile has every type in it, so only flags and commands count.
	typeFlag   = regexp.MustCompile(`\s--?(?:sample_index[= ]["']?(\w+)|((?:inuse|alloc)_(?:space|objects))\b)`)
	typeURL    = regexp.MustCompile(`/pprof/(heap|allocs)\b`)
	typePrompt = regexp.MustCompile(`^(?:sample_index\s*=\s*(\w+)|((?:inuse|alloc)_(?:space|objects)))$`)
	baseFlag   = regexp.MustCompile(`\s--?(?:diff_)?base[= ]|/pprof/(?:heap|allocs)\?\S*seconds=`)
	filterFlag = regexp.MustCompile(`(?:^|\s--?)(?:tag)?(?:focus|ignore|hide|show|show_from|prune_from)\s*[= ]\s*\S`)
)

func begin(line []byte) int {
	if len(line) > longestLine || bytes.IndexByte(line, '%') < 0 && !bytes.Contains(line, []byte("pprof")) &&
		!bytes.Contains(line, []byte("Type: ")) {
		return -1
	}
	if m := opening.FindSubmatchIndex(line); m != nil {
		return m[2]
	}
	return -1
}

// A header is what holds for every listing, until the next command or header.
type header struct {
	// sampleType is a name, or an index of one.
	sampleType           string
	taken                time.Time
	duration             time.Duration
	subtracted, filtered bool
	// told counts the times that a type was given.
	told int
}

// A session gathers listings, each under what was said before it.
type session struct {
	header
	// afterCommand says that the command's own header is still to come.
	afterCommand bool
	listings     []*listing
	open         *listing
	rows         int
}

func (s *session) Take(l paste.Line) bool {
	if len(l.Text) > longestLine {
		return false
	}
	// A pasted page may have spaces that do not break.
	line := strings.TrimSpace(strings.ReplaceAll(string(l.Text), "\u00a0", " "))
	if r, ok := parseRow(line); ok {
		s.addRow(r)
		return true
	}
	return s.takeHeading(line) || s.takeHeader(line) || s.takeTyped(line)
}

func (s *session) start() *listing {
	s.open, s.afterCommand = &listing{header: s.header}, false
	if len(s.listings) <= maxListings {
		s.listings = append(s.listings, s.open)
	}
	return s.open
}

func (s *session) addRow(r row) {
	if s.rows++; s.rows > maxRows {
		return
	}
	if s.open == nil || s.open.restartsAt(r) {
		s.start()
	}
	s.open.rows = append(s.open.rows, r)
}

// takeHeading reads the lines that stand right above the rows.
func (s *session) takeHeading(line string) bool {
	if m := summaryLine.FindStringSubmatch(line); m != nil {
		l := s.start()
		l.total, l.headed = parseValue(m[2]+m[4]), true
		l.negative, l.modern = strings.HasPrefix(m[1]+m[3], "-"), m[1] != ""
	} else if m := droppedLine.FindStringSubmatch(line); m != nil && s.open != nil {
		s.open.dropped, s.open.droppedRows = parseValue(m[2]).most(), parseValue(m[1]).amount
	} else if columnsLine.MatchString(line) {
		if s.open == nil || len(s.open.rows) > 0 {
			s.start()
		}
		s.open.headed = true
	} else {
		return false
	}
	return true
}

// takeHeader reads what pprof says of the profile.
func (s *session) takeHeader(line string) bool {
	if m := typeLine.FindStringSubmatch(line); m != nil {
		if !s.afterCommand {
			s.header = header{told: s.told}
		}
		s.sampleType, s.told, s.afterCommand = m[1], s.told+1, false
	} else if m := timeLine.FindStringSubmatch(line); m != nil {
		s.taken = clock.Find(m[1])
	} else if m := durationLine.FindStringSubmatch(line); m != nil && parseValue(m[1]).kind == nanoseconds {
		s.duration = time.Duration(max(0, parseValue(m[1]).amount))
	} else if line == "Active filters:" {
		s.filtered = true
	} else {
		return false
	}
	s.open = nil
	return true
}

// takeTyped reads what the user typed, to the shell or to pprof.
func (s *session) takeTyped(line string) bool {
	if typed, ok := strings.CutPrefix(line, prompt); ok {
		typed = strings.TrimSpace(typed)
		if m := typePrompt.FindStringSubmatch(typed); m != nil {
			s.sampleType, s.told = m[1]+m[2], s.told+1
		}
		s.open, s.filtered = nil, s.filtered || filterFlag.MatchString(typed)
		// With its input from a pipe, pprof goes on right after the prompt, and a command may be unseen.
		if last := strings.LastIndex(typed, prompt); last >= 0 {
			s.sampleType, typed = "", strings.TrimSpace(typed[last+len(prompt):])
		}
		s.takeHeading(typed)
		return true
	}
	if !commandLine.MatchString(line) {
		return false
	}
	s.header = header{subtracted: baseFlag.MatchString(line), filtered: filterFlag.MatchString(line), told: s.told + 1}
	if m := typeFlag.FindStringSubmatch(line); m != nil {
		s.sampleType = m[1] + m[2]
	} else if m := typeURL.FindStringSubmatch(line); m != nil {
		s.sampleType = string(defaultMeasure[m[1]])
	}
	s.open, s.afterCommand = nil, true
	return true
}

// defaultMeasure is what pprof shows of each of net/http/pprof's profiles.
var defaultMeasure = map[string]recording.Measure{"heap": recording.InUseBytes, "allocs": recording.AllocatedBytes}

func (s *session) End() (*recording.Recording, error) {
	if s.rows > maxRows || len(s.listings) > maxListings {
		return nil, fmt.Errorf("more than %s rows or %s listings of pprof, which is the limit; give the profile itself",
			units.Count(maxRows), units.Count(maxListings))
	}
	rec, first := &recording.Recording{}, &listing{}
	for _, l := range s.listings {
		if !l.settle() {
			continue
		}
		// One profile has one total of each type, so another total has lost its own header.
		if l.header != first.header {
			first = l
		} else if math.Abs(l.total.amount-first.total.amount) > l.total.rounding+first.total.rounding {
			l.header = header{}
		}
		if measure := l.measure(); measure != "" {
			rec.Heaps = append(rec.Heaps, l.heap(measure))
		} else {
			rec.CPU = rec.CPU.Better(l.cpu())
		}
	}
	if rec.Heaps == nil && rec.CPU == nil {
		return nil, nil
	}
	return rec, nil
}
