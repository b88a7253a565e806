package child

// shapes are the lines that gctrace=1 makes the runtime print, from Go 1.5 on.
// They serve to recognise a line while it is still being written, which a
// parser cannot. # is a number, * is lower-case words, and {…} may come any
// number of times.
var shapes = []string{
	"gc # @#s #%{ (*)}: #{+#} ms clock, #{+#}{/#}{+#} ms cpu, #->#-># MB, {# MB *, }# P{ (*)}\n",
	"GC forced\n",
	// Until Go 1.14, the scavenger reported under gctrace too.
	"scvg{#}: # MB released\n",
	"scvg{#}: inuse: #, idle: #, sys: #, released: #, consumed: # (MB)\n",
}

// openings are the first writes of those lines.
var openings = [][]byte{[]byte("gc "), []byte("GC forced"), []byte("scvg")}

// A fit is how far text agrees with a shape.
type fit int

const (
	noFit     fit = iota
	beginning     // more could follow
	wholeLine
)

// maxLine is several times the longest line that the runtime prints.
const maxLine = 1024

func fitOf(text []byte) (best fit) {
	if len(text) > maxLine {
		return noFit
	}
	for _, shape := range shapes {
		best = max(best, match(shape, 0, text))
	}
	return best
}

// match fits text to shape from position at.
func match(shape string, at int, text []byte) fit {
	for ; at < len(shape); at++ {
		if len(text) == 0 {
			return beginning
		}
		n := 0
		switch shape[at] {
		case '{':
			after := at
			for shape[after] != '}' {
				after++
			}
			if inside := match(shape, at+1, text); inside != noFit {
				return inside
			}
			at = after
			continue
		case '}':
			for shape[at] != '{' {
				at--
			}
			at--
			continue
		case '#':
			for n < len(text) && (isDigit(text[n]) || (n > 0 && text[n] == '.')) {
				n++
			}
		case '*':
			for n < len(text) && (text[n] == ' ' || (text[n] >= 'a' && text[n] <= 'z')) {
				n++
			}
		case text[0]:
			n = 1
		}
		if n == 0 {
			return noFit
		}
		text = text[n:]
	}
	if len(text) > 0 {
		return noFit
	}
	return wholeLine
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
