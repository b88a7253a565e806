// Package html offers what the commands fill their pages with: the frame, a
// document's blocks, charts, and the view of a process. A page is one file, and
// reads without its script, which adds hover values, zoom, sliders and sorting.
// This package formats numbers; package chart derives them.
package html

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
)

//go:embed templates assets
var files embed.FS

// A Page is the frame around one command's body.
type Page struct {
	Title string
	// Live lets the page ask its own server for updates.
	Live bool
}

// A Template lays out a page's body. It is parsed when first used.
type Template func() *template.Template

// NewTemplate takes the text of a body, which may call the templates of this
// package. Text that does not parse is a bug, and panics.
func NewTemplate(body string) Template {
	return sync.OnceValue(func() *template.Template {
		t := template.New("body").Funcs(template.FuncMap{
			"at": percent, "kind": kindOf, "tone": toneClass, "line": safetext.Terminal, "sentence": sentence,
			"share": units.Percent, "count": units.Count, "plural": units.Plural,
		})
		return template.Must(template.Must(t.ParseFS(files, "templates/*.html")).Parse(body))
	})
}

// An asset is the page's style or its script.
type asset struct{ text, hash string }

var style, script = join("assets/*.css", "", ""), join("assets/*.js", "(() => {\n'use strict';\n", "start();\n})();\n")

// join makes one asset of several files.
func join(pattern, before, after string) func() asset {
	return sync.OnceValue(func() asset {
		text := before
		names, _ := fs.Glob(files, pattern) // embedded files cannot fail
		for _, name := range names {
			content, _ := files.ReadFile(name)
			text += string(content)
		}
		// A browser hashes the text with its line endings normalised.
		text = strings.ReplaceAll(text, "\r\n", "\n") + after
		sum := sha256.Sum256([]byte(text))
		return asset{text, "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"}
	})
}

// Policy lets nothing run or load but the page's own style and script, should
// a name ever slip through unescaped.
func (p Page) Policy() string {
	policy := fmt.Sprintf("default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", style().hash, script().hash)
	if p.Live {
		policy += "; connect-src 'self'"
	}
	return policy
}

func (Page) Style() template.CSS { return template.CSS(style().text) }
func (Page) Script() template.JS { return template.JS(script().text) }

// Write writes the page, with a body that t lays out from data.
func (p Page) Write(w io.Writer, t Template, data any) error {
	p.Title = safetext.Terminal(p.Title)
	var out, body bytes.Buffer
	if err := t().ExecuteTemplate(&out, "head", p); err != nil {
		return err
	}
	if err := t().Execute(&body, data); err != nil {
		return err
	}
	// The templates escape markup, but pass characters that hide or reorder text.
	for line := range bytes.Lines(body.Bytes()) {
		if line = bytes.Trim(line, "\t\r\n"); len(line) > 0 {
			out.WriteString(safetext.Terminal(string(line)) + "\n")
		}
	}
	if err := t().ExecuteTemplate(&out, "foot", p); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}

// sentence gives a phrase that begins with an ASCII letter a capital and a full stop.
func sentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	return strings.ToUpper(phrase[:1]) + strings.TrimSuffix(phrase[1:], ".") + "."
}
