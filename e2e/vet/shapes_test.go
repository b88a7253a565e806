package vet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// startUpPrograms reach a function that builds a regexp or replacer, by each
// route, from each place where an initializer can be.
func startUpPrograms(random *rand.Rand) (programs []program) {
	const method = "type names§ struct{}\nfunc (names§) valid(s string) bool { return BUILD }\n"
	const function = "func valid§(s string) bool { return BUILD }\n"
	const asInterface = "interface{ valid(string) bool }"
	routes := []struct{ code, call string }{
		{function, `valid§("a")`},
		{function + "var hook§ = valid§", `hook§("a")`},
		{function + "type via§ struct{}\nfunc (via§) valid(s string) bool { return valid§(s) }", asInterface + `(via§{}).valid("a")`},
		{"var valid§ = func(s string) bool { return BUILD }", `valid§("a")`},
		{"func valid§[T any](s string) bool { return BUILD }", `valid§[int]("a")`},
		{method, `names§.valid(names§{}, "a")`},
		{method, `func(f func(string) bool) bool { return f("a") }(names§{}.valid)`},
		{method, asInterface + `(names§{}).valid("a")`},
		{method + "type outer§ struct{ names§ }", asInterface + `(outer§{}).valid("a")`},
		{method + "type inner§ struct{ names§ }\ntype outer§ struct{ inner§ }", asInterface + `(&outer§{}).valid("a")`},
		{method + "type alias§ = names§", asInterface + `(alias§{}).valid("a")`},
		{method + "var zero§ names§", `any(zero§).(` + asInterface + `).valid("a")`},
		{method + "func use§[T " + asInterface + "]() bool { var v T; return v.valid(\"a\") }", `use§[names§]()`},
		{"type real§ struct{}\ntype alias§ = real§\nfunc (alias§) valid(s string) bool { return BUILD }", asInterface + `(real§{}).valid("a")`},
		{"type box§[T any] struct{}\nfunc (*box§[T]) valid(s string) bool { return BUILD }", asInterface + `(new(box§[int])).valid("a")`},
		{"type text§ int\nfunc (text§) String() string { s := \"a\"; return strconv.FormatBool(BUILD) }", `fmt.Sprintln(text§(0))`},
	}
	for _, route := range routes {
		for _, where := range []string{"above", "extra", pick(random, "earlier", "later", "test", "plain"), pick(random, "below", "init")} {
			build := pick(random, `regexp.MustCompile("^[a-z]+$").MatchString(s)`, `strings.NewReplacer("a", "b").Replace(s) == "b"`)
			p := program{code: strings.ReplaceAll(route.code, "BUILD", build) + "\nfunc run§() { fmt.Print(" + route.call + ") }\n"}
			// The second shows whether the first is delayed.
			start := fmt.Sprintf("var %s = note(\"first§\", %s)\nvar second§ = note(\"second§\", 0)\n", pick(random, "first§", "_"), route.call)
			switch where {
			case "above":
				p.code = start + p.code
			case "below":
				p.code, p.safe = p.code+start, true
			case "init":
				p.other, p.safe = map[string]string{"earlier": "func init() { note(\"init§\", " + route.call + ") }"}, true
			default:
				p.other = map[string]string{where: start}
			}
			programs = append(programs, p)
		}
	}
	return programs
}

