// Package expfmt_test checks gctriage's reader of Prometheus text against the
// format's own parser and writer.
package expfmt_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/metrics"
)

// reference is the text as expfmt reads it, by series name.
func reference(t *testing.T, text []byte) map[string]model.Samples {
	t.Helper()
	decoder := expfmt.SampleDecoder{
		Dec:  expfmt.NewDecoder(bytes.NewReader(text), expfmt.NewFormat(expfmt.TypeTextPlain).WithEscapingScheme(model.NoEscaping)),
		Opts: &expfmt.DecodeOptions{},
	}
	series := map[string]model.Samples{}
	for {
		var samples model.Vector
		if err := decoder.Decode(&samples); errors.Is(err, io.EOF) {
			return series
		} else if err != nil {
			t.Fatalf("expfmt: %v", err)
		}
		for _, s := range samples {
			name := string(s.Metric[model.MetricNameLabel])
			series[name] = append(series[name], s)
		}
	}
}

// compare checks a scrape against expfmt's reading of the same series.
func compare(t *testing.T, text []byte, series map[string]model.Samples) recording.Scrape {
	t.Helper()
	read, err := metrics.Read(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	scrapes, notes := read.Scrapes, read.Notes
	if err != nil || len(notes) > 0 || len(scrapes) != 1 || !metrics.Sniff(text) {
		t.Fatalf("got %d scrapes, notes %q, error %v from:\n%s", len(scrapes), notes, err, text)
	}
	got := scrapes[0]
	want := metrics.FromValues(func(name string) (float64, bool) {
		for _, s := range series[name] {
			if quantile, ok := s.Metric[model.QuantileLabel]; !ok || quantile == "1" {
				return float64(s.Value), true
			}
		}
		return 0, false
	})
	want.GoVersion = string(series["go_info"][0].Metric["version"])
	if cycles := series["go_gc_duration_seconds_count"][0]; cycles.Timestamp != 0 {
		want.Taken = cycles.Timestamp.Time().UTC()
	}
	want.Instance, want.MainModule, want.PauseBuckets, want.Requests = got.Instance, got.MainModule, got.PauseBuckets, got.Requests
	want.SchedulingBuckets = got.SchedulingBuckets
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v\nwant %+v\nfrom:\n%s", got, want, text)
	}
	buckets := series["go_sched_pauses_total_gc_seconds_bucket"]
	if buckets == nil {
		buckets = series["go_gc_pauses_seconds_bucket"]
	}
	compareBuckets(t, got.PauseBuckets, buckets)
	compareBuckets(t, got.SchedulingBuckets, series["go_sched_latencies_seconds_bucket"])
	return got
}

func compareBuckets(t *testing.T, got []recording.PauseBucket, want []*model.Sample) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d buckets, want %d", len(got), len(want))
	}
	for i, bucket := range want {
		if got[i].Count != int64(bucket.Value) {
			t.Errorf("bucket %d: got %+v, want %v", i, got[i], bucket)
		}
	}
}

func TestRealServers(t *testing.T) {
	for _, name := range []string{"caddy126.metrics0.txt", "caddy126.metrics1.txt", "caddy126-nogc.metrics.txt", "prometheus242.metrics.txt"} {
		text := fixture.Capture(t, name)
		compare(t, text, reference(t, text))
	}
}

// TestGeneratedText writes this process's metrics in both formats, under awkward
// labels, with and without timestamps.
func TestGeneratedText(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	awkward := []rune("\"\\\n{}=,# \tné1")
	runtime.GC()
	for round := range 200 {
		labels := prometheus.Labels{}
		for _, name := range []string{"job", "k8s.pod", "zone"}[:random.IntN(4)] {
			value := make([]rune, 1+random.IntN(8))
			for i := range value {
				value[i] = awkward[random.IntN(len(awkward))]
			}
			labels[name] = string(value)
		}
		rules := collectors.MetricsAll
		if round%2 == 0 {
			rules = collectors.MetricsGC
		}
		registry := prometheus.NewRegistry()
		prometheus.WrapRegistererWith(labels, registry).MustRegister(
			collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(rules)),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		var text, open bytes.Buffer
		for _, family := range families {
			if round%3 == 0 {
				family.Metric[0].TimestampMs = new(time.Date(2026, 1, 2, 3, 4, 5, round*1e6, time.UTC).UnixMilli())
			}
			if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
				t.Fatal(err)
			}
			if _, err := expfmt.MetricFamilyToOpenMetrics(&open, family); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := expfmt.FinalizeOpenMetrics(&open); err != nil {
			t.Fatal(err)
		}
		series := reference(t, text.Bytes())
		got := compare(t, text.Bytes(), series)
		compare(t, open.Bytes(), series)

		// The series' names and units are checked against the runtime itself.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		if cycles := int64(stats.NumGC); *got.Cycles > cycles || *got.Cycles < cycles-20 || *got.ForcedCycles != int64(stats.NumForcedGC) ||
			uint64(*got.Allocated) > stats.TotalAlloc || uint64(*got.PauseTotal) > stats.PauseTotalNs || *got.PauseTotal == 0 ||
			*got.Procs != runtime.GOMAXPROCS(0) || math.Abs(time.Since(got.LastGC).Hours()) > 1 || *got.Marked == 0 || (got.CPU != nil) != (round%2 == 1) {
			t.Fatalf("got %+v, against %+v", got, stats)
		}
	}
}
