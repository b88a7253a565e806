package vet

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/format"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// An edit replaces the bytes from start up to end.
type edit struct {
	start, end int
	text       string
}

func (u *unit) edits(from []analysis.TextEdit) (edits []edit) {
	for _, e := range from {
		edits = append(edits, edit{u.position(e.Pos).Offset, u.position(max(e.Pos, e.End)).Offset, string(e.NewText)})
	}
	return edits
}

// overlap reports whether an edit of one fix falls inside an edit of the other.
func overlap(a, b []edit) bool {
	return slices.ContainsFunc(a, func(e edit) bool {
		return slices.ContainsFunc(b, func(f edit) bool { return e.start < f.end && f.start < e.end })
	})
}

// merge adds a fix's edits to a sorted list. Fixes that need the same import
// each bring an edit for it, at or before header, which is kept once.
func merge(sorted, more []edit, header int) []edit {
	for _, e := range more {
		if e.start > header || !slices.Contains(sorted, e) {
			sorted = append(sorted, e)
		}
	}
	slices.SortStableFunc(sorted, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	return sorted
}

// endOfImports returns the offset of a file's first other declaration.
func (u *unit) endOfImports(path string) int {
	for _, decl := range u.Syntax[slices.Index(u.CompiledGoFiles, path)].Decls {
		if imports, ok := decl.(*ast.GenDecl); !ok || imports.Tok != token.IMPORT {
			return u.position(decl.Pos()).Offset
		}
	}
	return len(u.content[path])
}

// splice applies sorted edits that do not overlap.
func splice(content []byte, edits []edit) []byte {
	var out []byte
	done := 0
	for _, e := range edits {
		out = append(append(out, content[done:max(done, e.start)]...), e.text...)
		done = max(done, e.end)
	}
	return append(out, content[done:]...)
}

// A history is the sorted edits of each round that changed a file.
type history [][]edit

// origin maps an offset in the current text to the original. written means
// that it lies in the text of an edit, whose place stands for it.
func (h history) origin(offset int) (_ int, written bool) {
	for _, round := range slices.Backward(h) {
		shift := 0
		for _, e := range round {
			start := e.start + shift
			if offset < start {
				break
			}
			if offset < start+len(e.text) {
				offset, shift, written = e.start, 0, true
				break
			}
			shift += len(e.text) - (e.end - e.start)
		}
		offset -= shift
	}
	return offset, written
}

// removeUnusedImports deletes code only, and leaves comments.
func (u *unit) removeUnusedImports(file *ast.File) (edits []edit) {
	unused := func(spec ast.Spec) bool {
		return slices.ContainsFunc(u.unusedImports, func(pos token.Pos) bool { return spec.Pos() <= pos && pos < spec.End() })
	}
	for _, decl := range file.Decls {
		imports, ok := decl.(*ast.GenDecl)
		if !ok || !slices.ContainsFunc(imports.Specs, unused) {
			continue
		}
		commented := slices.ContainsFunc(file.Comments, func(c *ast.CommentGroup) bool { return decl.Pos() < c.Pos() && c.Pos() < decl.End() })
		allUnused := !slices.ContainsFunc(imports.Specs, func(spec ast.Spec) bool { return !unused(spec) })
		if !imports.Lparen.IsValid() || allUnused && !commented {
			edits = append(edits, u.deletion(decl))
			continue
		}
		for _, spec := range imports.Specs {
			if unused(spec) {
				edits = append(edits, u.deletion(spec))
			}
		}
	}
	return edits
}

// deletion removes n with its semicolon, or with its line if it is alone there.
func (u *unit) deletion(n ast.Node) edit {
	from := u.position(n.Pos())
	content := u.content[from.Filename]
	before := bytes.TrimRight(content[:from.Offset], " \t")
	after := bytes.TrimLeft(content[u.position(n.End()).Offset:], " \t\r")
	if bytes.HasSuffix(before, []byte("\n")) && bytes.HasPrefix(after, []byte("\n")) {
		return edit{start: len(before), end: len(content) - len(after) + 1}
	}
	return edit{start: from.Offset, end: len(content) - len(bytes.TrimPrefix(after, []byte(";")))}
}

// reformat is gofmt, except that a file with Windows line ends keeps them.
func reformat(content, original []byte) ([]byte, error) {
	lf, crlf := []byte("\n"), []byte("\r\n")
	formatted, err := format.Source(content)
	if n := bytes.Count(original, crlf); n > 0 && n == bytes.Count(original, lf) {
		formatted = bytes.ReplaceAll(formatted, lf, crlf)
	}
	return formatted, err
}
