package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// A scope writes the queries for some of the services. Each is short, since servers limit their length.
type scope struct {
	by     []string
	match  promapi.Selector
	window time.Duration
	// offset is empty, or moves the window of over back.
	offset string
	// exporters are those of the services.
	exporters []*exporter
}

// of is the scope with the exporters of some services.
func (q scope) of(services []*service) scope {
	q.exporters = slices.DeleteFunc(append(slices.Clone(exporters), filtered), func(e *exporter) bool {
		return !slices.ContainsFunc(services, func(s *service) bool { return slices.Contains(s.exporters, e) })
	})
	return q
}

func (q scope) names(measures ...measure) (names []string) {
	for _, e := range q.exporters {
		for _, m := range measures {
			for _, name := range e.names[m] {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// series takes a name, or a regular expression for names.
func (q scope) series(name string, more ...promapi.Matcher) string {
	if !strings.ContainsAny(name, ".(|") {
		return name + q.match.And(more...).String()
	}
	return promapi.Selector{{Label: "__name__", Op: "=~", Value: name}}.And(q.match...).And(more...).String()
}

// each puts a measure's series into a format, by all of its names. It gives a row for each instance, so
// that one that exports it twice counts once, and is empty where no exporter has the measure.
func (q scope) each(format string, m measure) string {
	var parts []string
	for _, name := range q.names(m) {
		parts = append(parts, fmt.Sprintf(format, q.series(name)))
	}
	if parts == nil {
		return ""
	}
	union := "(" + strings.Join(parts, " or ") + ")"
	if slices.Equal(q.exporters, exporters[:1]) {
		return union
	}
	return "max without(" + scopeLabels + ")" + union
}

func inSeconds(d time.Duration) string { return fmt.Sprintf("[%ds]", int64(d.Seconds())) }

// over applies a function to a measure across the window. The comparison drops
// NaN, which would spread through a sum, and the goal of GOGC=off.
func (q scope) over(function string, m measure) string {
	return q.each(function+"(%s"+inSeconds(q.window)+q.offset+") < 1e18", m)
}

// join puts queries into a format. It is empty if one of them is.
func join(format string, queries ...string) string {
	operands := make([]any, len(queries))
	for i, query := range queries {
		if operands[i] = query; query == "" {
			return ""
		}
	}
	return fmt.Sprintf(format, operands...)
}

// either takes each instance's row from the first query that has one.
func either(queries ...string) string {
	return join("(%s)", strings.Join(slices.DeleteFunc(queries, func(q string) bool { return q == "" }), " or "))
}

func (q scope) aggregate(operator, operands string) string {
	return join("%s by (%s) (%s)", operator, promapi.Labels(q.by...), operands)
}

func (q scope) worst(perInstance string) string {
	return q.aggregate("topk", join("1, %s", perInstance))
}

func (q scope) median(perInstance string) string {
	return q.aggregate("quantile", join("0.5, %s", perInstance))
}

func (q scope) seen() string { return q.each("count_over_time(%s"+inSeconds(q.window)+")", present) }

// census counts every instance that was seen in the window.
func (q scope) census() string { return q.aggregate("count", q.seen()) }

// up has the instances that run at one time, and running counts them.
func (q scope) up() string      { return q.each("%s", present) }
func (q scope) running() string { return q.aggregate("count", q.up()) }

// roster has every instance, with the peak of its RSS or else its heap goal, or 0.
func (q scope) roster() string {
	return either(join("(%s and %s)", q.peak(rss), q.seen()), q.peak(goal), "0 * "+q.seen())
}

func (q scope) peak(m measure) string { return q.over("max_over_time", m) }

// size is the heap goal or, for an exporter that has none, the heap.
func (q scope) size(function string) string {
	if !slices.ContainsFunc(q.exporters, func(e *exporter) bool { return e.names[goal] == nil }) {
		return q.over(function, goal)
	}
	return either(q.over(function, goal), q.over(function, heap))
}

// weight is the most for a large instance that ran for long.
func (q scope) weight() string { return either(q.size("sum_over_time"), q.seen()) }

// pace is cycles per scrape. A rate would understate a pod that lived for only
// part of the window.
func (q scope) pace() string { return join("(%s / %s)", q.over("increase", cycles), q.seen()) }

// total scales the mean, since a sum would lack any instance that gave NaN.
func (q scope) total(m measure) string {
	return join("%s * %s", q.aggregate("avg", q.over("increase", m)), q.census())
}

// pause is the mean of a cycle's two pauses. The summary's quantiles may be of
// cycles long before the window.
func (q scope) pause() string {
	return join("(%s / (%s > 0))", q.over("increase", pauseTotal), q.over("increase", cycles))
}

// rising has the running instances whose level rose by a tenth, by how much and for how long.
func (q scope) rising(level func(function string) string) string {
	return join("(%s * %s / %s > 0.1) * %s and %s",
		level("deriv"), fmt.Sprint(int64(q.window.Seconds())), level("avg_over_time"), q.seen(), q.up())
}

// gainsDaily has the instances whose level was above that of the same hour a day before, twice in a row.
func (q scope) gainsDaily(level func(scope) string) string {
	var days []string
	for _, offset := range []string{"", " offset 1d", " offset 2d"} {
		q.window, q.offset = time.Hour, offset
		days = append(days, level(q))
	}
	return join("%s / (1.03 * (%s > 1.03 * %s)) > 1", days...)
}

// readNames are those of every series that the summary uses.
func (q scope) readNames() []string {
	names := []string{readOfAll}
	for _, e := range q.exporters {
		if !slices.Contains(names, e.read[0]) {
			names = append(names, e.read...)
		}
	}
	return names
}

// readings has one selector, which takes the server a fraction of the time that a union of several does.
func (q scope) readings(names ...string) string {
	return q.series(strings.Join(names, "|"), promapi.OneOf("quantile", "", "1", "1.0"))
}

// taken is when each reading was scraped, which is before the step that shows it.
func (q scope) taken() string { return q.each("timestamp(%s)", present) }

// narrowed selects the rows that have the same values of some labels, and with several labels perhaps more.
func (q scope) narrowed(labels []string, rows []map[string]string) scope {
	for _, label := range labels {
		values := make([]string, len(rows))
		for i, row := range rows {
			values[i] = row[label]
		}
		if slices.Max(values) != "" {
			q.match = q.match.And(promapi.OneOf(label, values...))
		}
	}
	return q
}
