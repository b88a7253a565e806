package vet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/analyzers"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// A Site is an allocating line, as a profile names it.
type Site struct {
	Function, File string
	Line           int
	// Callee is the library function through which it allocates, if any.
	Callee string
}

// An Explanation says why a site allocates. Its text is empty where the source
// is not at hand.
type Explanation struct {
	Text string
	// Fixable means that vet --fix has a rewrite for the line.
	Fixable bool
}

// Explain says of each site what vet would, from the source under dir. What
// goes wrong is a note, and leaves the explanations concerned empty.
func Explain(ctx context.Context, dir string, sites []Site) (explanations []Explanation, notes []string) {
	explanations = make([]Explanation, len(sites))
	tree, err := srcfile.Open(dir)
	if err != nil {
		return explanations, []string{fmt.Sprintf("The allocation sites are not explained: %v.", err)}
	}
	var roots []string
	byRoot := map[string][]located{}
	for i, s := range sites {
		if path, ok := tree.Find(s.Function, s.File); ok && !strings.HasSuffix(path, "_test.go") && !strings.Contains(filepath.ToSlash(path), "/vendor/") {
			root := moduleRoot(path)
			if byRoot[root] == nil {
				roots = append(roots, root)
			}
			byRoot[root] = append(byRoot[root], located{s, path, &explanations[i]})
		}
	}
	for _, root := range roots {
		more, err := explainModule(ctx, root, byRoot[root])
		if err != nil {
			more = []string{fmt.Sprintf("The allocation sites are not explained: %s.", strings.Join(strings.Fields(err.Error()), " "))}
		}
		notes = append(notes, more...)
	}
	return explanations, notes
}

// A located site has a file here, and a place for its explanation.
type located struct {
	Site
	path   string
	result *Explanation
}

// moduleRoot returns the nearest directory above a file that has a go.mod or,
// failing that, the file's own.
func moduleRoot(path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if hasGoMod(dir) {
			return dir
		}
	}
	return filepath.Dir(path)
}

func hasGoMod(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil
}

// sourcesIn lists a directory's Go files, without tests.
func sourcesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a site's file was just found in it
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// explainModule compiles only the packages that hold the sites. A site that no
// analyzer knows gets the compiler's reason.
func explainModule(ctx context.Context, root string, sites []located) (notes []string, err error) {
	var dirs []string
	names := map[string]bool{}
	for _, s := range sites {
		dirs, names[filepath.Base(s.path)] = append(dirs, filepath.Dir(s.path)), true
	}
	if !hasGoMod(root) {
		// Outside a module, the go command takes only files.
		dirs = sourcesIn(root)
	}
	w, err := load(ctx, root, "", dirs)
	if err != nil {
		return nil, err
	}
	found, err := w.survey(ctx, analyzers.Suite(), names, func(int) {})
	if err != nil {
		return nil, err
	}
	var unknown []*site
	var results []*Explanation
	for _, s := range sites {
		o := found.outlines[s.path]
		if o == nil {
			continue
		}
		if !o.holds(&recording.Frame{Function: s.Function, Line: s.Line}) || !o.supports(s.Line, "") {
			note := fmt.Sprintf("The source does not match the profile in %s; check out the revision that was profiled.", w.display(s.path))
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
			continue
		}
		if *s.result = explanationAt(Line{s.path, s.Line}, found.findings); s.result.Text == "" {
			unknown, results = append(unknown, s.standIn(o)), append(results, s.result)
		}
	}
	hot, more := w.hotLines(ctx, unknown, found.outlines, ByObjects)
	for i, f := range hot {
		results[i].Text = f.Message
	}
	return slices.Concat(notes, found.notes, more), nil
}

// standIn is a site of one object, made by the callee.
func (s located) standIn(o *outline) *site {
	callee := calleeOf([]*recording.Frame{{Function: s.Callee}}, 1)
	return &site{outline: o, line: s.Line, callees: map[string]cost{callee: {allocated: recording.Amount{Objects: 1}}}}
}

// explanationAt joins the findings that cover a line.
func explanationAt(line Line, findings []*Finding) (e Explanation) {
	var messages []string
	for _, f := range findings {
		if slices.Contains(f.lines, line) {
			messages, e.Fixable = append(messages, f.Message), e.Fixable || f.Fixable
		}
	}
	e.Text = strings.Join(messages, ". Also, ")
	return e
}
