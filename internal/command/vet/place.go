package vet

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

var (
	typeArguments = regexp.MustCompile(`\[.*\]`)
	rangeBody     = regexp.MustCompile(`(-range\d+|-fm)+`)
	literalSuffix = regexp.MustCompile(`\.func\d+|-range\d+`)
	receiverMarks = strings.NewReplacer("(", "", ")", "", "*", "")
)

// localName turns "a.com/b.(*T[...]).m.func1" into "T.m.func1".
func localName(function string) string {
	name := typeArguments.ReplaceAllString(function, "")
	_, name, _ = strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ".")
	return receiverMarks.Replace(rangeBody.ReplaceAllString(name, ".range"))
}

// declares reports whether the file, which may be nil, has a top-level function.
func (o *outline) declares(name string) bool {
	name = localName(name)
	return o != nil && slices.ContainsFunc(o.functions, func(fn function) bool { return fn.name == name })
}

// holds reports whether a frame's line is within the frame's function.
func (o *outline) holds(frame *recording.Frame) bool {
	name := localName(frame.Function)
	fn, ok := o.functionAt(frame.Line)
	switch {
	case !ok: // a variable's initializer, or a literal in one
		return strings.Contains("."+name, ".init") || strings.HasPrefix(name, "glob.") || strings.HasPrefix(name, "map.init")
	case name == fn.name:
		return frame.StartLine == 0 || frame.StartLine == fn.start
	}
	// An inlined function's literal is named after the caller too.
	return strings.Contains("."+name, "."+fn.name+".")
}

// supports reports whether a line could have made a call to callee.
func (o *outline) supports(line int, callee string) bool {
	facts := o.lines[line]
	if facts == nil {
		return false
	}
	name := localName(callee)
	return callee == "" || facts.dynamic || slices.Contains(facts.calls, name[strings.LastIndexByte(name, '.')+1:]) ||
		len(facts.calls) > 0 && linkedByName(callee)
}

// linkedByName reports whether source may know a function by another name: it
// is not exported from the standard library, so a linkname or a wrapper that
// profiles omit led to it.
func linkedByName(callee string) bool {
	pkg, name := srcfile.Package(callee), localName(callee)
	return srcfile.Standard(pkg) && (strings.HasPrefix(pkg, "internal/") || !token.IsExported(name[strings.LastIndexByte(name, '.')+1:]))
}

// place returns the line that a frame stands for in the source as it is now.
// If its function has only moved, the line moves with it. If the line is lost,
// it returns the start of the function, or 0 if that is gone too.
func (o *outline) place(frame *recording.Frame, callee string) (line int, lost bool) {
	if o.holds(frame) && o.supports(frame.Line, callee) {
		return frame.Line, false
	}
	name := localName(frame.Function)
	for _, fn := range o.functions {
		moved := frame.Line - frame.StartLine + fn.start
		if name == fn.name && frame.StartLine != 0 && moved <= fn.end && o.supports(moved, callee) {
			return moved, false
		}
		if strings.HasPrefix(name+".", fn.name+".") {
			return fn.start, true
		}
	}
	return 0, true
}
