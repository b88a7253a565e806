package html

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
)

// TitleOf names the page of a document that opens with its title.
func TitleOf(d document.Document) string { return d[0].(document.Title).Short() }

// kindOf lets the templates tell blocks apart, by their type's name in lower case.
func kindOf(block document.Block) string { return strings.ToLower(reflect.TypeOf(block).Name()) }

func toneClass(tone document.Tone) string {
	return map[document.Tone]string{document.Plain: "plain", document.Good: "good", document.Doubtful: "doubtful", document.Bad: "bad"}[tone]
}

// A Section is a heading, and the blocks up to the next.
type Section struct{ Heading, Blocks document.Document }

// Sections cuts a document at its headings.
func Sections(d document.Document) (all []Section) {
	for _, block := range d.Whole() {
		_, opens := block.(document.Heading)
		if opens || all == nil {
			all = append(all, Section{})
		}
		if last := &all[len(all)-1]; opens {
			last.Heading.Add(block)
		} else {
			last.Blocks.Add(block)
		}
	}
	return all
}

// halved cuts each table in two, to stand side by side.
func halved(d document.Document) (cut document.Document) {
	for _, block := range d {
		first, ok := block.(document.Table)
		if !ok || len(first.Rows) < 2 {
			cut.Add(block)
			continue
		}
		second, half := first, (len(first.Rows)+1)/2
		first.Rows, second.Rows = first.Rows[:half], first.Rows[half:]
		cut.Add(first, second)
	}
	return cut
}

// A Cell is a table's text, with the number that it sorts by. That is empty
// for what is unknown, which sorts last.
type Cell struct{ Text, Key, Title string }

// QuantityCell marks an estimate with ≈, and gives its range as the title.
func QuantityCell(unit quantity.Unit, q *quantity.Quantity) Cell {
	if q == nil {
		return Cell{Text: "unknown"}
	}
	c := Cell{Text: unit.Format(q.Value), Key: strconv.FormatFloat(q.Value, 'g', 6, 64)}
	if q.Basis == quantity.Estimated {
		c.Text = "≈" + c.Text
	}
	if q.Basis != quantity.Measured && q.Low < q.High {
		c.Title = fmt.Sprintf("%s, %s to %s", q.Basis, unit.Format(q.Low), unit.Format(q.High))
	}
	return c
}
