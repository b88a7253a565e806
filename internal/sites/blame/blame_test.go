package blame

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
)

// parse reads "function file" lines, innermost first. A star marks the frame
// that should be charged.
func parse(text string) (stack []*recording.Frame, want int) {
	for i, line := range strings.Split(text, "\n") {
		line, starred := strings.CutPrefix(strings.TrimSpace(line), "*")
		if starred {
			want = i
		}
		function, file, _ := strings.Cut(line, " ")
		stack = append(stack, &recording.Frame{Function: function, File: file})
	}
	return stack, want
}

func TestCharge(t *testing.T) {
	for _, test := range []struct{ name, module, callee, stack string }{
		{"past the standard library", "", "strings.ToLower", `internal/bytealg.MakeNoZero /go/src/internal/bytealg/bytealg.go
			strings.ToLower /go/src/strings/strings.go
			*main.search /srv/main.go
			main.handler /srv/main.go`},
		{"past a dependency, within a framework", "", "github.com/gomodule/redigo/redis.readReply",
			`github.com/gomodule/redigo/redis.readReply /h/go/pkg/mod/github.com/gomodule/redigo@v1.9.3/redis/conn.go
			*shop/store.Load /h/shop/store/load.go
			github.com/gin-gonic/gin.(*Context).Next /h/go/pkg/mod/github.com/gin-gonic/gin@v1.9.0/context.go`},
		{"vendored", "", "gopkg.in/yaml%2ev3.parse", `gopkg.in/yaml%2ev3.parse /app/vendor/gopkg.in/yaml.v3/decode.go
			*example.com/app.Load /app/load.go`},
		{"a server that is all dependency", "", "github.com/Masterminds/sprig/v3.FuncMap",
			`github.com/Masterminds/sprig/v3.FuncMap github.com/!masterminds/sprig/v3@v3.3.0/functions.go
			*github.com/caddyserver/caddy/v2/modules/t.New github.com/caddyserver/caddy/v2@v2.11.2/modules/t/t.go
			github.com/caddyserver/caddy/v2/cmd.Main github.com/caddyserver/caddy/v2@v2.11.2/cmd/main.go
			main.main caddy/main.go`},
		{"go install of a release", "", "github.com/b/lib.F", `github.com/b/lib.F /h/go/pkg/mod/github.com/b/lib@v1.0.0/f.go
			*github.com/a/tool/run.G /h/go/pkg/mod/github.com/a/tool@v1.2.0/run/g.go
			main.main /h/go/pkg/mod/github.com/a/tool@v1.2.0/cmd/tool/main.go`},
		{"GOPATH, with the module known", "github.com/a/tool", "github.com/b/lib.F", `github.com/b/lib.F github.com/b/lib/f.go
			*github.com/a/tool/run.G github.com/a/tool/run/g.go`},
		{"GOPATH, with nothing known", "", "", `*github.com/a/tool/run.G github.com/a/tool/run/g.go
			github.com/b/web.Serve github.com/b/web/serve.go`},
		{"a module without dependencies", "", "", `*example.com/app/store.Load /h/app/store/load.go
			main.handler /h/app/main.go`},
		{"the same, after -trimpath", "", "", `*example.com/app/store.Load example.com/app/store/load.go
			main.handler example.com/app/main.go`},
		{"GOPATH, from main", "", "github.com/b/lib.F", `github.com/b/lib.F /h/go/src/github.com/b/lib/f.go
			*main.handler /h/go/src/github.com/a/tool/main.go`},
		{"a library's closure, inlined", "", "main.f.SplitSeq.func1", `bytes.Clone /go/src/bytes/bytes.go
			main.f.SplitSeq.func1 /go/src/strings/iter.go
			*main.f /srv/main.go`},
		{"type arguments", "", "slices.Grow[go.shape.[]example.com/app.T]", `slices.Grow[go.shape.[]example.com/app.T] slices/slices.go
			*example.com/app.F example.com/app/f.go`},
		{"a module named as a standard package", "", "", `*log/internal/ship.Send /h/log/internal/ship/send.go
			net/http.HandlerFunc.ServeHTTP /go/src/net/http/server.go`},
		{"the allocator's frames", "", "", `runtime.mallocgc runtime/malloc.go
			*main.f app/main.go`},
		{"nothing but the standard library", "", "internal/bytealg.MakeNoZero", `internal/bytealg.MakeNoZero internal/bytealg/bytealg.go
			*net/textproto.readMIMEHeader net/textproto/reader.go
			net/http.(*conn).serve net/http/server.go`},
	} {
		stack, want := parse(test.stack)
		got := NewOwner([]recording.HeapSample{{Stack: stack}}, test.module).Charge(stack)
		if got != want || Callee(stack, got) != test.callee {
			t.Errorf("%s: got frame %d calling %q, want %d calling %q", test.name, got, Callee(stack, got), want, test.callee)
		}
	}
}

func TestIsProfiler(t *testing.T) {
	for text, want := range map[string]bool{
		"compress/flate.NewWriter\nruntime/pprof.(*profileBuilder).build":  true,
		"internal/profile.Merge\nnet/http/pprof.handler.serveDeltaProfile": true,
		"runtime/trace.(*traceMultiplexer).startLocked.func1":              true,
		"main.work\nruntime/pprof.Do\nmain.main":                           false,
		"main.work\nruntime/trace.WithRegion":                              false,
	} {
		if stack, _ := parse(text); IsProfiler(stack) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestShortName(t *testing.T) {
	for function, want := range map[string]string{
		"github.com/caddyserver/caddy/v2.(*Replacer).Get":     "caddy.(*Replacer).Get",
		"gopkg.in/yaml%2ev3.Unmarshal":                        "yaml.Unmarshal",
		"example.com/a.(*List[go.shape.example.com/b.T]).Add": "a.(*List).Add",
		"main.main.func1": "main.main.func1",
		"0x4a1":           "0x4a1",
	} {
		if got := ShortName(function); got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}
