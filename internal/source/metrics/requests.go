package metrics

import (
	"math"

	"github.com/gctriage/gctriage/internal/recording"
)

// requestSeries count the requests that a server has handled, best first. Other
// names with "requests" in them often count a client's, or an admin port's.
var requestSeries = []string{
	"http_server_request_duration_seconds_count", // OpenTelemetry
	"http_server_requests_total",
	"http_requests_total",
	"http_request_duration_seconds_count",
	"grpc_server_handled_total",
	caddyRequests,
	"traefik_entrypoint_requests_total",
	"coredns_dns_requests_total",
	"gin_requests_total",
	"echo_requests_total",
}

// Caddy counts a request once in each handler that it passes.
const caddyRequests = "caddy_http_requests_total"

// requests sums each request series over its labels, by handler for Caddy's.
type requests map[requestKey]float64

type requestKey struct{ series, handler string }

func (r requests) add(s *sample) {
	key := requestKey{series: s.name}
	if s.name == caddyRequests {
		key.handler = s.label("handler")
	}
	if _, seen := r[key]; s.value >= 0 && (seen || len(r) < maxBuckets) {
		r[key] += s.value
	}
}

// counters gives the series that were seen, best first.
func (r requests) counters() (counters []recording.RequestCounter) {
	for _, series := range requestSeries {
		most := -1.0
		for key, count := range r {
			if key.series == series {
				most = max(most, count)
			}
		}
		if most >= 0 && most < math.MaxInt64 {
			counters = append(counters, recording.RequestCounter{Series: series, Count: int64(most)})
		}
	}
	return counters
}
