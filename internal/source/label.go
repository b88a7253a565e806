package source

import (
	"regexp"
	"slices"
	"strings"
)

// A label is the words of a file's path that may name its process: those left without
// times, serial numbers and the kind of file. That of pods/api-1/heap.3.pb.gz is "pod", "api", "api 1".
type label struct {
	words []string
	// firm are those by which two files of different kinds can disagree. The path that the
	// user typed has none, since what is given together most likely belongs together.
	firm []string
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Words by which people tell two moments apart.
const (
	earlyWords = "before pre start begin initial first early earlier base baseline old prev previous morning"
	lateWords  = "after post end final last late later latest new now current evening"
)

var (
	// fileWords say what a file holds, or when it was taken. They are in the singular.
	fileWords = wordSet(earlyWords + " " + lateWords + `
		t time snap snapshot sample step round interval capture rotated archive second minute hour day utc mid middle peak
		heap heapprof heapprofile mem memory memprof memprofile memstat alloc inuse space object top delta
		cpu cpuprof cpuprofile trace goroutine goroutineleak stack stacktrace dump debug full with label double since
		metric scrape prom prometheus var expvar stat gc gctrace log stdout stderr err out output journal
		pprof prof profile profiling pb proto txt text json bin gz tgz zst xz bz lz tar zip`)
	// machineWords come before the name or number of one of many.
	machineWords = wordSet("node pod container host instance replica server member shard pid")
	// vagueWords could name any program.
	vagueWords = wordSet("app application service main go")

	// timeOrAddress finds a date with any time of day, Unix time, a time of day or an IP address.
	timeOrAddress = regexp.MustCompile(`20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(t\d\d)?|1[5-9]\d{8,17}|\b\d\d:\d\d\b|` +
		`(\d{1,3}\.){3}\d{1,3}`)
	address = regexp.MustCompile(`^(\d{1,3}\.){3}\d{1,3}$`)
	// A token is a word, a number, a word with its number, or anything else, such as a hash.
	token  = regexp.MustCompile(`[\pL\d]+`)
	serial = regexp.MustCompile(`^(\pL*)(\d*)$`)
	amount = regexp.MustCompile(`^(\d+(ms|s|sec|m|min|h|d|z|am|pm|[kmg]i?b))+$`)
)

// labelOf takes the Name and Within of an item.
func labelOf(name, within string) label {
	l := label{words: wordsOf(name)}
	if within == "" {
		return l
	}
	for _, word := range l.words[min(len(l.words), len(wordsOf(within))):] {
		if !machineWords[word] && !vagueWords[word] {
			l.firm = append(l.firm, word)
		}
	}
	return l
}

// wordsOf gives a number together with the name before it. One after any other word counts files.
func wordsOf(path string) (words []string) {
	// No real path is longer, and comparing words takes the square of their number.
	const longest = 512
	path = strings.ToLower(path[max(0, len(path)-longest):])
	path = timeOrAddress.ReplaceAllStringFunc(path, func(found string) string {
		if address.MatchString(found) {
			return " host " + found
		}
		return " time "
	})
	name := "" // that a number would belong to
	for element := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if !machineWords[name] {
			name = ""
		}
		for _, text := range token.FindAllString(element, -1) {
			word, number := text, ""
			if parts := serial.FindStringSubmatch(text); parts != nil {
				word, number = parts[1], parts[2]
			}
			switch singular := strings.TrimSuffix(word, "s"); {
			case fileWords[word] || fileWords[singular] || amount.MatchString(text):
				name = ""
			case machineWords[singular]:
				name, words = singular, append(words, singular)
			case word != "":
				name, words = word, append(words, word)
			}
			if number != "" && name != "" {
				name += " " + number
				words = append(words, name)
			}
		}
	}
	return words
}

// key is the same for equal labels.
func (l label) key() string { return strings.Join(l.words, "/") }

// fit is higher the more two labels agree, and 0 where each names something that the other lacks.
func (l label) fit(other label) int {
	within := func(a, b label) bool {
		return !slices.ContainsFunc(a.firm, func(word string) bool { return !slices.Contains(b.words, word) })
	}
	fit := 1
	switch narrower, wider := within(l, other), within(other, l); {
	case narrower && wider:
		fit++
	case !narrower && !wider:
		return 0
	}
	for _, word := range l.words {
		if slices.Contains(other.words, word) {
			fit += 2
		}
	}
	return fit
}

var (
	early, late  = wordSet(earlyWords), wordSet(lateWords)
	wordOrNumber = regexp.MustCompile(`[a-z]+|\d+`)
)

// timeOrder gives a text that sorts paths as people mean them: 2 before 10, and before before after.
func timeOrder(path string) string {
	const digits = 20
	return wordOrNumber.ReplaceAllStringFunc(strings.ToLower(path), func(text string) string {
		switch {
		case early[text]:
			return "\x00"
		case late[text]:
			return "~"
		case text[0] <= '9':
			return strings.Repeat("0", max(0, digits-len(text))) + text
		}
		return text
	})
}