// capacityPrograms fill a slice, and take it by each route to each use.
func capacityPrograms(random *rand.Rand) (programs []program) {
	type part struct {
		code string
		safe bool
	}
	routes := []part{
		{"func run§() { s := fill§(INPUT); USE }", true},
		{"func run§() { use§(0, fill§(INPUT)) }\nfunc use§(_ int, s []int) { USE }", true},
		{"func both§() (error, []int) { return nil, fill§(INPUT) }\nfunc run§() { _, s := both§(); USE }", true},
		{"func same§[T any](s []T) (r []T) { r = s[0:]; return }\nfunc run§() { s := same§(fill§(INPUT)); USE }", true},
		{"var kept§ = fill§(INPUT)\nfunc run§() { s := kept§; USE }", true},
		{"func late§() (s []int) { defer func() { USE }(); return fill§(INPUT) }\nfunc run§() { late§() }", true},
		{"func run§() { f := fill§; s := f(INPUT); USE }", false},
		{"func run§() { s := struct{ s []int }{fill§(INPUT)}.s; USE }", false},
		{"func run§() { s := any(fill§(INPUT)).([]int); USE }", false},
		{"func run§() { c := make(chan []int, 1); c <- fill§(INPUT); s := <-c; USE }", false},
		{"func run§() { each§(fill§(INPUT)) }\nfunc each§(all ...[]int) { for _, s := range all { USE } }", false},
		{"type list§ []int\nfunc (l list§) String() string { s := []int(l); USE; return \"\" }\nfunc run§() { fmt.Print(list§(fill§(INPUT))) }", false},
		{"type maker§ struct{}\nfunc (maker§) get§() []int { return fill§(INPUT) }\n" +
			"func run§() { s := interface{ get§() []int }(maker§{}).get§(); USE }", false},
		{"func run§() { fmt.Print(fill§(INPUT)) }\nELSEWHERE func init() { s := fill§(INPUT); USE }", false},
	}
	blind := []string{"fmt.Print(len(s), s == nil)", "fmt.Print(append([]int{0}, s...))", "fmt.Print(slices.Contains(s, 1), s)"}
	seeing := []string{"fmt.Print(cap(s))", "fmt.Print(append(s, 8), append(s, 9))", "fmt.Print(func() []int { defer func() { recover() }(); return s[:len(s)+1] }())"}
	afterLoop := []part{
		{"", true}, {"out = append(out, 7)", true},
		{"out = append(out, 6); for range 2 { out = append(out, 7) }", true},
	}
	hazards := []string{
		"old := out; out = append(out, 7); out[0] = 9; fmt.Print(old)",
		"for i, n := range out { out = append(out, n); out[min(i+1, len(in)-1)] = 9 }",
		"var p *int; for range 2 { out = append(out, 7); if p != nil { *p = 9 }; p = &out[0] }",
		"grow := func() { out = append(out, 7) }; old := out; grow(); out[0] = 9; fmt.Print(old)",
		"defer fmt.Print(out); out = append(out, 7); out[0] = 9",
	}
	add := func(route, after part, use string, sizes ...int) {
		code := "func fill§(in []int) []int {\n" + pick(random, "var out []int", "out := []int{}", "out := make([]int, 0)") + "\n" +
			pick(random, "for _, n := range in {", "for n := range in {", "for n := 0; n < len(in); n++ {") +
			"\nout = append(out, n)\n}\n" + after.code + "\nreturn out\n}\n"
		code += strings.NewReplacer("USE", use, "INPUT", fmt.Sprintf("make([]int, %d)", pick(random, sizes...))).Replace(route.code)
		p := program{safe: route.safe && after.safe}
		code, elsewhere, _ := strings.Cut(code, "ELSEWHERE")
		p.code, p.other = code, map[string]string{pick(random, "extra", "test"): elsewhere}
		programs = append(programs, p)
	}
	for _, route := range routes {
		add(route, pick(random, afterLoop...), pick(random, blind...), 0, 1, 3, 5)
		for _, use := range seeing {
			add(part{route.code, false}, pick(random, afterLoop...), use, 3, 5, 7, 11)
		}
	}
	for _, hazard := range hazards {
		add(routes[0], part{hazard, false}, "fmt.Print(s)", 5, 9, 11)
	}
	return programs
}

func twoBuilds(code, plain, extra string) program {
	return program{code: code, other: map[string]string{"plain": plain, "extra": extra}}
}

func twoLibraries(code, always, plain, extra string) program {
	return program{code: code, other: map[string]string{"lib": always, "lib plain": plain, "lib extra": extra}}
}

func safe(p program) program { p.safe = true; return p }

const (
	loudType    = "type Text§ string\nfunc (t Text§) String() string { return string(t) + \"!\" }\n"
	plainType   = "type Text§ = string\n"
	matchesOnce = "func match§() bool { return regexp.MustCompile(%s).MatchString(\"a\") }\nfunc run§() { match§() }"
	twoQueries  = "func run§() { u := &url.URL{RawQuery: \"a=1\"}; a := u.Query().Get(\"a\"); %s; fmt.Print(a, u.Query().Get(\"a\")) }"
)

