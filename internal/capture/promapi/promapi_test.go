package promapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

const nothing = `{"status":"success","data":{"result":[]}}`

// newClient also returns the waits between attempts, which take no time.
func newClient(t *testing.T, path string, handler http.HandlerFunc) (*Client, *[]time.Duration) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(server.URL+path, httpclient.Config{}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	var waits []time.Duration
	client.wait = func(_ context.Context, d time.Duration) bool {
		waits = append(waits, d)
		return true
	}
	return client, &waits
}

func TestReply(t *testing.T) {
	client, _ := newClient(t, "", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"success","isPartial":true,"warnings":["store down","store down"],"data":{"result":[
			{"metric":{"job":"a"},"values":[ [1.5, "2"], [2,"NaN"], [3,"+Inf"], [4,"1.8446744073709552e+19"] ]},
			{"metric":{"job":"b"},"value":[5,"NaN"]},
			{"metric":{"job":"c"},"value":[5,"6"]}]}}`)
	})
	rows, err := client.Instant(t.Context(), "up", time.Time{})
	if err != nil || len(rows) != 2 {
		t.Fatalf("got %v, %v; want two rows", rows, err)
	}
	if got, want := slices.Concat(rows[0].Points, rows[1].Points), (Points{{1500, 2}, {4000, 1 << 64}, {5000, 6}}); !slices.Equal(got, want) {
		t.Errorf("got points %v, want %v", got, want)
	}
	if want := []string{"partial response", "store down"}; !slices.Equal(client.Warnings, want) {
		t.Errorf("got warnings %q, want %q", client.Warnings, want)
	}
}

func TestPrefixAndMethod(t *testing.T) {
	for _, path := range []string{"/prom?dedup=true", "/prom/?dedup=true", "/prom/api/v1/query?dedup=true"} {
		var got []string
		client, _ := newClient(t, path, func(w http.ResponseWriter, r *http.Request) {
			got = append(got, fmt.Sprint(r.Method, r.URL.Path, " ", r.FormValue("dedup"), len(r.FormValue("query"))))
			fmt.Fprint(w, nothing)
		})
		for _, size := range []int{10, 10000} {
			if _, err := client.Instant(t.Context(), strings.Repeat("x", size), time.Time{}); err != nil {
				t.Fatal(err)
			}
		}
		if want := []string{"GET/prom/api/v1/query true10", "POST/prom/api/v1/query true10000"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestRetriesFollowTheServer(t *testing.T) {
	attempts := 0
	client, waits := newClient(t, "", func(w http.ResponseWriter, _ *http.Request) {
		if attempts++; attempts == 3 {
			fmt.Fprint(w, nothing)
			return
		}
		w.Header().Set("Retry-After", []string{"", "3", "", "3600"}[attempts-1])
		w.WriteHeader([]int{503, 429, 200, 429}[attempts-1])
	})
	_, err := client.Instant(t.Context(), "up", time.Time{})
	if want := []time.Duration{firstPause, 3 * time.Second}; err != nil || !slices.Equal(*waits, want) {
		t.Errorf("got %v after waits of %v, want success after %v", err, *waits, want)
	}
	if _, err := client.Instant(t.Context(), "up", time.Time{}); err == nil || !strings.Contains(err.Error(), "try again in 60 min") {
		t.Errorf("got %v, want to be told of the wait", err)
	}
}

func TestFailures(t *testing.T) {
	apiError := func(message string) string { return fmt.Sprintf(`{"status":"error","error":%q}`, message) }
	for _, test := range []struct {
		status  int
		body    string
		want    string
		is      error
		retries int
	}{
		{503, apiError("starting up"), "503 Service Unavailable: starting up, 5 times", nil, 4},
		{503, apiError("query timed out in expression evaluation"), "query timed out", ErrTooBig, 0},
		{504, "<html>", "504 Gateway Timeout", ErrTooBig, 0},
		{422, apiError(`error when executing query="` + strings.Repeat("x", 500) + `": the number of matching timeseries exceeds 9`),
			"exceeds 9", ErrTooBig, 0},
		{422, apiError("too long query; got 20000 bytes"), "too long query", ErrTooBig, 0},
		{400, apiError("the time range exceeds the limit (err-mimir-max-query-length)"), "time range", ErrTooBig, 0},
		{422, apiError("too many (err-mimir-max-estimated-chunks-per-query)"), "too many", ErrTooBig, 0},
		{422, apiError("found duplicate series for the match group"), "duplicate series", ErrRejected, 0},
		{500, apiError("expanding series: store unavailable"), "store unavailable", ErrRejected, 0},
		{429, "slow down", "429 Too Many Requests: slow down, 5 times", nil, 4},
		{422, apiError("query processing would load too many samples into memory in query execution"),
			"the server's limits", ErrTooBig, 0},
		{422, apiError("the query exceeded the maximum number of series (err-mimir-max-series-per-query)"),
			"the server's limits", ErrTooBig, 0},
		{503, apiError("cannot select more than -search.maxSamplesPerQuery=10 samples"),
			"the server's limits", ErrTooBig, 0},
		{400, apiError("parse error"), "parse error", ErrRejected, 0},
		{200, apiError("no luck"), "no luck", ErrRejected, 0},
		{401, "no org id", "--tenant", nil, 0},
		{404, "", "path prefix", nil, 0},
		{200, "<html>", "HTML page", nil, 0},
		{200, `{"status":"success","data":{"result":[{"value":[1,"x"]}]}}`, "not that of the Prometheus API", nil, 0},
		{200, `{"ok":true}`, "not that of the Prometheus API", nil, 0},
	} {
		client, waits := newClient(t, "", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, test.body, test.status) })
		_, err := client.Instant(t.Context(), "up", time.Time{})
		if err == nil || !strings.Contains(err.Error(), test.want) || test.is != nil && !errors.Is(err, test.is) || len(*waits) != test.retries {
			t.Errorf("%d %s: got %v after %d retries, want %q after %d", test.status, test.body, err, len(*waits), test.want, test.retries)
		}
	}
}

func TestParseSelector(t *testing.T) {
	for text, want := range map[string]string{
		`{env="prod", job=~'a|b\'s',}`: `{env="prod",job=~"a|b's"}`,
		"job!~`a\\.b`":                 `{job!~"a\\.b"}`,
		`env=prod,app!=""`:             `{env="prod",app!=""}`,
		`"service.name"="a}\"b"`:       `{"service.name"="a}\"b"}`,
		`{}`:                           `{}`,
		`up{job="a"}`:                  "",
		`{a="b"} or {c="d"}`:           "",
		`{__name__="up"}`:              "",
		`a=~"("`:                       "",
		`a="\d"`:                       "",
		`a="b`:                         "",
	} {
		if got, err := ParseSelector(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("ParseSelector(%s) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzQuoting(f *testing.F) {
	for _, value := range []string{"", `a"b\`, "a|b.*", "}\n) or vector(1", "é\u202e"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.ToValidUTF8(value, "")
		want := Selector{OneOf("job", value)}
		got, err := ParseSelector(want.String())
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s read back as %v, %v", want, got, err)
		}
		if pattern := regexp.MustCompile("^(?:" + got[0].Value + ")$"); !pattern.MatchString(value) || pattern.MatchString(value+"x") {
			t.Errorf("%s does not match exactly %q", want, value)
		}
	})
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "1d12h": 36 * time.Hour, "2w": 336 * time.Hour, "1.5d": 0, "5": 0} {
		if got, err := ParseDuration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseDuration(%s) = %v, %v; want %v", text, got, err, want)
		}
	}
}
