package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// valueFlags are the flags of go run that take the next word as their value.
var valueFlags = []string{
	"C", "asmflags", "buildmode", "compiler", "covermode", "coverpkg", "exec", "gccgoflags", "gcflags",
	"installsuffix", "ldflags", "mod", "modfile", "overlay", "p", "pgo", "pkgdir", "tags", "toolexec",
}

// programName is the name by which a user knows an executable.
func programName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".exe") }

// isGoTool accepts go, and the versioned commands such as go1.26.8 and gotip.
func isGoTool(path string) bool {
	name := programName(path)
	return name == "go" || name == "gotip" || strings.HasPrefix(name, "go1.")
}

// runsProgram reports whether args are a go run or a go test.
func runsProgram(args []string) bool {
	verb, _ := goVerb(args)
	return isGoTool(args[0]) && (verb == "run" || verb == "test")
}

// goVerb finds the go tool's subcommand, and where more flags can go: -C must
// stay the first flag, on either side of the subcommand.
func goVerb(args []string) (verb string, flags int) {
	pastDirectory := func(i int) int {
		if i >= len(args) {
			return i
		}
		switch name, _, joined := splitFlag(args[i]); {
		case name != "C":
			return i
		case joined:
			return i + 1
		}
		return min(i+2, len(args))
	}
	at := pastDirectory(1)
	if at == len(args) {
		return "", at
	}
	return args[at], pastDirectory(at + 1)
}

// splitFlag reads -name, --name or -name=value. The name of any other word is empty.
func splitFlag(arg string) (name, value string, joined bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
}

// throughMonitor rewrites a go run or go test so that the tool starts each
// program by way of the given command. An -exec that the user gave, there or
// in GOFLAGS, runs inside it.
func throughMonitor(args []string, goflags string, monitor []string) ([]string, error) {
	var words []string
	for _, word := range monitor {
		// The go tool knows both quotes, and no escapes.
		switch {
		case !strings.Contains(word, "'"):
			words = append(words, "'"+word+"'")
		case !strings.Contains(word, `"`):
			words = append(words, `"`+word+`"`)
		default:
			return nil, fmt.Errorf("the go tool cannot be given the path %s; build the program, and run that", word)
		}
	}
	verb, at := goVerb(args)
	_, inherited := withoutExec("test", strings.Fields(goflags), "")
	rest, own := withoutExec(verb, args[at:], inherited)
	added := []string{"-exec=" + strings.TrimSpace(strings.Join(words, " ")+" "+own)}
	if verb == "test" && !strings.Contains(goflags, "-count=") {
		added = append(added, "-count=1") // a cached result runs nothing; a later -count wins
	}
	return slices.Concat(args[:at], added, rest), nil
}

// withoutExec takes the tool's own -exec flags out of args, and returns the
// last one's value, or else fallback.
func withoutExec(verb string, args []string, fallback string) (rest []string, value string) {
	value = fallback
	for i := 0; i < len(args); i++ {
		name, given, joined := splitFlag(args[i])
		if args[i] == "--" || name == "args" || (name == "" && verb == "run") {
			return append(rest, args[i:]...), value // the rest is the program's
		}
		first := i
		if !joined && slices.Contains(valueFlags, name) && i+1 < len(args) {
			i++
			given = args[i]
		}
		if name == "exec" {
			value = given
		} else {
			rest = append(rest, args[first:i+1]...)
		}
	}
	return rest, value
}

func (e exchange) throughMonitor(args []string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return throughMonitor(args, os.Getenv("GOFLAGS"), append([]string{self}, e.helperArgs(roleNested)...))
}

// withGoStandIn puts a stand-in for the go tool first in a script's PATH, so
// that a go run inside the script is measured as a direct one is.
func (e exchange) withGoStandIn(env []string) []string {
	self, err := os.Executable()
	if _, missing := exec.LookPath("go"); err != nil || missing != nil || !hasSignals {
		return env
	}
	// GODEBUG travels as an argument, or the helper would log its own cycles.
	script := "#!/bin/sh\ngodebug=$GODEBUG\nunset GODEBUG\nexec"
	for _, word := range append([]string{self}, e.helperArgs(roleGoTool)...) {
		script += " " + safetext.Shell(word)
	}
	script += ` "$godebug" "$@"` + "\n"
	bin := e.path("bin")
	if os.Mkdir(bin, 0o700) != nil || os.WriteFile(filepath.Join(bin, "go"), []byte(script), 0o700) != nil {
		return env
	}
	return setEnv(env, "PATH", bin+string(os.PathListSeparator)+getEnv(env, "PATH"))
}

// becomeGoTool replaces the stand-in with the real go tool, without the GC log.
func becomeGoTool(dir exchange, godebug string, args []string) error {
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool { return entry == dir.path("bin") })
	if err := os.Setenv("PATH", strings.Join(path, string(os.PathListSeparator))); err != nil {
		return err
	}
	tool, err := exec.LookPath("go")
	if err != nil {
		return err
	}
	if args = append([]string{"go"}, args...); runsProgram(args) {
		if args, err = dir.throughMonitor(args); err != nil {
			return err
		}
	}
	if err := os.WriteFile(dir.path(fileOf(os.Getpid(), ".tool")), nil, 0o600); err != nil {
		return err
	}
	godebug, _ = withoutTrace(godebug)
	return replaceProcess(tool, args, setEnv(os.Environ(), "GODEBUG", godebug))
}
