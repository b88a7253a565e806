// Package gctrace parses what the Go runtime prints under GODEBUG=gctrace=1,
// gcpacertrace=1 and scavtrace=1, from Go 1.1 to Go 1.27. Use it to build your
// own tool on GC logs.
//
//	s := gctrace.NewScanner(os.Stdin)
//	for s.Scan() {
//		if r := s.Record(); r.Kind == gctrace.KindCycle {
//			fmt.Println(r.Cycle.Number, r.Cycle.Pause(), r.Cycle.Marked)
//		}
//	}
//	return s.Err()
//
// Use a [Scanner] for a stream and [Record.Parse] for one line. Neither
// allocates per line. Both ignore letter case, extra spaces and whatever a
// logger has put in front of the runtime's text. They do not decode JSON or other
// log formats, repair lines that other output has split, or separate the lines of
// several processes; the gctriage command does that.
//
// Values are as printed. The runtime rounds sizes down to whole mebibytes, so 0
// is normal. It rounds times down to two digits, or to whole milliseconds from
// 10 ms up. A value that a Go release does not print is unknown, not zero: test
// for it with [Fields.Has].
//
// The package links only the standard library. But importing it raises your
// module's Go version, and the versions of dependencies that you share with this
// module, to at least those in this module's go.mod.
package gctrace
