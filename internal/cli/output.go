package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

type format string

const (
	formatText     format = "text"
	formatJSON     format = "json"
	formatMarkdown format = "markdown"
	formatHTML     format = "html"
	formatCSV      format = "csv"
	formatPprof    format = "pprof"
)

var formatByEnding = map[string]format{
	".json": formatJSON, ".md": formatMarkdown, ".markdown": formatMarkdown,
	".html": formatHTML, ".htm": formatHTML, ".csv": formatCSV,
}

// profileEnding counts only in a command that writes profiles.
var profileEnding = regexp.MustCompile(`(?i)\.(pprof|pb\.gz)$`)

// writers gives, for each format of a command, how its result is written.
type writers[T any] map[format]func(io.Writer, T) error

// output is --format and -o for a command whose result is a T.
type output[T any] struct {
	app     *app
	cmd     *cobra.Command
	writers writers[T]
	format  format
	path    string
}

func newOutput[T any](a *app, cmd *cobra.Command, w writers[T]) *output[T] {
	o := &output[T]{app: a, cmd: cmd, writers: w}
	cmd.Flags().StringVar((*string)(&o.format), "format", "",
		"report `format`: "+strings.Join(o.names(), ", ")+" (default: by the ending of -o, else text)")
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write the report to this `file`")
	completeWith(cmd, "format", o.names()...)
	return o
}

// newDocumentOutput gives a result JSON, and text and Markdown from one layout.
// more adds other formats.
func newDocumentOutput[T any](a *app, cmd *cobra.Command, layout func(T) document.Document, more ...writers[T]) *output[T] {
	var out *output[T]
	details := detailsFlag(cmd)
	all := writers[T]{
		formatText: func(w io.Writer, result T) error {
			if *details {
				return layout(result).Text(w, out.styled())
			}
			return layout(result).Brief().Text(w, out.styled())
		},
		formatMarkdown: func(w io.Writer, result T) error { return layout(result).Markdown(w) },
		formatJSON:     writeJSON[T],
	}
	for _, extra := range more {
		maps.Copy(all, extra)
	}
	out = newOutput(a, cmd, all)
	return out
}

func detailsFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("details", false, "print the full text report, not only its first screen")
}

func (o *output[T]) names() (names []string) {
	for _, f := range slices.Sorted(maps.Keys(o.writers)) {
		names = append(names, string(f))
	}
	return names
}

// prepare settles the format and checks the file, so that a mistake shows
// before any long work. No output may be another, or one of the inputs.
func (o *output[T]) prepare(inputs ...string) error {
	if o.path == "-" {
		o.path = ""
	}
	if o.format == "" {
		o.format = formatByEnding[strings.ToLower(filepath.Ext(o.path))]
	}
	if o.format == "" && o.writers[formatPprof] != nil && profileEnding.MatchString(o.path) {
		o.format = formatPprof
	}
	if o.format == "" {
		o.format = formatText
	}
	if o.writers[o.format] == nil {
		return fmt.Errorf("this command has no format %q; use --format with one of %s", o.format, strings.Join(o.names(), ", "))
	}
	if o.format == formatPprof && o.toTerminal() {
		return errors.New("a profile is binary, and would garble the terminal; write it to a file, as in -o heap.pprof")
	}
	if err := o.app.checkOutputs(o.cmd, o.path, inputs); err != nil || o.path == "" {
		return err
	}
	return atomicfile.Check(o.path, atomicfile.Usual)
}

// toTerminal also knows a terminal by a path, such as /dev/stdout.
func (o *output[T]) toTerminal() bool {
	if o.path == "" {
		return isTerminal(o.app.stdout)
	}
	if info, err := os.Stat(o.path); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return false
	}
	f, err := os.OpenFile(o.path, os.O_WRONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	return isTerminal(f)
}

// childStdout is where a child's standard output goes without spoiling a
// machine-readable report.
func (o *output[T]) childStdout() io.Writer {
	if o.path == "" && o.format != formatText {
		return o.app.stderr
	}
	return o.app.stdout
}

// styled reports whether the report may use colour.
func (o *output[T]) styled() bool {
	return o.path == "" && takesColour(o.app.stdout)
}

func takesColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func (o *output[T]) write(result T) error {
	fill := func(w io.Writer) error { return o.writers[o.format](w, result) }
	if o.path != "" {
		return atomicfile.Write(o.path, atomicfile.Usual, fill)
	}
	buffered := bufio.NewWriter(o.app.stdout)
	if err := fill(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

func writeJSON[T any](w io.Writer, result T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