// perBuildPrograms rely on something that another build declares differently.
var perBuildPrograms = []program{
	twoBuilds(fmt.Sprintf(matchesOnce, "pattern§"), `const pattern§ = "a"`, `const pattern§ = "("`),
	twoBuilds("const ( _ = part§ + \"b\"; whole§ )\n"+fmt.Sprintf(matchesOnce, "whole§"), `const part§ = "a"`, `const part§ = "("`),
	twoBuilds(fmt.Sprintf(matchesOnce, "pattern§"), `const pattern§ = "a"`, "var pattern§ = \"a\"\nfunc init() { pattern§ = \"(\" }"),
	twoLibraries(fmt.Sprintf(matchesOnce, "lib.Pattern§"), "const Pattern§ = pattern§", `const pattern§ = "a"`, `const pattern§ = "("`),
	safe(twoBuilds(fmt.Sprintf(matchesOnce, `"a"`), "", "var match§Pattern = 1")),

	twoBuilds(`func run§() { var s Text§ = "a"; fmt.Print(fmt.Sprintf("<%s>", s)) }`, plainType, loudType),
	twoBuilds(`func run§() { n := size§(); fmt.Print(fmt.Sprintf("%d", n)) }`, "func size§() int { return 1 }", "func size§() int64 { return 1 }"),
	twoBuilds("type row§ struct{ s Text§ }\nfunc run§() { for _, r := range []row§{{\"a\"}} { fmt.Print(fmt.Sprintf(\"<%s>\", r.s)) } }", plainType, loudType),
	twoBuilds(`func run§() { switch s := any(Text§("a")).(type) { case Text§: fmt.Print(fmt.Sprintf("<%s>", s)) } }`, plainType, loudType),
	twoLibraries(`func run§() { r := lib.Row§{S: "a"}; fmt.Print(fmt.Sprintf("<%s>", r.S)) }`, "type Row§ struct{ S Text§ }", plainType, loudType),
	twoLibraries(`func run§() { fmt.Print(fmt.Sprintf("%d", lib.Size§)) }`, "var Size§ = size§", "var size§ int", "var size§ uint32"),
	safe(twoLibraries(`func run§() { r := lib.Row§{S: "a"}; fmt.Print(fmt.Sprintf("<%s>", r.S)) }`, "type Row§ struct{ S string }", "", "")),
	safe(twoBuilds(`func run§() { fmt.Print(fmt.Sprintf("<%s>", name§())) }`, `func name§() string { return "a" }`, `func name§() string { return "b" }`)),
	safe(twoBuilds(`func run§() { s := "a"; fmt.Print(mode§, fmt.Sprintf("<%s>", s)) }`, "const mode§ = 1", "const mode§ = 2")),
	{code: `func run§() { s := "a"; fmt.Print(fmt.Sprintf("%s/%s", simple.Prefix§, s)) }`, other: map[string]string{"simple lib": `const Prefix§ = "v1"`}, safe: true},

	twoBuilds("func run§() { var out []int; for i := range count§ { out = append(out, i) }; fmt.Print(out == nil) }", "const count§ = 3", "const count§ = 0"),
	twoBuilds("func run§() { var in [count§]int; var out []int; for i := range in { out = append(out, i) }; fmt.Print(out == nil) }", "const count§ = 3", "const count§ = 0"),
	twoBuilds("func run§() { out := make([]int, spare§); for i := range 3 { out = append(out, i) }; fmt.Print(out) }", "const spare§ = 0", "const spare§ = 1"),
	twoBuilds("func run§() { var out []int; for i := range 5 { out = append(out, i) }; use§(out) }", "func use§([]int) {}", "func use§(s []int) { fmt.Print(cap(s)) }"),
	twoBuilds(`func run§() { s := prefix§; for range 3 { s += "a" }; fmt.Print(s) }`, `const prefix§ = ""`, `const prefix§ = ">"`),
	twoBuilds(`func run§() { var s Text§; for range 3 { s += "a" }; fmt.Print(s) }`, plainType, loudType),
	twoBuilds(`func run§() { fmt.Print([]byte(fmt.Sprint(text§)) == nil) }`, `const text§ = "a"`, `const text§ = ""`),
	twoBuilds(`func run§() { b := data§(); fmt.Print(strings.Contains(string(b), "a")) }`, "func data§() []byte { return nil }", "func data§() []rune { return nil }"),
	twoBuilds("type filter§ struct{ term string }\nfunc run§() { f := filter§{\"A\"}; for range 2 { fmt.Print(strings.ToLower(f.term)); f.next() } }",
		"func (f filter§) next() {}", `func (f *filter§) next() { f.term += "B" }`),
	twoBuilds(fmt.Sprintf(twoQueries, "touch§(u)"), "func touch§(*url.URL) {}", `func touch§(u *url.URL) { u.RawQuery = "a=2" }`),
	twoBuilds("var last§ *url.URL\n"+fmt.Sprintf(twoQueries, `last§ = u; fmt.Print(Text§(""))`),
		plainType, "type Text§ string\nfunc (Text§) String() string { last§.RawQuery = \"a=2\"; return \"\" }"),

	// The import that the fix needs is the name of a function there.
	twoBuilds(`func run§() { b := []byte("a"); fmt.Print(strings.Contains(string(b), "a")) }`, "", "func bytes() {}"),
}

