package vet

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// A site is one line, with the samples whose innermost frame among the
// examined packages is on it.
type site struct {
	outline *outline
	line    int
	cost
	callees map[string]cost // "" is the line itself
	// inlinedAt holds where the compiler decided on the line's own allocations.
	inlinedAt map[Line]cost
	// lost means that the line is only the start of the function, whose
	// source has changed since the profile.
	lost bool
}

// A matcher places a profile's frames in the source.
type matcher struct {
	outlines map[string]*outline
	names    map[string]bool // their base names
	examined map[string]bool // package paths
	modules  []string
	// trees are module roots; mains are directories of main packages, for a
	// program that was built from a differently named one.
	trees, mains []*srcfile.Tree
	files        map[*recording.Frame]*outline

	sites   map[Line]*site
	stale   map[string]bool // absolute paths
	total   cost
	matched cost
}

// match charges each sample of a profile to a line of the outlined files.
func (w *workspace) match(p *Profile, outlines map[string]*outline) *matcher {
	m := &matcher{
		outlines: outlines, names: map[string]bool{}, files: map[*recording.Frame]*outline{},
		examined: map[string]bool{}, sites: map[Line]*site{}, stale: map[string]bool{},
	}
	for path := range outlines {
		m.names[filepath.Base(path)] = true
	}
	var roots []string
	for _, pkg := range w.packages {
		m.examined[pkg.PkgPath] = true
		root := strings.TrimSuffix(pkg.Dir, filepath.FromSlash(pkg.PkgPath))
		if pkg.Module != nil {
			root = pkg.Module.Dir
			m.modules = append(m.modules, pkg.Module.Path)
		}
		if !slices.Contains(roots, root) {
			roots, m.trees = append(roots, root), appendTree(m.trees, root)
		}
		if pkg.Name == "main" {
			m.mains = appendTree(m.mains, pkg.Dir)
		}
	}
	m.modules = slices.Compact(m.modules)
	for _, sample := range p.samples {
		m.add(sample)
	}
	return m
}

func appendTree(trees []*srcfile.Tree, dir string) []*srcfile.Tree {
	if tree, err := srcfile.Open(dir); err == nil {
		return append(trees, tree)
	}
	return trees
}

// file returns the outline of a frame's file, or nil.
func (m *matcher) file(frame *recording.Frame) *outline {
	o, known := m.files[frame]
	if !known && m.names[baseName(frame.File)] {
		o = m.search(frame)
		if literal := literalSuffix.FindStringIndex(frame.Function); literal != nil && !o.declares(frame.Function[:literal[0]]) {
			o = m.searchInlinedLiteral(frame)
		}
	}
	m.files[frame] = o
	return o
}

// search tries the modules' roots, then each main package: several may have a main.go,
// so the function must fit too.
func (m *matcher) search(frame *recording.Frame) *outline {
	var first *outline
	for i, tree := range slices.Concat(m.trees, m.mains) {
		path, found := tree.Find(frame.Function, frame.File)
		o := m.outlines[path]
		switch {
		case !found:
		case i < len(m.trees):
			return o // nil if it is in a package that was not asked for
		case o != nil && o.holds(frame):
			return o
		case first == nil:
			first = o
		}
	}
	return first
}

// searchInlinedLiteral finds a function literal by its file alone. When its
// function is inlined, it is named after the caller and the caller's package.
func (m *matcher) searchInlinedLiteral(frame *recording.Frame) *outline {
	for _, tree := range slices.Concat(m.trees, m.mains) {
		if path, _ := tree.Find("", frame.File); m.outlines[path] != nil && m.outlines[path].holds(frame) {
			return m.outlines[path]
		}
	}
	return nil
}

// add charges a sample to its innermost frame in the examined packages, and checks the
// outer ones for stale source.
func (m *matcher) add(sample recording.HeapSample) {
	amount := cost{sample.Allocated, sample.InUse}
	m.total = m.total.plus(amount)
	charged := false
	for i, frame := range sample.Stack {
		o := m.file(frame)
		if o == nil {
			// What the user's other packages allocate is theirs, not their callers'.
			charged = charged || m.leftOut(frame)
			continue
		}
		callee := calleeOf(sample.Stack, i)
		line, lost := o.place(frame, callee)
		if lost || line != frame.Line {
			m.stale[o.path] = true
		}
		if charged {
			continue
		}
		charged = true
		if line != 0 {
			m.charge(o, line, lost, callee, sample.Stack[i:], amount)
		}
	}
}

// leftOut reports whether a frame is in the user's module, but in a package
// that is not being examined.
func (m *matcher) leftOut(frame *recording.Frame) bool {
	pkg := srcfile.Package(frame.Function)
	return !m.examined[pkg] && slices.ContainsFunc(m.modules, func(module string) bool { return strings.HasPrefix(pkg+"/", module+"/") })
}

// charge adds a sample to a site, under its callee and under the line into which it
// was inlined.
func (m *matcher) charge(o *outline, line int, lost bool, callee string, stack []*recording.Frame, amount cost) {
	s := m.sites[Line{o.path, line}]
	if s == nil {
		s = &site{outline: o, line: line, callees: map[string]cost{}, inlinedAt: map[Line]cost{}}
		m.sites[Line{o.path, line}] = s
	}
	m.matched, s.cost, s.lost = m.matched.plus(amount), s.plus(amount), s.lost || lost
	s.callees[callee] = s.callees[callee].plus(amount)
	if i := slices.IndexFunc(stack, func(f *recording.Frame) bool { return !f.Inlined }); i > 0 && callee == "" {
		if caller := m.file(stack[i]); caller != nil {
			at := Line{caller.path, stack[i].Line}
			s.inlinedAt[at] = s.inlinedAt[at].plus(amount)
		}
	}
}

// calleeOf names the function that frame i calls. It is empty where that is
// only the runtime at work for the line itself, as in growing a map.
func calleeOf(stack []*recording.Frame, i int) string {
	if i == 0 {
		return ""
	}
	name := stack[i-1].Function
	if pkg := srcfile.Package(name); pkg == "" || pkg == "runtime" || strings.HasPrefix(pkg, "internal/runtime/") {
		return ""
	}
	return name
}
