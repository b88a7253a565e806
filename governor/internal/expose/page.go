// Package expose writes the runtime's metrics in Prometheus text, under the
// names that Prometheus's Go client gives them. It never stops the world.
package expose

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Page is a text under construction. The zero value is empty.
type Page struct{ text []byte }

// Bytes returns the text so far.
func (p *Page) Bytes() []byte { return p.text }

// Reset empties the page, and keeps its memory.
func (p *Page) Reset() { p.text = p.text[:0] }

// Samples returns a copy of the text without its comments, which are two thirds of it.
func (p *Page) Samples() []byte {
	samples := make([]byte, 0, len(p.text)/3)
	for line := range bytes.Lines(p.text) {
		if line[0] != '#' {
			samples = append(samples, line...)
		}
	}
	return samples
}

// Family introduces the series of one name. Its help must be one plain line.
func (p *Page) Family(name, kind, help string) {
	p.text = fmt.Appendf(p.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

// Gauge adds a family of one series.
func (p *Page) Gauge(name, help string, value float64) {
	p.Family(name, "gauge", help)
	p.series(name, value)
}

// Counter adds a family of one series.
func (p *Page) Counter(name, help string, value float64) {
	p.Family(name, "counter", help)
	p.series(name, value)
}

var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Labelled adds a series with one label to the latest family.
func (p *Page) Labelled(name, label, text string, value float64) {
	p.series(name+"{"+label+`="`+escapeLabel.Replace(text)+`"}`, value)
}

func (p *Page) series(name string, value float64) {
	p.text = fmt.Appendf(p.text, "%s %s\n", name, number(value))
}

// number writes whole numbers in full, for people who read the page.
func number(value float64) string {
	if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
		return strconv.FormatInt(int64(value), 10)
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}
