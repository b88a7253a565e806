//go:build linux

// Flat compares flat with Go's maps and three caches, and prints Markdown
// tables. Each store has a process of its own, and they take turns. The last
// table divides the times of flat's stores by those of the others, round by round.
//
//	go run ./flat
//	go run ./flat -stores slices,groups,groups-offheap
//	go run ./flat -stores fastcache,flat -measures put,put2 -rewrites 2
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

func main() {
	records := flag.Int("records", 2_000_000, "records in each store")
	stores := flag.String("stores", "pointers,values,bigcache,freecache,fastcache,flat,offheap", "stores to compare")
	measures := flag.String("measures", strings.Join(allMeasures, ","), "measurements to make")
	rewrites := flag.Int("rewrites", 10, "passes of as many random writes as there are records")
	rounds := flag.Int("rounds", 10, "repeats of the other measurements")
	isWorker := flag.Bool("worker", false, "hold one store for the parent process")
	flag.Parse()
	log.SetFlags(0)

	var chosen []contender
	for id := range strings.SplitSeq(*stores, ",") {
		i := slices.IndexFunc(contenders, func(c contender) bool { return c.id == id })
		if i < 0 {
			log.Fatalf("unknown store %q", id)
		}
		chosen = append(chosen, contenders[i])
	}
	steps, err := plan(strings.Split(*measures, ","), *rewrites, *rounds)
	if err != nil {
		log.Fatal(err)
	}
	if *isWorker {
		err = serve(chosen[0], *records)
	} else {
		err = compare(chosen, *records, steps)
	}
	if err != nil {
		log.Fatal(err)
	}
}

var allMeasures = []string{"memory", "get", "numbers", "get2", "put", "put2", "slowest", "end"}

// plan returns the steps that every store takes. Reads come before the rewrites,
// and writes after them, when compaction is under way.
func plan(measures []string, rewrites, rounds int) ([]string, error) {
	for _, m := range measures {
		if !slices.Contains(allMeasures, m) {
			return nil, fmt.Errorf("unknown measure %q; choose from %s", m, strings.Join(allMeasures, ","))
		}
	}
	wanted := func(steps ...string) []string {
		return slices.DeleteFunc(steps, func(step string) bool { return !slices.Contains(measures, step) })
	}
	if len(wanted("put", "put2", "slowest", "end")) == 0 {
		rewrites = 0
	}
	return slices.Concat(
		[]string{"load"},
		slices.Repeat(wanted("memory", "get", "numbers", "get2"), rounds),
		slices.Repeat([]string{"rewrite"}, rewrites),
		slices.Repeat(wanted("put", "put2"), rounds),
		wanted("slowest", "end"),
	), nil
}

// A child is the parent's end of a worker.
type child struct {
	contender
	cmd     *exec.Cmd
	steps   io.WriteCloser
	replies *json.Decoder
	results map[string][]figures
}

func start(c contender, records int) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "-worker", "-stores", c.id, "-records", strconv.Itoa(records))
	cmd.Stderr = os.Stderr
	steps, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{c, cmd, steps, json.NewDecoder(replies), make(map[string][]figures)}, cmd.Start()
}

func (c *child) ask(step string) error {
	if err := json.NewEncoder(c.steps).Encode(step); err != nil {
		return err
	}
	var result figures
	if err := c.replies.Decode(&result); err != nil {
		return err
	}
	c.results[step] = append(c.results[step], result)
	return nil
}

func (c *child) stop() {
	c.steps.Close()
	// A worker that failed has said why, and ask has failed too.
	_ = c.cmd.Wait()
}

func compare(chosen []contender, records int, steps []string) error {
	var children []*child
	for _, c := range chosen {
		child, err := start(c, records)
		if err != nil {
			return err
		}
		defer child.stop()
		children = append(children, child)
	}
	for _, step := range steps {
		for _, c := range children {
			if err := c.ask(step); err != nil {
				return fmt.Errorf("%s: %s: %w", c.name, step, err)
			}
		}
	}
	printMedians(children, slices.Concat(sizes, pauses))
	printMedians(children, slices.Concat(times, allocations))
	printRatios(children, times)
	return nil
}
