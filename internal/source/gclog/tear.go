package gclog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gcline"
)

// The runtime prints a line with a write for each number and each literal, so
// the program's own output can land anywhere in it. Each line of the log is
// then some of the runtime's text, perhaps none, followed by the program's.
// Where the one ends is not always plain: "12" and "3 users" make "123 users".
// A tear therefore follows every reading, and yields a record only if those
// that reach its end agree.

// maxGuesses bounds the readings of one tear. Past it, the tear is given up.
const maxGuesses = 400

// A piece is a line that may go on with a torn record.
type piece struct {
	text []byte
	// offset is where text begins in its line.
	offset int
	// searchTo bounds the search for the rest of the record in mid-line, after
	// output that lacks a newline.
	searchTo int
	// indented allows for blanks that a viewer put in front.
	indented bool
}

// A guess is one reading of the pieces so far.
type guess struct {
	gcline.Cursor
	text string
	// end is where the last piece was cut, in its line.
	end int
	// sure says that the last piece plainly ended here; doubted, that the end of
	// some piece was not plain.
	sure, doubted bool
	// folded says that the last piece ended with its line.
	folded bool
}

// A tear is a record whose end has not come yet.
type tear struct {
	guesses []guess
	// numeric says that the program's own lines can begin with digits.
	numeric bool
}

// A round holds the readings that take some of one piece.
type round struct {
	piece
	numeric bool
	guesses []guess
	// floor is how much of the line is beyond doubt the runtime's.
	floor int
}

// survivors drops the readings that leave some of that to the program.
func (r *round) survivors() []guess {
	return slices.DeleteFunc(r.guesses, func(g guess) bool { return g.end < r.floor })
}

// newTear starts a tear at the head of a record.
func newTear(head piece, numeric bool) tear {
	r := round{piece: head, numeric: numeric, floor: head.offset + len("gc")}
	for _, s := range gcline.Cycles {
		r.extend(guess{Cursor: s.Start()}, 0, false)
	}
	return tear{guesses: r.survivors(), numeric: numeric}
}

// feed offers the next line, and reports whether any reading took some of it.
func (t *tear) feed(p piece) bool {
	if isBareNumber(p.text) {
		// A program that prints these may have added one to any number so far.
		t.guesses = nil
		return true
	}
	r := round{piece: p, numeric: t.numeric}
	for i := range t.guesses {
		r.carryOn(t.guesses[i])
		t.guesses[i].folded = t.guesses[i].folded && p.searchTo == 0
	}
	if len(r.guesses) == 0 {
		return false
	}
	if r.floor == 0 { // the whole line may be the program's
		for _, g := range t.guesses {
			r.add(g)
		}
	}
	if t.guesses = nil; len(r.guesses) <= maxGuesses {
		t.guesses = r.survivors()
	}
	return true
}

// resume looks for the rest of the record in what follows its head on its line.
func (t *tear) resume(rest piece) {
	r := round{piece: rest, numeric: t.numeric}
	for _, g := range t.guesses {
		if g.Cursor = g.EndNumber(); g.sure && g.end == rest.offset {
			r.resume(g)
		}
	}
	t.guesses = append(t.guesses, r.survivors()...)
}

// carryOn adds the ways in which the piece can follow g.
func (r *round) carryOn(g guess) {
	took := g.InNumber() && g.sure && r.extend(g, 0, true) // a terminal wraps lines in mid-number
	if g.Cursor = g.EndNumber(); g.InNumber() {
		return
	}
	took = r.extend(g, 0, false) || took
	if indent := len(r.text) - len(bytes.TrimLeft(r.text, " \t")); g.folded || r.indented && indent > 0 {
		loose := g
		if g.Next() == ' ' { // a fold takes the place of a blank
			loose.Cursor, _ = g.Read([]byte(" "))
			loose.text += " "
		}
		took = r.extend(loose, indent, false) || took
	}
	if !took {
		r.resume(g)
	}
}

func (r *round) resume(g guess) {
	// The runtime's writes begin or end with a number.
	if next := g.Next(); next == 0 || !isDigit(g.text[len(g.text)-1]) && next != 'N' && next != 'D' {
		return
	}
	if from := resumeAt(g.Cursor, r.piece); from > 0 {
		r.extend(g, from, false)
	}
}

// maxChance is how far the program's text may match a literal by chance, as
// "starting" does the "s " after the uptime.
const maxChance = 2

// extend adds a guess for each point at which the runtime's text, from
// r.text[from] on, may end. A glued piece goes on with g's last number.
func (r *round) extend(g guess, from int, glued bool) (took bool) {
	text := r.text[from:]
	_, n := g.Read(text[:min(len(text), maxRecord)])
	if n == 0 || glued && !isDigit(text[0]) && text[0] != '.' {
		return false
	}
	first, last, sure := cuts(g.Cursor, text, n, r.numeric)
	if last == 0 || glued && !sure {
		return false
	}
	for cut := last; cut >= max(first, 1); cut-- {
		after, _ := g.Read(text[:cut])
		r.add(guess{
			Cursor:  after,
			text:    g.text + string(text[:cut]),
			end:     r.offset + from + cut,
			sure:    sure && cut == last,
			doubted: g.doubted || !sure,
			folded:  cut == last && len(bytes.TrimLeft(text[cut:], " \t")) == 0,
		})
	}
	// A word after a number is too much to match by chance.
	hasWord := first >= len("0 mb,") && slices.ContainsFunc(text[:first], isLetter)
	if hasWord || sure && g.folded && !r.numeric && (last == len(text) || last > maxChance) {
		r.floor = max(r.floor, r.offset+from+max(first, 1))
	}
	return true
}

func (r *round) add(g guess) {
	for i := range r.guesses {
		if other := &r.guesses[i]; other.Cursor == g.Cursor && other.text == g.text {
			other.sure, other.folded = other.sure || g.sure, other.folded || g.folded
			other.doubted = other.doubted && g.doubted
			return
		}
	}
	if len(r.guesses) <= maxGuesses {
		r.guesses = append(r.guesses, g)
	}
}

// result returns the whole record, if there is one and only one.
func (t *tear) result() *guess {
	var ended []*guess
	for i := range t.guesses {
		if t.guesses[i].Done() {
			ended = append(ended, &t.guesses[i])
		}
	}
	if len(ended) > 1 || len(ended) == 1 && ended[0].doubted {
		ended = slices.DeleteFunc(ended, func(g *guess) bool { return !isPlausible(g.text) })
	}
	if len(ended) != 1 {
		return nil
	}
	return ended[0]
}

// over reports whether any reading has reached an end, or none is left.
func (t *tear) over() bool {
	return len(t.guesses) == 0 || slices.ContainsFunc(t.guesses, guess.Done)
}

// headLength is how much of its line a new tear can have taken.
func (t *tear) headLength() int {
	n := 0
	for _, g := range t.guesses {
		n = max(n, len(g.text))
	}
	return n
}

// isRecord reports whether enough has come to be sure that this is a record.
func (t *tear) isRecord() bool {
	return slices.ContainsFunc(t.guesses, func(g guess) bool { return strings.Contains(g.text, "@") })
}
