package promapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strconv"
	"time"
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

// Points reads [time, "value"], or a list of those. They are most of a large
// reply, and reflection would take several times as long over them.
type Points []Point

var errNotAPI = errors.New("its reply is not that of the Prometheus API; check the URL and its path prefix")

// UnmarshalJSON relies on the caller having checked that data is valid JSON.
func (p *Points) UnmarshalJSON(data []byte) error {
	const padding = "[], \t\r\n"
	*p = make(Points, 0, bytes.Count(data, []byte(`"`))/2)
	for {
		before, rest, found := bytes.Cut(data, []byte(`"`))
		if !found {
			return nil
		}
		text, rest, _ := bytes.Cut(rest, []byte(`"`))
		seconds, timeErr := strconv.ParseFloat(string(bytes.Trim(before, padding)), 64)
		value, valueErr := strconv.ParseFloat(string(text), 64)
		if timeErr != nil || valueErr != nil {
			return errNotAPI
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			*p = append(*p, Point{int64(math.Round(seconds * 1000)), value})
		}
		data = rest
	}
}

type reply struct {
	status, failure string
	warnings        []string
	partial         bool // VictoriaMetrics' way to warn
	rows            []Series
	// labels are by their JSON.
	labels map[string]map[string]string
}

// decode reads row by row, so that a large reply is never held as text. It
// drops the rows that have no finite point.
func decode(body io.Reader) (*reply, error) {
	r := &reply{labels: map[string]map[string]string{}}
	d := json.NewDecoder(body)
	data := members{"result": func() error { return r.readRows(d) }}
	into := func(target any) func() error { return func() error { return d.Decode(target) } }
	err := members{
		"status": into(&r.status), "error": into(&r.failure), "warnings": into(&r.warnings), "isPartial": into(&r.partial),
		"data": func() error { return data.read(d) },
	}.read(d)
	if err != nil || r.status == "" {
		return nil, errNotAPI
	}
	return r, nil
}

// members say how to read those of a JSON object that are wanted.
type members map[string]func() error

func (m members) read(d *json.Decoder) error {
	return each(d, '{', func() error {
		key, err := d.Token()
		if err != nil {
			return err
		}
		if name, _ := key.(string); m[name] != nil {
			return m[name]()
		}
		return d.Decode(new(json.RawMessage))
	})
}

// each calls element for those of an object or an array. Null has none.
func each(d *json.Decoder, opening json.Delim, element func() error) error {
	token, err := d.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return errNotAPI
	}
	for d.More() {
		if err := element(); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

func (r *reply) readRows(d *json.Decoder) error {
	var row struct {
		Metric        json.RawMessage
		Value, Values Points
	}
	return each(d, '[', func() error {
		row.Metric, row.Value, row.Values = row.Metric[:0], nil, nil
		if err := d.Decode(&row); err != nil {
			return err
		}
		series, err := r.identify(row.Metric)
		if series.Points = append(row.Values, row.Value...); len(series.Points) > 0 {
			r.rows = append(r.rows, series)
		}
		return err
	})
}

// identify parses an instance's labels once for all of its series, where the
// name comes first, as it usually does.
func (r *reply) identify(metric []byte) (Series, error) {
	var key []byte
	if rest, found := bytes.CutPrefix(metric, []byte(`{"__name__":"`)); found {
		name, others, _ := bytes.Cut(rest, []byte(`"`))
		if labels := r.labels[string(others)]; labels != nil {
			return Series{Name: string(name), Labels: labels}, nil
		}
		key = others
	}
	var labels map[string]string
	if err := json.Unmarshal(metric, &labels); err != nil {
		return Series{}, err
	}
	name := labels["__name__"]
	delete(labels, "__name__")
	if key != nil {
		r.labels[string(key)] = labels
	}
	return Series{Name: name, Labels: labels}, nil
}
