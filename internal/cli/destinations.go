package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A usedFile is an input or an output of a command.
type usedFile struct {
	name string      // for messages
	path string      // empty for a standard stream
	info fs.FileInfo // nil if it is not there
}

func fileAt(path string) usedFile {
	info, _ := os.Stat(path)
	return usedFile{path, path, info}
}

func standardStream(name string, stream any) usedFile {
	used := usedFile{name: name}
	if f, ok := stream.(*os.File); ok {
		used.info, _ = f.Stat()
	}
	return used
}

// clashes reports whether writing f would spoil other. A terminal, /dev/null or
// a socket can serve twice.
func (f usedFile) clashes(other usedFile) bool {
	if f.info == nil || other.info == nil {
		return f.path != "" && other.path != "" && atomicfile.SameNewFile(f.path, other.path)
	}
	return os.SameFile(f.info, other.info) && f.info.Mode()&(fs.ModeCharDevice|fs.ModeSocket) == 0
}

// checkOutputs refuses a command line on which the report and the bundle are one
// file, or either is an input. An empty reportPath is standard output.
func (a *app) checkOutputs(cmd *cobra.Command, reportPath string, sources []string) error {
	outputs := []usedFile{standardStream("standard output", a.stdout)}
	if reportPath != "" {
		outputs[0] = fileAt(reportPath)
	}
	if path := flagValue(cmd, "save"); path != "" {
		if outputs = append(outputs, fileAt(path)); outputs[0].clashes(outputs[1]) {
			saved := "bundle"
			if cmd.Name() == "heap" {
				saved = "snapshot"
			}
			return fmt.Errorf("the report (%s) and the %s (%s) would go to the same file; "+
				"give each its own, with -o and --save", outputs[0].name, saved, path)
		}
	}
	inputs := a.inputs(cmd, sources)
	// The search is worth its time only where a file would be replaced.
	if slices.ContainsFunc(outputs, func(f usedFile) bool { return f.path != "" && f.info != nil }) {
		inputs = append(inputs, goFiles(cmd)...)
	}
	for _, output := range outputs {
		if i := slices.IndexFunc(inputs, output.clashes); i >= 0 {
			return fmt.Errorf("%s is an input, and would be overwritten by writing to %s; choose another file", inputs[i].name, output.name)
		}
		for _, input := range inputs {
			if input.info != nil && input.info.IsDir() && source.IsEvidenceIn(cmd.Context(), input.path, output.info) {
				return fmt.Errorf("%s is evidence in the folder %s, and would be overwritten; choose another file",
					output.name, input.name)
			}
		}
	}
	return nil
}

// inputFlags name a file to read, in the commands that have them.
var inputFlags = []string{"budget", "bearer-token-file", "ca-file", "cert-file", "key-file"}

// inputs are the sources, the files that flags name, and the program to run.
func (a *app) inputs(cmd *cobra.Command, sources []string) (files []usedFile) {
	paths := slices.Clone(sources)
	for _, name := range inputFlags {
		paths = append(paths, flagValue(cmd, name))
	}
	headers, _ := cmd.Flags().GetStringArray("header")
	for _, value := range append(headers, flagValue(cmd, "body")) {
		if path, isFile := strings.CutPrefix(value, "@"); isFile {
			paths = append(paths, path)
		}
	}
	if args := cmd.Flags().Args(); cmd.ArgsLenAtDash() == 0 && len(args) > 0 {
		program, _ := exec.LookPath(args[0])
		paths = append(paths, program, "-")
	}
	for _, path := range paths {
		if path == "-" {
			files = append(files, standardStream("standard input", a.stdin))
		} else if path != "" {
			files = append(files, fileAt(path))
		}
	}
	return files
}

// goFiles lists the source code under --src, or under the directory that vet works in.
func goFiles(cmd *cobra.Command) (files []usedFile) {
	root := flagValue(cmd, "src")
	if dir := cmd.Flags().Lookup("dir"); dir != nil {
		root = cmp.Or(dir.Value.String(), ".")
	}
	if root == "" {
		return nil
	}
	// What cannot be listed here is not read later either.
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".go") || slices.Contains([]string{"go.mod", "go.sum", "go.work"}, name) {
			files = append(files, fileAt(filepath.Join(root, path)))
		}
		return nil
	})
	return files
}

// flagValue is empty for a flag that the command lacks.
func flagValue(cmd *cobra.Command, name string) string {
	value, _ := cmd.Flags().GetString(name)
	return value
}
