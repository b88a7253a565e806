package source

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
)

// explain names the processes of a group, which is one of so many, and says what was a guess.
func (g *group) explain(processes []*process, groups int) {
	for _, p := range processes {
		if p.Files = distinct(p.Files); len(p.Files) > 1 && (groups > 1 || p.byPath) {
			p.Notes = append(p.Notes,
				fmt.Sprintf("Matched with the help of their paths: %s.", units.Some(p.Files, shownFiles)))
		}
		if g.lookalike != nil {
			p.Notes = append(p.Notes, fmt.Sprintf("Only its path separates this process from that of %s. "+
				"If they are one, name its files on the command line.", g.lookalike.parts[0].Name))
		}
	}
	found := !slices.ContainsFunc(g.parts, func(p *part) bool { return p.within == "" })
	if found && len(processes) == 1 && processes[0].Log == nil && len(processes[0].Files) > 1 {
		processes[0].Name = commonName(processes[0].Files, groups > 1)
	}
}

// commonName is the folder that holds all the files. Among others, it has the words that
// their paths share below that: "bundle (api)".
func commonName(files []string, amongOthers bool) string {
	folder := path.Dir(files[0])
	for _, file := range files {
		for folder != path.Dir(folder) && !strings.HasPrefix(path.Clean(file), folder+"/") {
			folder = path.Dir(folder)
		}
	}
	words := wordsOf(files[0])
	for _, file := range files[1:] {
		others := wordsOf(file)
		words = slices.DeleteFunc(words, func(word string) bool { return !slices.Contains(others, word) })
	}
	above := wordsOf(folder)
	var shown []string
	for i, word := range words {
		if !slices.Contains(above, word) && (i+1 == len(words) || !strings.HasPrefix(words[i+1], word+" ")) {
			shown = append(shown, word)
		}
	}
	switch {
	case amongOthers && len(shown) > 0:
		return fmt.Sprintf("%s (%s)", folder, strings.Join(shown, " "))
	case folder == path.Dir(folder):
		return files[0]
	}
	return folder
}
