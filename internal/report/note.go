package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/summary"
)

// A Topic is what a note casts doubt on, which decides where it is shown.
type Topic int

// The topics, in the order in which JSON lists their notes.
const (
	// OnAdvice belongs beside the recommendation, or says why there is none.
	OnAdvice Topic = iota
	// OnReserve says what the recommendation leaves room for. The reader need do nothing about it.
	OnReserve
	// OnInput is a doubt about the sources. It holds for every figure, so each
	// command that shows figures must show it too.
	OnInput
	// OnPrediction says what the predictions assume.
	OnPrediction
	// OnAnalysis qualifies the findings, or says why there is none.
	OnAnalysis
	// OnWhatIf repeats the warning of a prediction that the user asked for.
	OnWhatIf
)

// A Note is a doubt or a caveat, as whole sentences.
type Note struct {
	Topic Topic
	Text  string
}

// MarshalJSON gives the text alone.
func (n Note) MarshalJSON() ([]byte, error) { return json.Marshal(n.Text) }

// Notes are all of a process's doubts and caveats, by topic.
type Notes []Note

// Add puts a note after the others of its topic.
func (n *Notes) Add(topic Topic, format string, args ...any) {
	at := len(*n)
	for at > 0 && (*n)[at-1].Topic > topic {
		at--
	}
	// Clipped, since copies of a process share the list.
	*n = slices.Insert(slices.Clip(*n), at, Note{topic, fmt.Sprintf(format, args...)})
}

// AddAll adds notes that are whole already.
func (n *Notes) AddAll(topic Topic, texts []string) {
	for _, text := range texts {
		n.Add(topic, "%s", text)
	}
}

// On gives the text of the notes on some topics.
func (n Notes) On(topics ...Topic) (texts []string) {
	for _, note := range n {
		if slices.Contains(topics, note.Topic) {
			texts = append(texts, note.Text)
		}
	}
	return texts
}

// Caveats are the notes that belong beside the recommendation.
func (n Notes) Caveats() []string { return n.On(OnAdvice, OnReserve) }

// Remarks are the notes that a report lists on their own.
func (n Notes) Remarks() []string { return n.On(OnInput, OnPrediction, OnAnalysis) }

// InputNotes gathers the doubts about some processes' sources, for a command that
// shows only their figures. One that does not hold for all names its process.
func InputNotes(processes []Process) (notes []string) {
	holders := map[string]int{}
	for _, p := range processes {
		for _, note := range p.Notes.On(OnInput) {
			holders[note]++
		}
	}
	for i, p := range processes {
		if p.Died() {
			notes = append(notes, p.Name+" crashed or was killed, so its figures may be of only a part of its work.")
		}
		for _, note := range p.Notes.On(OnInput) {
			if holders[note] < len(processes) {
				notes = append(notes, p.Name+": "+note)
			} else if i == 0 {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Died reports whether the run ended in a crash or a kill.
func (p *Process) Died() bool {
	return p.Summary != nil && (p.Summary.Ended == summary.Crashed || p.Summary.Ended.ByKill())
}
