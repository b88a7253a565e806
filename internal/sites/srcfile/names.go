package srcfile

import (
	"regexp"
	"slices"
	"strings"
)

// Package gives the import path in a function's name as the linker writes it:
// "gopkg.in/yaml%2ev3.(*parser).node" is in "gopkg.in/yaml.v3". It is empty for
// assembly routines, generated functions and bare addresses.
func Package(function string) string {
	name, _, _ := strings.Cut(function, "[") // type arguments hold paths of their own
	slash := strings.LastIndexByte(name, '/') + 1
	dot := strings.IndexByte(name[slash:], '.')
	if dot < 0 || strings.ContainsAny(name[:slash+dot], ":( ") || strings.HasPrefix(name, "type.") {
		return ""
	}
	return strings.ReplaceAll(name[:slash+dot], "%2e", ".")
}

// standardRoots are needed because a program's own module may lack a dot too.
var standardRoots = strings.Fields(`archive arena bufio bytes cmp compress container context crypto
	database debug embed encoding errors expvar flag fmt go hash html image index internal io iter
	log maps math mime net os path plugin reflect regexp runtime simd slices sort strconv strings
	structs sync syscall testing text time unicode unique unsafe uuid vendor weak`)

// Standard reports whether an import path is in the standard library.
func Standard(pkg string) bool {
	root, _, _ := strings.Cut(pkg, "/")
	return slices.Contains(standardRoots, root)
}

var (
	version     = regexp.MustCompile(`@v\d[^/]*`)
	escapedCase = regexp.MustCompile(`![a-z]`)
)

// Unversioned gives a profile's path with forward slashes, and without what the
// module cache adds: "github.com/!burnt!sushi/toml@v1.4.0/lex.go" becomes
// "github.com/BurntSushi/toml/lex.go".
func Unversioned(file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	if !version.MatchString(file) {
		return file
	}
	return escapedCase.ReplaceAllStringFunc(version.ReplaceAllString(file, ""),
		func(s string) string { return strings.ToUpper(s[1:]) })
}

// Versioned reports whether the file came from a released module.
func Versioned(file string) bool { return strings.Contains(file, "@v") && version.MatchString(file) }
