package governor_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/gctriage/gctriage/governor"
)

var quiet = slog.New(slog.DiscardHandler)

func Example() {
	g, err := governor.Start(governor.Config{Budget: 8 << 30, Logger: quiet})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Stop()

	fmt.Println(g.Status().Mode, "mode,", g.Pressure(), "pressure")
	// Output: adaptive mode, low pressure
}

func Example_file() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "gc.json")
	if err := os.WriteFile(file, []byte(`{"gogc": 400, "memory_limit": "1600MiB"}`), 0o644); err != nil {
		log.Fatal(err)
	}

	g, err := governor.Start(governor.Config{File: file, Logger: quiet})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Stop()

	status := g.Status()
	fmt.Println(status.Mode, status.GOGC, status.MemoryLimit>>20)
	// Output: fixed 400 1600
}

func ExampleGovernor_Update() {
	g, err := governor.Start(governor.Config{Logger: quiet})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Stop()

	// After importing governor/auto, begin with g := governor.Running().
	config := g.Config()
	config.OnThrash = func(s governor.Status) {
		log.Fatalf("out of memory: %d MiB live", s.LiveHeap>>20)
	}
	fmt.Println(g.Update(config))
	// Output: <nil>
}

func ExampleMiddleware() {
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") })
	mux := http.NewServeMux()
	mux.Handle("/api/", governor.Middleware(api))

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/api/items", nil))
	fmt.Println(response.Code, response.Body)
	// Output: 200 served
}

func ExampleAdmit() {
	enqueue := func(job string) error {
		if !governor.Admit() {
			return errors.New("too little memory; try again later")
		}
		fmt.Println("accepted", job)
		return nil
	}
	if err := enqueue("resize"); err != nil {
		log.Print(err)
	}
	// Output: accepted resize
}

func ExampleWait() {
	ctx := context.Background()
	for _, job := range []string{"resize", "upload"} {
		if err := governor.Wait(ctx); err != nil {
			return
		}
		fmt.Println(job)
	}
	// Output:
	// resize
	// upload
}

func ExampleHandler() {
	mux := http.NewServeMux()
	mux.Handle("/debug/gctriage/metrics", governor.Handler())

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/debug/gctriage/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if strings.HasPrefix(line, "# TYPE go_gc_heap_live_bytes") {
			fmt.Print(line)
		}
	}
	// Output: # TYPE go_gc_heap_live_bytes gauge
}
