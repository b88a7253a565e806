//go:build linux

// Flat compares flat with Go's maps and three caches, and prints Markdown
// tables. Each store has a process of its own, and they take turns.
//
//	go run ./flat
//	go run ./flat -records 20000000 -stores pointers,values,fastcache,flat -rewrites 1 -rounds 3
//	go run ./flat -stores slices,groups,groups-offheap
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

	"github.com/gctriage/gctriage/internal/base/units"
)

func main() {
	records := flag.Int("records", 2_000_000, "records in each store")
	stores := flag.String("stores", "pointers,values,bigcache,freecache,fastcache,flat,offheap", "stores to compare")
	rewrites := flag.Int("rewrites", 10, "passes of as many random writes as there are records")
	rounds := flag.Int("rounds", 5, "repeats of the other measurements")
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
	var err error
	if *isWorker {
		err = serve(chosen[0], *records)
	} else {
		err = compare(chosen, *records, *rewrites, *rounds)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A child is the parent's end of a worker.
type child struct {
	name    string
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
	return &child{c.name, cmd, steps, json.NewDecoder(replies), make(map[string][]figures)}, cmd.Start()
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

func compare(chosen []contender, records, rewrites, rounds int) error {
	var children []*child
	for _, c := range chosen {
		child, err := start(c, records)
		if err != nil {
			return err
		}
		defer child.stop()
		children = append(children, child)
	}
	for _, step := range slices.Concat(
		[]string{"load"},
		slices.Repeat([]string{"memory", "get", "get numbers", "get by two"}, rounds),
		slices.Repeat([]string{"rewrite"}, rewrites),
		slices.Repeat([]string{"put", "put by two"}, rounds),
		[]string{"slowest", "end"},
	) {
		for _, c := range children {
			if err := c.ask(step); err != nil {
				return fmt.Errorf("%s: %s: %w", c.name, step, err)
			}
		}
	}
	for _, columns := range tables {
		printTable(children, columns)
	}
	return nil
}

type column struct{ title, step, figure string }

var tables = [][]column{{
	{"Objects", "memory", "objects"},
	{"GC CPU, ms", "memory", "gc ms"},
	{"RSS, MiB", "memory", "rss MiB"},
	{"RSS after rewrites, MiB", "end", "rss MiB"},
	{"That ÷ payload", "end", "rss / payload"},
	{"TotalBytes ÷ LiveBytes", "end", "total / live"},
	{"Lost, %", "end", "lost %"},
}, {
	{"Get, ns", "get", "cpu ns"},
	{"Get, strings unread, ns", "get numbers", "cpu ns"},
	{"Get, allocations", "get", "allocs"},
	{"Put, ns", "put", "cpu ns"},
	{"Get by two, ns", "get by two", "wall ns"},
	{"Put by two, ns", "put by two", "wall ns"},
	{"Slowest insert, ms", "load", "slowest ms"},
	{"Slowest rewrite, ms", "slowest", "slowest ms"},
}}

func printTable(children []*child, columns []column) {
	fmt.Print("| Store |")
	for _, col := range columns {
		fmt.Printf(" %s |", col.title)
	}
	fmt.Printf("\n|---|%s\n", strings.Repeat("--:|", len(columns)))
	for _, c := range children {
		fmt.Printf("| %s |", c.name)
		for _, col := range columns {
			fmt.Printf(" %s |", median(c.results[col.step], col.figure))
		}
		fmt.Println()
	}
	fmt.Println()
}

func median(rounds []figures, figure string) string {
	var values []float64
	for _, round := range rounds {
		if v, ok := round[figure]; ok {
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return "–"
	}
	slices.Sort(values)
	v := values[len(values)/2]
	if v < 0.005 {
		return "0"
	}
	return units.Number(v)
}
