package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

// A source is one kind of endpoint.
type source struct {
	what string
	// query is pprof's parameter for this kind of reply.
	query string
	limit units.Bytes
	// clean checks that a reply is of this kind, and removes what may be secret.
	clean func(body []byte, redact func(string) string) ([]byte, error)
}

var (
	metrics  = &source{what: "metrics", limit: 64 * units.MiB, clean: cleanMetrics}
	vars     = &source{what: "expvar MemStats", limit: 64 * units.MiB, clean: cleanVars}
	memStats = &source{what: "pprof MemStats", query: "debug=1", limit: 64 * units.MiB, clean: checkMemStats}
	heap     = &source{what: "heap profile", limit: 64 * units.MiB, clean: checkProfile}
	cpu      = &source{what: "CPU profile", limit: 64 * units.MiB, clean: checkProfile}
	trace    = &source{what: "execution trace", limit: 128 * units.MiB, clean: checkTrace}
	// This is the binary form: the text of debug=2 stops the world while it is written.
	goroutines = &source{what: "goroutine profile", limit: 64 * units.MiB, clean: checkProfile}
)

var (
	errWebPage    = errors.New("it answered with an HTML page; if that is a login, give credentials with --header")
	errNoMetrics  = errors.New("it has no go_* series; register client_golang's Go collector")
	errNoMemStats = errors.New("its reply has no MemStats")
	errNoProfile  = errors.New("its reply is not a pprof profile")
	errNoTrace    = errors.New("its reply is not an execution trace")
)

// A reply is a source's checked answer.
type reply struct {
	source *source
	name   string
	taken  time.Time
	body   []byte
}

func (r *reply) item() evidence.Item {
	item := evidence.Bytes(r.name, r.body)
	item.Taken = r.taken
	return item
}

var snapshotName = regexp.MustCompile(`/(heap|allocs|goroutine)(\?|$)`)

// IsSnapshot reports whether an item of a capture is a profile of the heap or the goroutines.
func IsSnapshot(item evidence.Item) bool { return snapshotName.MatchString(item.Name) }

// fetch asks a source once. The query is pprof's, and takes the given time to
// answer. A trace that broke off is still of use, and comes with the error.
func (t *target) fetch(ctx context.Context, s *source, query string, takes time.Duration) (*reply, error) {
	u := *t.urls[s]
	name := httpclient.Public(&u)
	if query = joinQuery(s.query, query); query != "" {
		u.RawQuery, name = joinQuery(u.RawQuery, query), name+"?"+query
	}
	body, err := t.client.Do(ctx, httpclient.Request{URL: &u, Limit: s.limit, Timeout: takes + t.Timeout})
	taken := time.Now()
	if err != nil && (s != trace || len(body) <= traceHeaderSize) {
		return nil, err
	}
	if httpclient.IsHTML(body) {
		return nil, errWebPage
	}
	body, wrong := s.clean(body, t.client.Redact)
	if wrong != nil {
		return nil, wrong
	}
	return &reply{source: s, name: name, taken: taken, body: body}, err
}

func joinQuery(a, b string) string { return strings.Trim(a+"&"+b, "&") }

// cleanVars keeps MemStats alone: the rest is the command line, and whatever
// else the program chose to publish.
func cleanVars(body []byte, _ func(string) string) ([]byte, error) {
	// Only MemStats is decoded, because a program's own variable need not be valid JSON.
	const key = `"memstats":`
	for rest := body; ; {
		_, after, found := bytes.Cut(rest, []byte(key))
		if !found {
			return nil, errNoMemStats
		}
		var stats json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(after))
		if decoder.Decode(&stats) != nil {
			return nil, errNoMemStats
		}
		if bytes.HasPrefix(stats, []byte("{")) && bytes.Contains(stats, []byte(`"NumGC"`)) {
			return []byte("{\n" + key + " " + string(stats) + "\n}\n"), nil
		}
		rest = after[decoder.InputOffset():]
	}
}

func checkMemStats(body []byte, _ func(string) string) ([]byte, error) {
	if !bytes.Contains(body, []byte("\n# NumGC = ")) {
		return nil, errNoMemStats
	}
	return body, nil
}

// checkProfile allows bare protobuf, as a proxy may have removed the gzip.
func checkProfile(body []byte, _ func(string) string) ([]byte, error) {
	if strings.HasPrefix(http.DetectContentType(body), "text/") {
		return nil, errNoProfile
	}
	return body, nil
}

const traceHeaderSize = len("go 1.26 trace\x00\x00\x00")

func checkTrace(body []byte, _ func(string) string) ([]byte, error) {
	if !bytes.HasPrefix(body, []byte("go 1.")) {
		return nil, errNoTrace
	}
	return body, nil
}
