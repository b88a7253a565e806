package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// An unreadable error is that of an item whose bytes could not be had.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// unused is an item that was left out.
type unused struct {
	name string
	why  error
	// saved is set for one that a bundle lists. Those are in order already.
	saved bool
}

func (f *findings) leaveOut(name string, why error) {
	f.unused = append(f.unused, unused{name: name, why: why})
}

func (f *findings) addLeftOut(saved []recording.LeftOut) {
	for _, file := range saved {
		f.unused = append(f.unused, unused{file.Name, errors.New(file.Reason), true})
	}
}

// rank is lowest for what most likely held evidence, so that a long list does not hide it.
func (u unused) rank() int {
	switch {
	case u.saved:
		return 0
	case errors.As(u.why, new(vacant)), errors.Is(u.why, errBinary):
		return 3
	case errors.As(u.why, new(unreadable)):
		return 1
	}
	return 2
}

func (f *findings) rankedUnused() []unused {
	byRank := func(a, b unused) int { return cmp.Compare(a.rank(), b.rank()) }
	return slices.SortedStableFunc(slices.Values(f.unused), byRank)
}

// leftOut gives the reasons without the advice that suits an error.
func (f *findings) leftOut() (files []recording.LeftOut) {
	for _, u := range f.rankedUnused() {
		reason, _, _ := strings.Cut(u.why.Error(), "; ")
		files = append(files, recording.LeftOut{Name: u.name, Reason: reason})
	}
	return distinct(files)
}

// unusedNotes gives the first few reasons for which items were left out, and counts the rest.
func (f *findings) unusedNotes() (notes []string) {
	const shownReasons, shownNames = 5, 2
	var reasons []string
	names := map[string][]string{}
	for _, file := range f.leftOut() {
		reasons, names[file.Reason] = append(reasons, file.Reason), append(names[file.Reason], file.Name)
	}
	rest := len(reasons)
	reasons = distinct(reasons)
	for _, reason := range reasons[:min(len(reasons), shownReasons)] {
		notes = append(notes, fmt.Sprintf("Left out %s: %s.", units.Some(names[reason], shownNames), reason))
		rest -= len(names[reason])
	}
	if rest > 0 {
		notes = append(notes,
			fmt.Sprintf("Left out %s; analyze --format json lists all.", units.Plural(rest, "more file")))
	}
	return notes
}

type nothingError struct{ error }

func (nothingError) Is(target error) bool { return target == ErrNothing }

// nothing is the error of a set that gave no process. It gives the reason of one item.
func (f *findings) nothing() error {
	if len(f.unused) == 0 {
		return nothingError{errors.New("no evidence in it; capture it again")}
	}
	first := f.rankedUnused()[0]
	err := fmt.Errorf("%s: %w", first.name, first.why)
	if len(f.unused) > 1 {
		err = fmt.Errorf("no evidence in any of %s; %w", units.Plural(len(f.unused), "file"), err)
	}
	return nothingError{err}
}
