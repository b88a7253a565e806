package gclog

import (
	"bytes"
	"slices"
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
	place
	text string
	// end is where the last piece was cut, in its line.
	end int
	// sure says that the last cut was plain; doubted, that some cut was not.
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

// newTear starts a tear at the head of a record.
func newTear(head piece, numeric bool) tear {
	t := tear{numeric: numeric}
	var next []guess
	for _, s := range cycleShapes {
		next, _ = t.extend(next, guess{place: place{rest: s}}, head, 0, false)
	}
	// A shape that fails before another does is not the line's shape.
	longest := 0
	for _, g := range next {
		if g.sure {
			longest = max(longest, len(g.text))
		}
	}
	t.guesses = slices.DeleteFunc(next, func(g guess) bool { return len(g.text) < max(len("gc"), longest-maxEcho) })
	return t
}

// feed offers the next line, and reports whether any reading took some of it.
func (t *tear) feed(p piece) bool {
	var next []guess
	certain := false
	for _, g := range t.guesses {
		var claimed bool
		next, claimed = t.carryOn(next, g, p)
		certain = certain || claimed
	}
	took := len(next) > 0
	if !certain { // the whole line may be the program's
		for _, g := range t.guesses {
			g.folded = g.folded && p.searchTo == 0
			next = addGuess(next, g)
		}
	}
	if len(next) > maxGuesses {
		next = nil
	}
	if took || len(next) > 0 {
		t.guesses = next
	}
	return took
}

// carryOn adds the ways in which p can follow g. It reports whether p is
// beyond doubt a part of the record.
func (t *tear) carryOn(next []guess, g guess, p piece) (_ []guess, claimed bool) {
	before := len(next)
	try := func(g guess, from int, glued bool) {
		var c bool
		next, c = t.extend(next, g, p, from, glued)
		claimed = claimed || c
	}
	if g.last != 0 && g.sure {
		try(g, 0, true) // a terminal wraps lines in mid-number
	}
	if g.place = g.afterNumber(); g.last != 0 {
		return next, claimed
	}
	try(g, 0, false)
	if indent := len(p.text) - len(bytes.TrimLeft(p.text, " \t")); g.folded || p.indented && indent > 0 {
		loose := g
		if g.rest != "" && g.rest[0] == ' ' { // a fold takes the place of a blank
			loose.rest, loose.text = g.rest[1:], g.text+" "
		}
		try(loose, indent, false)
	}
	if len(next) == before {
		if from := resumeAt(g.place, p); from > 0 {
			try(g, from, false)
		}
	}
	return next, claimed
}

// maxEcho is how far the program's text may match a literal by chance, as
// "starting" does the "s " after the uptime.
const maxEcho = 2

// extend adds a guess for each point at which the runtime's text, from
// p.text[from] on, may end. A glued piece goes on with g's last number.
func (t *tear) extend(next []guess, g guess, p piece, from int, glued bool) (_ []guess, claimed bool) {
	text := p.text[from:]
	n := g.match(text[:min(len(text), maxRecord)])
	if n == 0 || glued && !isDigit(text[0]) && text[0] != '.' {
		return next, false
	}
	first, last, sure := t.cuts(g.place, text, n)
	if glued && !sure {
		return next, false
	}
	for cut := last; cut >= max(first, 1); cut-- {
		next = addGuess(next, guess{
			place:   g.skip(text[:cut]),
			text:    g.text + string(text[:cut]),
			end:     p.offset + from + cut,
			sure:    sure,
			doubted: g.doubted || !sure,
			folded:  cut == last && len(bytes.TrimLeft(text[cut:], " \t")) == 0,
		})
	}
	telling := last >= 4 && slices.ContainsFunc(text[:last], isLetter)
	return next, sure && (telling || g.folded && last > 0 && !t.numeric && (last == len(text) || last > maxEcho))
}

// cuts gives the range of points at which the runtime's text may end, where
// the first n bytes of text match from the place at.
func (t *tear) cuts(at place, text []byte, n int) (first, last int, sure bool) {
	if end := at.skip(text[:n]); end.rest == "" {
		return n, n, true
	}
	for i := range n + 1 {
		if isDated(text[i:]) {
			return i, i, true
		}
	}
	literal := n // where the literal text after the last digit begins
	for literal > 0 && !isDigit(text[literal-1]) {
		literal--
	}
	digits := literal
	for digits > 0 && isDigit(text[digits-1]) {
		digits--
	}
	const implausible = 8 // digits; such a number has a timestamp in it
	rest := text[n:]
	if len(bytes.TrimLeft(rest, " \t")) == 0 {
		rest = nil
	}
	plain := (len(rest) == 0 || opensLine(rest[0])) && (n-literal > maxEcho || !t.numeric && literal-digits < implausible)
	// In "12 users", a blank that the shape happens to want is no sign of the runtime.
	if plain && (len(rest) == 0 || literal == 0 || n != literal+1 || text[literal] != ' ') {
		return max(literal, n-maxEcho), n, true
	}
	// The program's text could begin anywhere since the last word.
	first = literal
	for first > 0 && !isLetter(text[first-1]) {
		first--
	}
	return first, n, false
}

// opensLine reports whether a line of a log can be expected to begin with b.
// Other bytes suggest that digits before them are the program's.
func opensLine(b byte) bool {
	return isLetter(b) || b >= 0x80 || b < '\t' || bytes.IndexByte([]byte("{[<\"\\=\x1b\r\n"), b) >= 0
}

// resumeAt finds the rest of a record behind output that lacks a newline. It
// returns 0 unless the record ends there, and no digit could belong to either.
func resumeAt(at place, p piece) int {
	text := p.text[:p.searchTo]
	if len(text) < len(" p") || !bytes.Contains(text[max(0, len(text)-maxRecord):], []byte(" P")) {
		return 0
	}
	for from := max(1, len(text)-maxRecord); from < len(text); from++ {
		rest, skipped := text[from:], text[:from]
		n := at.match(rest)
		if n <= len(" p") || !at.skip(rest[:n]).done() {
			continue
		}
		// Only a decimal has a set number of digits before its point.
		before := skipped[from-1]
		if isDigit(before) || isDigit(rest[0]) && !fits(rest, "0.0") && bytes.IndexByte([]byte("}])!"), before) < 0 || isRuntimeText(skipped) {
			return 0
		}
		return from
	}
	return 0
}

// isRuntimeText reports whether text may be the end of some other record.
func isRuntimeText(text []byte) bool {
	if slices.ContainsFunc(text, isDigit) && !slices.ContainsFunc(text, isLetter) {
		return true
	}
	return slices.ContainsFunc([]string{"%: ", "ms clock", "ms cpu", "MB,", "MB goal", "MB stacks", "MB globals"},
		func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

func addGuess(guesses []guess, g guess) []guess {
	for i := range guesses {
		if other := &guesses[i]; other.place == g.place && other.text == g.text {
			other.sure, other.folded = other.sure || g.sure, other.folded || g.folded
			other.doubted = other.doubted && g.doubted
			return guesses
		}
	}
	if len(guesses) > maxGuesses {
		return guesses
	}
	return append(guesses, g)
}

// result returns the whole record, if there is one and only one. The tear is
// over once any reading has reached an end, or none is left.
func (t *tear) result() (whole *guess, over bool) {
	var ended []*guess
	for i := range t.guesses {
		if t.guesses[i].done() {
			ended = append(ended, &t.guesses[i])
		}
	}
	over = len(ended) > 0 || len(t.guesses) == 0
	if len(ended) > 1 || len(ended) == 1 && ended[0].doubted {
		ended = slices.DeleteFunc(ended, func(g *guess) bool { return !isPlausible(g.text) })
	}
	if len(ended) != 1 {
		return nil, over
	}
	return ended[0], true
}

func (t *tear) over() bool {
	return len(t.guesses) == 0 || slices.ContainsFunc(t.guesses, func(g guess) bool { return g.done() })
}

// resume looks for the rest of the record in what follows its head on its line.
func (t *tear) resume(rest piece) {
	for _, g := range t.guesses {
		g.place = g.afterNumber()
		if from := resumeAt(g.place, rest); from > 0 && g.sure && g.end == rest.offset {
			t.guesses, _ = t.extend(t.guesses, g, rest, from, false)
		}
	}
}

// beginsLikeNumber reports whether a line of the program's begins with a number
// that stands alone or runs into a letter. Only such a one could pass for the
// end of one of the runtime's.
func beginsLikeNumber(line []byte) bool {
	rest := bytes.TrimLeft(line, "0123456789")
	return len(rest) < len(line) && (len(rest) == 0 || opensLine(rest[0]))
}

// headLength is how much of its line a new tear can have taken.
func (t *tear) headLength() int {
	n := 0
	for _, g := range t.guesses {
		n = max(n, len(g.text))
	}
	return n
}