// orderPrograms show when, and how often, things are evaluated.
var orderPrograms = []program{
	{code: `func run§() { fmt.Print(fmt.Sprintf("%s-%s", note("a", "x"), note("b", "y"))) }`, safe: true},
	{code: `func run§() { s := "a"; set := func() string { s = "b"; return "" }; fmt.Print(fmt.Sprintf("%s-", s), set()) }`},
	{code: `func run§() { var out []int; for _, n := range note("in", []int{1, 2}) { out = append(out, n) }; fmt.Print(out) }`},
	{code: "func run§() { n := 1 << 62; var out []int; for i := range n { out = append(out, 1/(2-i)) }; fmt.Print(out) }"},
	{code: `func run§() { s := "A"; for range 0 { fmt.Print(strings.ToLower(s)) } }`, safe: true},
	{code: `func run§() { n := 1; b := []byte(fmt.Sprintf("n=%d", n)); b = append(b, '!'); fmt.Print(string(b)) }`, safe: true},
	{code: "func line§(n int) []byte { return []byte(fmt.Sprintf(\"n=%d\", n)) }\nfunc run§() { fmt.Print(cap(line§(1))) }"},
	{code: "type sizer§ struct{}\nfunc (sizer§) Write(b []byte) (int, error) { return fmt.Print(cap(b)) }\n" +
		"func run§() { sizer§{}.Write([]byte(fmt.Sprintf(\"n=%d\", 1))) }"},
	{code: "type late§ struct{}\nfunc (late§) get() string { return text§ }\n" +
		"var _ = note(\"early§\", interface{ get() string }(late§{}).get())\nvar text§ = fmt.Sprintf(\"a\")\nfunc run§() {}"},
	{code: "func Fill§(n int) []int { var out []int; for i := range n { out = append(out, i) }; return slices.Clip(out) }\n" +
		"func run§() { f := Fill§; fmt.Print(cap(f(5))) }", safe: true},

	// Each of two fixes is right alone, but not both.
	{code: `func run§() { var out []string; parts := strings.Split("a,b", ","); for _, p := range parts { out = append(out, p) }; fmt.Print(out) }`, safe: true},
	{code: `func run§() { s := ""; for range 3 { s += "a" }; var out []int; for i := 0; i < len(s); i++ { out = append(out, i) }; fmt.Print(out) }`, safe: true},

	// Without fmt, package early would be ready before package late.
	{code: `func run§() { s := late.Name; fmt.Print(fmt.Sprintf("%s!", s), early.Quote("a")) }`, other: map[string]string{
		"early start": "func init() { println(\"early\") }\nfunc Quote(s string) string { return fmt.Sprintf(\"<%s>\", s) }",
		"late start":  "func init() { println(\"late\", strconv.Itoa(1), os.DevNull != \"\") }\nconst Name = \"late\"",
	}},
}
