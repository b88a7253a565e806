// Package benchline finds the lines that go test prints about benchmarks, among other output.
//
// The testing package prints a benchmark's name, runs it, and then prints its result. So
// all that the benchmark or the runtime writes meanwhile comes between the two.
package benchline

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A Kind says what a line reports.
type Kind int

// The kinds.
const (
	// Other is any other output.
	Other Kind = iota
	// Progress is go test's, but adds nothing yet.
	Progress
	// Header is "goos: linux" and its kin. It has Name and Value.
	Header
	// Result has a benchmark's Name, and as Value its iterations and figures.
	Result
	// Failed has the Name of a benchmark that failed, or never gave its result.
	Failed
	// Passed and Broken end a package, whose import path is the Name.
	Passed
	Broken
)

// A Line is what one line of output reports.
type Line struct {
	Kind        Kind
	Name, Value string
}

// String is a Header, Result or Failed as go test prints it, with its newline. It is
// empty for the other kinds.
func (l Line) String() string {
	switch l.Kind {
	case Header:
		return l.Name + ": " + l.Value + "\n"
	case Result:
		return l.Name + "\t" + l.Value + "\n"
	case Failed:
		return "--- FAIL: " + l.Name + "\n"
	}
	return ""
}

const (
	// maxName is far above the longest names, which are those of table rows.
	maxName = 4096

	name   = `Benchmark(?:[^\p{Ll}\s]\S*)?`
	number = `(?:[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|Inf)|NaN)`
)

var (
	header = regexp.MustCompile(`(?:go(?:os|arch): +\w+|\bpkg: +\S+|\bcpu: +.+)$`)
	status = regexp.MustCompile(`(?:--- (?:FAIL|SKIP|BENCH):|=== (?:RUN|NAME)) +` + name + `(?:\s|$)`)
	ending = regexp.MustCompile(`^(ok|FAIL)\s+(\S+)\s+(?:\d[\d.]*s|\[\w+ failed\])`)
	// A name is followed by a tab, which editors turn into spaces, and loggers drop.
	named   = regexp.MustCompile(`(` + name + `)( *\t|  |\s|$)`)
	procs   = regexp.MustCompile(`-\d+$`)
	figures = regexp.MustCompile(`\d+(?:\s+` + number + `\s+[^\s\d]\S*)+`)
	perOp   = regexp.MustCompile(`\d\s+(?:ns|B|allocs)/op(?:\s|$)`)
)

// Index returns the offset in text at which go test's output about benchmarks may begin, or -1.
func Index(text []byte) int {
	if m := findHeader(text); m != nil && !bytes.HasPrefix(text[m[0]:], []byte("cpu")) {
		return m[0]
	}
	if !has(text, "Benchmark") {
		return -1
	}
	if m := findStatus(text); m != nil {
		return m[0]
	}
	at, _ := findName(text)
	return at
}

// has spares most lines the cost of a pattern.
func has(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

func findHeader(text []byte) []int {
	if !has(text, "goos: ", "goarch: ", "pkg: ", "cpu: ") {
		return nil
	}
	return header.FindIndex(text)
}

func findStatus(text []byte) []int {
	if !has(text, "--- ", "=== ") {
		return nil
	}
	return status.FindIndex(text)
}

// findName gives the last name that the testing package can have printed, and not the
// program in a sentence. Both offsets are -1 where there is none.
func findName(text []byte) (start, end int) {
	start, end = -1, -1
	result, _ := findFigures(text)
	indent := len(text) - len(bytes.TrimLeft(text, " \t"))
	for _, m := range named.FindAllSubmatchIndex(text, -1) {
		word, gap := text[m[2]:m[3]], text[m[4]:m[5]]
		measured := result > m[3] && len(bytes.TrimLeft(text[m[3]:result], " \t")) == 0
		alone := m[2] == indent && string(gap) != " " && string(word) != "Benchmark"
		// A profile as text has a tab after each function too, but an offset before that.
		tabbed := bytes.HasSuffix(gap, []byte("\t")) && !bytes.Contains(word, []byte("+0x"))
		if len(word) <= maxName && (measured || alone || tabbed || procs.Match(word)) {
			start, end = m[2], m[3]
		}
		if measured {
			break
		}
	}
	return start, end
}

// findFigures gives the iterations and the figures that follow them, or -1 twice.
func findFigures(text []byte) (start, end int) {
	if has(text, "s/op", "B/op") {
		for _, m := range figures.FindAllIndex(text, -1) {
			if perOp.Match(text[m[0]:m[1]]) {
				return m[0], m[1]
			}
		}
	}
	return -1, -1
}

// A Joiner reads output line by line, and puts each name and its result together again.
// The zero value is ready.
type Joiner struct {
	// running is the benchmark whose result has not come yet.
	running  string
	inHeader bool
}

// Running is the benchmark that has begun and not ended, or empty.
func (j *Joiner) Running() string { return j.running }

// Read takes the next line. Where that ends a run with a benchmark still running, a
// Failed line comes first.
func (j *Joiner) Read(text []byte) []Line {
	// Under -json, the testing package marks its lines with this byte.
	text = bytes.Trim(text, " \t\r\n\x16")
	line := j.read(text)
	if line.Kind == Other {
		return nil
	}
	j.inHeader = line.Kind == Header && line.Name != "cpu"
	switch line.Kind {
	case Broken:
		return append(j.End(), line)
	case Header, Passed:
		j.running = ""
	}
	return []Line{line}
}

// End reports the benchmark that was running when the output ended, if any.
func (j *Joiner) End() []Line {
	if j.running == "" {
		return nil
	}
	lost := Line{Kind: Failed, Name: j.running}
	j.running = ""
	return []Line{lost}
}

func (j *Joiner) read(text []byte) Line {
	if string(text) == "PASS" {
		j.running = ""
		return Line{Kind: Progress}
	}
	if m := ending.FindSubmatch(text); m != nil && string(m[1]) == "ok" {
		return Line{Kind: Passed, Name: string(m[2])}
	} else if m != nil {
		return Line{Kind: Broken, Name: string(m[2])}
	}
	if line := j.readBenchmark(text); line.Kind != Other {
		return line
	}
	return j.readHeader(text)
}

// readHeader takes "pkg:" and "cpu:" only in their place, since programs print such words too.
func (j *Joiner) readHeader(text []byte) Line {
	m := findHeader(text)
	if m == nil {
		return Line{}
	}
	key, value, _ := strings.Cut(string(text[m[0]:]), ":")
	if key == "cpu" && !j.inHeader || key == "pkg" && !j.inHeader && (m[0] > 0 || j.running != "") {
		return Line{}
	}
	return Line{Header, key, strings.TrimSpace(value)}
}

func (j *Joiner) readBenchmark(text []byte) (line Line) {
	found := ""
	if has(text, "Benchmark") {
		if m := findStatus(text); m != nil {
			j.running = ""
			if words := strings.Fields(string(text[m[0]:m[1]])); words[1] == "FAIL:" {
				return Line{Kind: Failed, Name: words[2]}
			}
			return Line{Kind: Progress}
		}
		if start, end := findName(text); start >= 0 {
			found, text, line.Kind = string(text[start:end]), text[end:], Progress
		}
	}
	// A benchmark that prints b.Name() gives its name again, without the suffix.
	if found != "" && found != procs.ReplaceAllString(j.running, "") {
		j.running = found
	}
	if start, end := findFigures(text); start >= 0 && j.running != "" {
		line = Line{Result, j.running, string(text[start:end])}
		j.running = ""
	}
	return line
}
