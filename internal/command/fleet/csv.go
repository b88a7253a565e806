package fleet

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/summary"
)

// A csvRow gathers the header along with the cells, so that they cannot drift apart.
type csvRow struct{ header, cells []string }

// WriteCSV writes a row for each service. An empty cell is unknown.
func WriteCSV(w io.Writer, r Result) error {
	out := csv.NewWriter(w)
	var records [][]string
	for i := range r.Services {
		row := csvRowOf(&r.Services[i])
		if i == 0 {
			records = append(records, row.header)
		}
		records = append(records, row.cells)
	}
	return out.WriteAll(records)
}

// csvRowOf names each cell as it adds it, so that the header cannot fall out of step.
func csvRowOf(s *Service) (row csvRow) {
	var findings, standingOut []string
	for _, f := range s.Findings {
		findings = append(findings, f.Rule)
	}
	for _, o := range s.Outliers {
		standingOut = append(standingOut, o.Instance)
	}
	var gogc, limit string
	if best := s.Recommendation; best != nil {
		gogc, limit = summary.GOGC.Format(float64(best.Setting.GOGC)),
			strings.TrimPrefix(best.Setting.Env()[1], "GOMEMLIMIT=")
	}
	var cost *quantity.Quantity
	var costOf string
	if s.Cost != nil {
		cost, costOf = &s.Cost.Share, s.Cost.Of
	}
	row.text("service", s.Name)
	row.text("verdict", string(s.Verdict))
	row.text("risks", strings.Join(s.Risks, " "))
	row.text("findings", strings.Join(findings, " "))
	row.text("instances", strconv.Itoa(s.Instances))
	row.text("instance", s.Instance)
	row.text("outliers", strings.Join(standingOut, " "))
	row.text("recommended_gogc", gogc)
	row.text("recommended_gomemlimit", limit)
	row.ranged("cores_saved", s.CoresSaved)
	row.ranged("memory_added_bytes", s.MemoryAdded)
	row.ranged("gc_share", cost)
	row.text("gc_share_of", costOf)
	row.ranged(string(summary.LivePeak), s.Summary.Get(summary.LivePeak))
	for _, key := range []summary.Key{summary.CycleInterval, summary.AllocationRate, summary.PeakRSS,
		summary.MemoryBudget} {
		row.number(string(key), s.Summary.Get(key).Or(0), s.Summary.Has(key))
	}
	var spare Spare
	if s.Spare != nil {
		spare = *s.Spare
	}
	row.number("kills", float64(s.kills()), s.kills() > 0)
	row.number("seconds_to_limit", s.timeLeft().Or(0), s.timeLeft() != nil)
	row.number("smaller_limit_bytes", float64(spare.Limit), s.Spare != nil)
	row.text("smaller_limit_setting", spare.Setting)
	row.text("next_command", s.NextCommand)
	row.text("not_judged", s.unjudged)
	return row
}

// text keeps a label from running as a formula: a spreadsheet takes a cell that
// begins with an apostrophe for text. Where it splits cells at semicolons, one
// of those begins a cell too.
func (r *csvRow) text(name, value string) {
	parts := strings.Split(safetext.Terminal(value), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	r.header, r.cells = append(r.header, name), append(r.cells, strings.Join(parts, ";"))
}

func (r *csvRow) number(name string, value float64, known bool) {
	cell := ""
	if known && (value > 1e4 || value < -1e4) {
		cell = strconv.FormatFloat(value, 'f', 0, 64)
	} else if known {
		cell = strconv.FormatFloat(value, 'g', 4, 64)
	}
	r.header, r.cells = append(r.header, name), append(r.cells, cell)
}

func (r *csvRow) ranged(name string, q *quantity.Quantity) {
	var known quantity.Quantity
	if q != nil {
		known = *q
	}
	r.number(name, known.Value, q != nil)
	r.number(name+"_low", known.Low, q != nil)
	r.number(name+"_high", known.High, q != nil)
	r.text(name+"_basis", string(known.Basis))
}
