//go:build unix

package main

import (
	"encoding/json"
	_ "expvar"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"os"
	"runtime/metrics"
	"strconv"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/governor"
)

// An account is the server's totals, read without stopping the world.
type account struct {
	CPUSeconds                     float64
	Allocated, Forced, OtherPauses uint64
}

type item struct {
	ID   int
	Name string
	Tags []string
}

// serve runs until its standard input closes.
func serve() error {
	// With no governor started, its handler is a plain exporter of the runtime's metrics.
	http.Handle("/metrics", governor.Handler())
	http.HandleFunc("/work", func(w http.ResponseWriter, _ *http.Request) {
		items := make([]item, 200)
		for i := range items {
			items[i] = item{i, "item " + strconv.Itoa(i), []string{"a", strconv.Itoa(i * i)}}
		}
		_ = json.NewEncoder(w).Encode(items) // the driver reports a broken reply
	})
	http.HandleFunc("/account", func(w http.ResponseWriter, _ *http.Request) {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/cycles/forced:gc-cycles"}, {Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(samples)
		a := account{
			CPUSeconds: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds(),
			Allocated:  samples[0].Value.Uint64(), Forced: samples[1].Value.Uint64(),
		}
		for _, count := range samples[2].Value.Float64Histogram().Counts {
			a.OtherPauses += count
		}
		_ = json.NewEncoder(w).Encode(a) // the caller reports a broken reply
	})
	fmt.Println(httptest.NewServer(http.DefaultServeMux).URL)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
