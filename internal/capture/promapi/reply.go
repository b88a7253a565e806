package promapi

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// A Series is one row of a result. An instant query's has one point.
type Series struct {
	Name string
	// Labels lack the name. Rows that differ only in name share one map.
	Labels map[string]string
	// Points are oldest first, and finite: NaN and infinities are left out.
	Points Points
}

// A Point is a value at a time.
type Point struct {
	UnixMilli int64
	Value     float64
}

// Time is when the point was evaluated.
func (p Point) Time() time.Time { return time.UnixMilli(p.UnixMilli).UTC() }

// Points reads [time, "value"], or a list of those.
type Points []Point

var errNotAPI = errors.New("its reply is not that of the Prometheus API; check the URL and its path prefix")

// UnmarshalJSON leaves out values that are not finite.
func (p *Points) UnmarshalJSON(data []byte) error {
	pairs := gjson.ParseBytes(data).Array()
	if len(pairs) > 0 && !pairs[0].IsArray() {
		pairs = []gjson.Result{gjson.ParseBytes(data)}
	}
	*p = make(Points, 0, len(pairs))
	for _, pair := range pairs {
		seconds := pair.Get("0")
		value, err := strconv.ParseFloat(pair.Get("1").Str, 64)
		if err != nil || seconds.Type != gjson.Number {
			return errNotAPI
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			*p = append(*p, Point{int64(math.Round(seconds.Num * 1000)), value})
		}
	}
	return nil
}

// A reply is the API's envelope around a vector or a matrix.
type reply struct {
	Status, Error string
	Warnings      []string
	IsPartial     bool // VictoriaMetrics' way to warn
	Data          struct {
		Result []struct {
			Metric        json.RawMessage
			Value, Values Points
		}
	}
}

func decode(body []byte) (*reply, error) {
	var r reply
	if json.Unmarshal(body, &r) != nil || r.Status == "" {
		return nil, errNotAPI
	}
	return &r, nil
}

var nameLabel = regexp.MustCompile(`^\{"__name__":"[^"]*"`)

// rows drops those that have no finite point.
func (r *reply) rows() (rows []Series, err error) {
	// An instance has dozens of series, which share its labels where the name comes first.
	shared := map[string]map[string]string{}
	for _, row := range r.Data.Result {
		key := string(row.Metric[len(nameLabel.Find(row.Metric)):])
		labels := shared[key]
		if labels == nil {
			if json.Unmarshal(row.Metric, &labels) != nil {
				return nil, errNotAPI
			}
			delete(labels, "__name__")
			shared[key] = labels
		}
		if points := append(row.Values, row.Value...); len(points) > 0 {
			rows = append(rows, Series{gjson.GetBytes(row.Metric, "__name__").Str, labels, points})
		}
	}
	return rows, nil
}
