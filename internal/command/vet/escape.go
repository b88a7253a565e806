package vet

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// An escape is the compiler's account of why a value is on the heap.
type escape struct {
	value string
	steps []step // the value's way there
}

type step struct{ code, kind string }

// An escapeCache asks the compiler about each package at most once.
type escapeCache struct {
	ctx       context.Context
	workspace *workspace
	outlines  map[string]*outline
	byPackage map[string]map[Line][]escape
	notes     []string
}

func (c *escapeCache) at(line Line) []escape {
	pkg := c.outlines[line.File].pkg
	if _, asked := c.byPackage[pkg.PkgPath]; !asked {
		// Unlike go build, this does not link; it too replays cached output.
		out, err := c.workspace.goCommand(c.ctx, "list", append([]string{"-export", "-gcflags=-m=2"}, targets(pkg)...)...).CombinedOutput()
		if err != nil {
			c.notes = append(c.notes, fmt.Sprintf("The compiler gave no escape analysis of %s: %v.", pkg.PkgPath, err))
		}
		c.byPackage[pkg.PkgPath] = parseEscapes(string(out), pkg.GoFiles)
	}
	return c.byPackage[pkg.PkgPath][line]
}

var (
	compilerLine = regexp.MustCompile(`^(.+\.go):(\d+):\d+: (.*)$`)
	escapeHead   = regexp.MustCompile(`^(\S.*) escapes to heap(?: in .+)?:$`)
	escapeStep   = regexp.MustCompile(`^ +from (.*) \(([^()]+)\) at \S.*$`)
)

// parseEscapes reads the output of -m=2 for a package with these files.
func parseEscapes(output string, files []string) map[Line][]escape {
	found := map[Line][]escape{}
	var current *escape
	for text := range strings.Lines(output) {
		parts := compilerLine.FindStringSubmatch(strings.TrimRight(text, "\r\n"))
		if parts == nil {
			continue
		}
		if strings.HasPrefix(parts[3], " ") {
			if s := escapeStep.FindStringSubmatch(parts[3]); s != nil && current != nil {
				current.steps = append(current.steps, step{s[1], s[2]})
			}
			continue
		}
		current = nil
		head := escapeHead.FindStringSubmatch(parts[3])
		if head == nil || !takesMemory(head[1]) {
			continue
		}
		number, _ := strconv.Atoi(parts[2])
		line := Line{resolve(parts[1], files), number}
		if !slices.ContainsFunc(found[line], func(e escape) bool { return e.value == head[1] }) {
			found[line] = append(found[line], escape{value: head[1]})
			current = &found[line][len(found[line])-1]
		}
	}
	return found
}

// takesMemory leaves out constants, which escape without allocating, and
// append, whose cost is its growth.
func takesMemory(value string) bool {
	_, notString := strconv.Unquote(value)
	_, notNumber := strconv.ParseFloat(value, 64)
	return notString != nil && notNumber != nil && value != "append" && !strings.HasPrefix(value, "append(")
}

// resolve finds the file that the compiler names. The name is relative to
// wherever the package was first compiled, since the output is cached.
func resolve(name string, files []string) string {
	name = path.Clean(filepath.ToSlash(name))
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	for _, file := range files {
		if strings.HasSuffix("/"+filepath.ToSlash(file), "/"+strings.TrimPrefix(name, "/")) {
			return file
		}
	}
	return ""
}

func (e escape) sentence() string {
	value := clip(e.value)
	if e.value == "func literal" {
		value = "the closure"
	}
	if len(e.steps) == 0 {
		return value + " escapes to the heap"
	}
	return value + " escapes to the heap because " + e.reason()
}

// reason words the last step, which is the one that reaches the heap.
func (e escape) reason() string {
	last := e.steps[len(e.steps)-1]
	subject := "it"
	if slices.ContainsFunc(e.steps, func(s step) bool { return s.kind == "captured by a closure" }) {
		subject = "a closure that captures it"
	}
	target, _, _ := strings.Cut(strings.Replace(last.code, " := ", " = ", 1), " = ")
	switch last.kind {
	case "return":
		return subject + " is returned"
	case "assign", "assign-pair", "assign-pair-func", "assign-pair-dot-type":
		return subject + " is stored in " + clip(target)
	case "call parameter":
		if calledIn(last.code) == "append" {
			return subject + " is appended to a slice"
		}
		return subject + " is passed to " + clip(calledIn(last.code))
	case "send":
		return subject + " is sent on a channel"
	case "key of map put", "map literal key", "map literal value":
		return subject + " is stored in a map"
	case "appendee arg", "appended...":
		return subject + " is appended to a slice"
	case "too large for stack":
		return "it is too large for the stack"
	case "non-constant size":
		return "its size is not constant"
	}
	return fmt.Sprintf("of %s (%s)", clip(last.code), last.kind)
}

// calledIn returns f of "f(args)".
func calledIn(call string) string {
	depth := 0
	for i := len(call) - 1; i > 0; i-- {
		switch call[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return call[:i]
			}
		}
	}
	return call
}

func clip(code string) string { return safetext.Clip(code, 60) }
