// Package service holds the programs that the demos examine: small servers
// with the faults of published accounts, and their cures.
package service

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gctriage/gctriage/internal/base/wait"
)

// A Variant is one version of a service.
type Variant string

// The variants. Those of one service give the same answers.
const (
	NewsSick, NewsCured       Variant = "news-sick", "news-cured"
	LoginSick, LoginCured     Variant = "login-sick", "login-cured"
	API                       Variant = "api"
	Routes, Prices            Variant = "routes", "prices"
	Lists, Slices, Serialised Variant = "lists", "slices", "serialised"
	Flat, FlatOffHeap         Variant = "flat", "flat-off-heap"
	RedisSlices, RedisPooled  Variant = "redis-slices", "redis-pooled"
	RedisResp                 Variant = "redis-resp"
)

// A Spec says which service to run.
type Spec struct {
	Variant Variant
	// Players is the size of the game server's table.
	Players int
	// Hold is how long the price service keeps its lock.
	Hold time.Duration
	// GovernorFile, if set, starts the governor on that file.
	GovernorFile string
	// RedisAddress and RedisPrefix find the comment service's hashes.
	RedisAddress, RedisPrefix string
}

// A worker serves request number n, and returns a digest of its answer.
type worker func(n int) (uint64, error)

func (s Spec) worker() (worker, error) {
	switch s.Variant {
	case NewsSick, NewsCured:
		return newNews(s.Variant), nil
	case LoginSick, LoginCured:
		return newLogin(s.Variant), nil
	case API:
		return newAPI(), nil
	case Routes:
		return newRoutes(), nil
	case Prices:
		return newPrices(s.Hold), nil
	case Lists, Slices, Serialised, Flat, FlatOffHeap:
		return newGame(s)
	case RedisSlices, RedisPooled, RedisResp:
		return newComments(s)
	}
	return nil, fmt.Errorf("no service is called %q", s.Variant)
}

// State is a service's account of itself, in the shape of /debug/vars.
type State struct {
	MemStats runtime.MemStats `json:"memstats"`
	PID      int              `json:"pid"`
}

// Serve prints the service's URL on ready, and serves it on loopback until the
// process is ended.
func Serve(spec Spec, ready io.Writer) error {
	// Loading is not what a demo is about, so it gets one collection, at its end.
	gogc := debug.SetGCPercent(-1)
	work, err := spec.worker()
	if err != nil {
		return err
	}
	if spec.Players > 0 || spec.Variant == Routes {
		runtime.GC()
	}
	debug.SetGCPercent(gogc)
	if err := govern(spec.GovernorFile); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(ready, "http://%s\n", listener.Addr())
	server := http.Server{Handler: routes(work), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

// mostInBatch bounds the work that one call can ask for.
const mostInBatch = 10_000

func routes(work worker) http.Handler {
	mux := http.NewServeMux()
	var next atomic.Int64
	// A batch keeps HTTP's own garbage out of a count of objects.
	mux.HandleFunc("GET /work/{batch}", func(w http.ResponseWriter, r *http.Request) {
		batch, _ := strconv.Atoi(r.PathValue("batch"))
		var digest uint64
		for range min(batch, mostInBatch) {
			answer, err := work(int(next.Add(1)))
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			digest += answer
		}
		fmt.Fprintln(w, digest)
	})
	// A failed write means that the demo has gone, and nobody is left to tell.
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("gc") != "" {
			runtime.GC()
		}
		state := State{PID: os.Getpid()}
		runtime.ReadMemStats(&state.MemStats)
		_ = json.NewEncoder(w).Encode(state)
	})
	mux.HandleFunc("GET /allocs", func(w http.ResponseWriter, _ *http.Request) {
		_ = pprof.Lookup("allocs").WriteTo(w, 0)
	})
	mux.HandleFunc("GET /trace/{length}", func(w http.ResponseWriter, r *http.Request) {
		if length, err := time.ParseDuration(r.PathValue("length")); err == nil && trace.Start(w) == nil {
			wait.For(r.Context(), length)
			trace.Stop()
		}
	})
	return mux
}
