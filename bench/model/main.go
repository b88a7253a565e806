// Command model measures the what-if model's error on real programs.
//
//	go run ./model check SET       build a set's programs, and see that each runs
//	go run ./model record SET DIR  run them under each setting, into DIR
//	go run ./model score DIR...    predict those runs from the ones at GOGC=100
//
// SET is development, which the model may be fitted to, or held-out, which it
// may not. A recording that is interrupted goes on where it stopped.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/gctriage/gctriage/internal/capture/child"
)

const usage = "usage: model [flags] check SET | record SET DIR | score DIR...; SET is development or held-out"

func main() {
	if status, ok := child.RunHelper(os.Args[1:]); ok {
		os.Exit(status)
	}
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	userCache, _ := os.UserCacheDir() // without one, the working directory will do
	cache := flag.String("cache", filepath.Join(userCache, "gctriage-bench", "model"), "where programs are built")
	verbose := flag.Bool("v", false, "score: print every prediction")
	flag.Parse()
	verb := flag.Arg(0)
	if work, ok := synthetic[verb]; ok {
		return work()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	switch set := sets[flag.Arg(1)]; {
	case verb == "check" && set != nil && flag.NArg() == 2:
		return check(ctx, set, *cache)
	case verb == "record" && set != nil && flag.NArg() == 3:
		return record(ctx, set, *cache, flag.Arg(2))
	case verb == "score" && flag.NArg() > 1:
		return score(ctx, flag.Args()[1:], *verbose)
	}
	return errors.New(usage)
}
