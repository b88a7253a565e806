package gctrace_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/gctriage/gctriage/gctrace"
)

func ExampleScanner() {
	stderr := strings.NewReader(`listening on :8080
gc 1 @0.012s 8%: 0.28+5.6+0.076 ms clock, 0.57+1.6/1.3/0.13+0.15 ms cpu, 3->4->4 MB, 4 MB goal, 0 MB stacks, 0 MB globals, 2 P
scav 0 KiB work (bg), 0 KiB work (eager), 3360 KiB now, 99% util
gc 2 @0.029s 9%: 0.25+12+0.069 ms clock, 0.50+0/4.6/4.2+0.13 ms cpu, 6->8->7 MB, 8 MB goal, 0 MB stacks, 0 MB globals, 2 P
`)
	s := gctrace.NewScanner(stderr)
	for s.Scan() {
		if r := s.Record(); r.Kind == gctrace.KindCycle {
			fmt.Printf("cycle %d paused for %v and marked %d MiB\n", r.Cycle.Number, r.Cycle.Pause(), r.Cycle.Marked)
		}
	}
	if err := s.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// cycle 1 paused for 356µs and marked 4 MiB
	// cycle 2 paused for 319µs and marked 7 MiB
}

func ExampleRecord_Parse() {
	line := []byte("web-1 | gc 12 @0.380s 4%: 0.005+7.2+0.004 ms clock, 0.010+0/0.039/10+0.009 ms cpu, 16->16->8 MB, 21 MB goal, 2 P (forced)")
	var r gctrace.Record
	if err := r.Parse(line); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("prefix %q, forced %v\n", line[:r.Offset], r.Cycle.Forced)
	if !r.Cycle.Fields.Has(gctrace.HasRoots) {
		fmt.Println("this runtime does not print the size of its stacks")
	}
	// Output:
	// prefix "web-1 | ", forced true
	// this runtime does not print the size of its stacks
}
