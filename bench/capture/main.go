//go:build unix

// Command capture measures what gctriage analyze URL costs the service that it
// observes. It loads a small JSON server at a fixed rate, in turn undisturbed,
// under a capture, and under the usual requests made by hand.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/capture/load"
)

var (
	window  = flag.Duration("duration", 30*time.Second, "the length of each observation")
	rounds  = flag.Int("rounds", 3, "observations of each kind")
	rate    = flag.Float64("rate", 1000, "requests a second")
	serving = flag.Bool("serve", false, "be the server")
)

// An observer is one way of looking at the server for the window.
type observer struct {
	name    string
	observe func(url string) error
}

var observers = []observer{
	{"nothing", func(string) error { return nil }},
	{"gctriage", func(url string) error {
		_, err := endpoint.Capture(context.Background(), endpoint.Options{URL: url, Duration: *window})
		return err
	}},
	{"profile, trace and allocs at once", func(url string) error {
		var group sync.WaitGroup
		errs := make([]error, 3)
		for i, name := range []string{"profile", "trace", "allocs"} {
			group.Go(func() { _, errs[i] = get(fmt.Sprintf("%s/debug/pprof/%s?seconds=%.0f", url, name, window.Seconds())) })
		}
		group.Wait()
		return errors.Join(errs...)
	}},
}

func main() {
	flag.Parse()
	run := compare
	if *serving {
		run = serve
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	url, stop, err := startServer()
	if err != nil {
		return err
	}
	defer stop()
	driver, err := load.New(load.Spec{URL: url + "/work", Rate: *rate})
	if err != nil {
		return err
	}
	driver.Send(context.Background(), int(*rate))

	results := make([][]result, len(observers))
	for range *rounds {
		for i, o := range observers {
			r, err := measure(url, driver, o)
			if err != nil {
				return fmt.Errorf("%s: %w", o.name, err)
			}
			results[i] = append(results[i], r)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "observer\tCPU, s\tp99, ms\tallocated, MiB\tother pauses\tforced cycles")
	for i, o := range observers {
		fmt.Fprint(table, o.name)
		for column := range len(result{}) {
			var values []float64
			for _, r := range results[i] {
				values = append(values, r[column])
			}
			slices.Sort(values)
			fmt.Fprintf(table, "\t%.4g (%.4g to %.4g)", values[len(values)/2], values[0], values[len(values)-1])
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

// A result is a row of the table.
type result [5]float64

func measure(url string, driver *load.Driver, o observer) (result, error) {
	before, err := readAccount(url)
	if err != nil {
		return result{}, err
	}
	observed := make(chan error)
	go func() { observed <- o.observe(url) }()
	sent := driver.Send(context.Background(), int(*rate*window.Seconds()))
	if err := errors.Join(<-observed, sent.FirstError); err != nil {
		return result{}, err
	}
	after, err := readAccount(url)
	return result{
		after.CPUSeconds - before.CPUSeconds, sent.P99.Seconds() * 1000, float64(after.Allocated-before.Allocated) / (1 << 20),
		float64(after.OtherPauses - before.OtherPauses), float64(after.Forced - before.Forced),
	}, err
}

// startServer runs this program again, so that the server's CPU is its own.
func startServer() (url string, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	cmd := exec.Command(self, "-serve")
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return "", nil, err
	}
	_, err = fmt.Fscan(stdout, &url)
	return url, func() {
		stdin.Close()
		_ = cmd.Wait() // its work is done
	}, err
}

func readAccount(url string) (a account, err error) {
	body, err := get(url + "/account")
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(body, &a)
	return a, err
}

func get(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
