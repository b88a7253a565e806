package heap

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/capture/gotype"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

const (
	arrow = " → "
	// longestName keeps a generic or unnamed struct type from filling a line.
	longestName = 100
	// longestPath, in characters, is five lines of a terminal.
	longestPath = 400
	// mostOwners bounds the work on a list that is never shown whole.
	mostOwners = 100
)

// stepsFrom names the steps to h that come after a holder above it, or all of them for nil.
func (h *Holder) stepsFrom(above *Holder) (steps []string) {
	for at, below := h, (*Holder)(nil); at != above; at, below = at.parent, at {
		// "*main.Entry → *Entry.body" would say the type twice.
		if below == nil || at.Name != "" || !below.takesType() {
			steps = append(steps, at.step)
		}
	}
	slices.Reverse(steps)
	return steps
}

func (h *Holder) nameStep() string {
	switch {
	case h.Name == "" && (h.Owners != nil || h.parent == nil && h.Root == snapshot.Shared):
		return strings.TrimSpace("shared " + shorten(h.Type))
	case h.Name == "":
		return cmp.Or(shorten(h.Type), "(unknown)")
	case h.takesType():
		return withoutPackage(shorten(h.parent.Type)) + shorten(h.Name)
	case h.parent == nil && h.Root == snapshot.Goroutine && h.Name != snapshot.Others:
		return "goroutine " + shorten(h.Name)
	}
	return shortName(h.Name)
}

// typedStep is a step with its type, for where it stands alone.
func (h *Holder) typedStep() string {
	if h.Name == "" || h.Type == "" {
		return h.step
	}
	return h.step + ": " + shorten(h.Type)
}

// takesType reports whether h is a field of a type that the path does not give otherwise.
func (h *Holder) takesType() bool {
	p := h.parent
	return strings.HasPrefix(h.Name, ".") && p != nil && p.typed() &&
		(p.isContents() || p.Name == "" && p.Owners == nil && p.parent != nil)
}

// address is how a stripped binary's globals are told apart, but is no help to a reader.
var address = regexp.MustCompile(`^global 0x[0-9a-f]+, `)

func shortName(name string) string { return address.ReplaceAllString(shorten(name), "global ") }

var packageName = regexp.MustCompile(`^(\**)[\w~%-]+\.`)

// shorten spells a name or type as source does, with packages in place of import paths.
func shorten(name string) string {
	// Clipped twice, so that no pattern runs over a huge name.
	return safetext.Clip(gotype.ShortName(safetext.Clip(name, 10*longestName)), longestName)
}

func withoutPackage(typ string) string { return packageName.ReplaceAllString(typ, "$1") }

// joinSteps leaves out steps after the first until the path fits in so many
// characters, or only the first and last are left.
func joinSteps(steps []string, width int) string {
	length := -len([]rune(arrow))
	for _, step := range steps {
		length += utf8.RuneCountInString(step + arrow)
	}
	if length <= width || len(steps) <= 2 {
		return strings.Join(steps, arrow)
	}
	// "map values" says less than the field that has the map, so it is the first to go.
	if i := slices.Index(steps[1:len(steps)-1], snapshot.MapValues) + 1; i > 1 &&
		length-len(snapshot.MapValues)+1 <= width {
		return strings.Join(slices.Concat(steps[:i], []string{"…"}, steps[i+1:]), arrow)
	}
	rest := steps[1:]
	for length += utf8.RuneCountInString("…" + arrow); length > width && len(rest) > 1; rest = rest[1:] {
		length -= utf8.RuneCountInString(rest[0] + arrow)
	}
	return strings.Join(slices.Concat(steps[:1], []string{"…"}, rest), arrow)
}

// owners says who keeps shared memory, or is empty.
func (h *Holder) owners(few int) string {
	var names []string
	for _, name := range h.Owners[:min(len(h.Owners), mostOwners)] {
		if name = shortName(name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return units.Some(names, few)
}

func placeText(p snapshot.Place) string {
	return fmt.Sprintf("%s:%d", safetext.Clip(path.Base(p.File), longestName), p.Line)
}

// origin says where a holder's objects were made, as a sentence after others, or is empty.
func (h *Holder) origin() string {
	if h.AllocatedAt == nil {
		return ""
	}
	return fmt.Sprintf(" Allocated at %s, in %s.", placeText(*h.AllocatedAt), shorten(h.AllocatedAt.Function))
}
