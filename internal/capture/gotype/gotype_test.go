package gotype

import "testing"

func TestShortName(t *testing.T) {
	for name, want := range map[string]string{
		"main.sessions":                                  "main.sessions",
		"net/http.(*conn).serve":                         "http.(*conn).serve",
		"github.com/caddyserver/caddy/v2.Context":        "caddy.Context",
		"*gopkg.in/yaml%2ev3.Node":                       "*yaml.Node",
		"k8s.io/api.v1/core.x.func1":                     "core.x.func1",
		"map[a.com/b/c.Key][]*a.com/go-kit/log.Logger":   "map[c.Key][]*log.Logger",
		"a.com/lru.Cache[a.com/b.K,a.com/c/d.V]":         "lru.Cache[b.K,d.V]",
		"struct { a net/url.URL; b chan<- net/netip.A }": "struct { a url.URL; b chan<- netip.A }",
		"*k8s.io/api/core/v1.Pod":                        "*v1.Pod",
		"sync.node[go.shape.interface {}]":               "sync.node[any]",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
