package promapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"time"
)

// A Series is one row of a result. An instant query's has one point.
type Series struct {
	Labels map[string]string `json:"metric"`
	// Points are oldest first, and finite: NaN and infinities are left out.
	Points Points `json:"values"`
	Single Points `json:"value"`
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

type envelope struct {
	Status    string   `json:"status"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	IsPartial bool     `json:"isPartial"` // VictoriaMetrics
	Data      struct {
		Result []Series `json:"result"`
	} `json:"data"`
}

// decode drops the rows that have no finite point.
func decode(body []byte) (envelope, error) {
	var reply envelope
	if json.Unmarshal(body, &reply) != nil || reply.Status == "" {
		return envelope{}, errNotAPI
	}
	rows := reply.Data.Result[:0]
	for _, row := range reply.Data.Result {
		if row.Points = append(row.Points, row.Single...); len(row.Points) > 0 {
			rows = append(rows, row)
		}
	}
	reply.Data.Result = rows
	return reply, nil
}
