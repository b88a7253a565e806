//go:build unix

// Resp compares ways to read 20 pipelined hashes of 35 fields from a
// redis-server that it starts, and prints a Markdown table.
//
//	go run ./resp
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/resp"
)

const hashes = 20

func main() {
	rounds := flag.Int("rounds", 9, "turns that each client takes")
	batches := flag.Int("batches", 500, "batches in a turn")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*rounds, *batches); err != nil {
		log.Fatal(err)
	}
}

func run(rounds, batches int) error {
	address, stop, err := startRedis()
	if err != nil {
		return err
	}
	defer stop()
	s := setup{ctx: context.Background(), address: address}
	if s.decoder, err = resp.NewDecoder[comment](); err != nil {
		return err
	}
	want, err := s.storeComments()
	if err != nil {
		return err
	}
	fetches := make([]fetch, len(contenders))
	for i, c := range contenders {
		if fetches[i], err = c.connect(s); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}

	results := make([]costs, len(contenders))
	for range rounds {
		for i, c := range contenders {
			got := make([]comment, hashes)
			if err := results[i].measure(fetches[i], got, batches); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if c.decodes && !slices.Equal(got, want) {
				return fmt.Errorf("%s decoded %+v, want %+v", c.name, got, want)
			}
		}
	}
	fmt.Println("| Client | Allocations | Bytes | Client CPU, µs |\n|---|--:|--:|--:|")
	for i, r := range results {
		fmt.Printf("| %s | %s | %s | %s |\n", contenders[i].name, median(r.allocations), median(r.bytes), median(r.micros))
	}
	return nil
}

func startRedis() (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address = listener.Addr().String()
	listener.Close()
	host, port, _ := net.SplitHostPort(address)
	server := exec.Command("redis-server", "--bind", host, "--port", port, "--save", "", "--dbfilename", "absent-"+port, "--dir", os.TempDir())
	if err := server.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		// Waiting for a killed process always gives an error.
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	for range 200 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", address); err == nil {
			return address, stop, conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	stop()
	return "", nil, err
}

func (s *setup) storeComments() ([]comment, error) {
	client := goredis.NewClient(&goredis.Options{Addr: s.address})
	defer client.Close()
	r := rand.New(rand.NewPCG(1, 2))
	comments := make([]comment, hashes)
	for i := range comments {
		comments[i] = randomComment(r)
		s.keys = append(s.keys, fmt.Sprint("comment:", i))
		if err := client.HSet(s.ctx, s.keys[i], comments[i]).Err(); err != nil {
			return nil, err
		}
	}
	return comments, nil
}

// costs are those of one batch, in each round.
type costs struct{ allocations, bytes, micros []float64 }

func (c *costs) measure(fetch fetch, dst []comment, batches int) error {
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := processCPU()
	for range batches {
		if err := fetch(dst); err != nil {
			return err
		}
	}
	cpu, n := processCPU()-start, float64(batches)
	runtime.ReadMemStats(&after)
	c.allocations = append(c.allocations, float64(after.Mallocs-before.Mallocs)/n)
	c.bytes = append(c.bytes, float64(after.TotalAlloc-before.TotalAlloc)/n)
	c.micros = append(c.micros, cpu.Seconds()*1e6/n)
	return nil
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	// It fails only for invalid arguments.
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(values []float64) string {
	slices.Sort(values)
	return units.Number(values[len(values)/2])
}
