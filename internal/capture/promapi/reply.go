package promapi

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Series is one row of a result. An instant query's has one point.
type Series struct {
	Name string
	// Labels lack the name. Rows that differ only in name share one map.
	Labels map[string]string
	// Points are finite: NaN and infinities are left out.
	Points Points
}

// A Point is a value at a time.
type Point struct {
	UnixMilli int64
	Value     float64
}

// Time is when the point was evaluated.
func (p Point) Time() time.Time { return time.UnixMilli(p.UnixMilli).UTC() }

// Points are oldest first.
type Points []Point

// Last is the newest. There must be one.
func (p Points) Last() Point { return p[len(p)-1] }

// At is the value at one step.
func (p Points) At(unixMilli int64) (value float64, ok bool) {
	i, ok := slices.BinarySearchFunc(p, unixMilli, func(p Point, at int64) int { return cmp.Compare(p.UnixMilli, at) })
	if ok {
		value = p[i].Value
	}
	return value, ok
}

var errNotAPI = errors.New("its reply is not that of the Prometheus API; check the URL and its path prefix")

// A reply is the API's envelope.
type reply struct {
	status, failure string
	warnings        []string
	data            gjson.Result
}

func decode(body []byte) (r reply, err error) {
	if !gjson.ValidBytes(body) {
		return r, errNotAPI
	}
	for key, value := range gjson.ParseBytes(body).ForEach {
		switch key.Str {
		case "status":
			r.status = value.Str
		case "error":
			r.failure = value.Str
		case "data":
			r.data = value
		case "warnings":
			for _, warning := range value.Array() {
				r.warnings = append(r.warnings, warning.Str)
			}
		case "isPartial": // VictoriaMetrics' way to warn
			if value.Bool() {
				r.warnings = append(r.warnings, "partial response")
			}
		}
	}
	if r.status == "" {
		return r, errNotAPI
	}
	return r, nil
}

var nameLabel = regexp.MustCompile(`^\{"__name__":"[^"]*"`)

// rowsOf reads a vector or a matrix, and drops the rows that have no finite point.
// Its strings are copies, so that they do not keep the reply in memory.
func rowsOf(data gjson.Result, err error) (rows []Series, _ error) {
	if err != nil {
		return nil, err
	}
	// An instance has dozens of series, which share its labels where the name comes first.
	shared := map[string]map[string]string{}
	for _, row := range data.Get("result").ForEach {
		metric := row.Get("metric")
		key := metric.Raw[len(nameLabel.FindString(metric.Raw)):]
		if shared[key] == nil {
			shared[key] = map[string]string{}
			for name, value := range metric.ForEach {
				shared[key][strings.Clone(name.Str)] = strings.Clone(value.Str)
			}
			delete(shared[key], "__name__")
		}
		points, err := pointsOf(row)
		if err != nil {
			return nil, err
		}
		if len(points) > 0 {
			rows = append(rows, Series{strings.Clone(metric.Get("__name__").Str), shared[key], points})
		}
	}
	return rows, nil
}

// pointsOf reads a row's [time, "value"], or its list of those.
func pointsOf(row gjson.Result) (Points, error) {
	pairs := row.Get("values")
	if !pairs.Exists() {
		pairs = row.Get("[value]")
	}
	points := make(Points, 0, strings.Count(pairs.Raw, `"`)/2)
	for _, pair := range pairs.ForEach {
		at, text, _ := strings.Cut(pair.Raw, ",")
		seconds, atErr := strconv.ParseFloat(strings.TrimSpace(strings.TrimPrefix(at, "[")), 64)
		value, err := strconv.ParseFloat(strings.Trim(text, "\"] \t\r\n"), 64)
		if err != nil || atErr != nil {
			return nil, errNotAPI
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			points = append(points, Point{int64(math.Round(seconds * 1000)), value})
		}
	}
	return points, nil
}
