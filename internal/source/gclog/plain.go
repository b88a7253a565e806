// Package gclog reads GC logs as people have them: wrapped, torn and mixed.
package gclog

import (
	"io"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/recording"
)

// Read gives the log of each process in r.
func Read(r io.Reader) ([]*recording.Log, error) {
	var logs []*recording.Log
	var log *recording.Log
	periodic := false
	s := gctrace.NewScanner(r)
	for s.Scan() {
		switch r := s.Record(); r.Kind {
		case gctrace.KindPeriodic:
			periodic = true
		case gctrace.KindCycle:
			c := Convert(&r.Cycle)
			if periodic && c.Trigger == recording.Paced {
				c.Trigger = recording.Periodic
			}
			periodic = false
			if log == nil || c.Number <= log.Cycles[len(log.Cycles)-1].Number {
				log = &recording.Log{}
				logs = append(logs, log)
			}
			log.Cycles = append(log.Cycles, c)
			log.LastMarked = size(max(r.Cycle.Marked, r.Cycle.PreviousMarked))
			if r.Cycle.Fields.Has(gctrace.HasObjects) {
				log.Objects = new(r.Cycle.Objects)
			}
		}
		if log != nil {
			log.Releases = narrow(log.Releases, releasesOf(s.Record()))
		}
	}
	return logs, s.Err()
}
