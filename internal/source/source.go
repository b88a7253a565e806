// Package source turns raw evidence into recordings. It tells formats apart by
// their content, and leaves each to a subpackage.
package source

import (
	"context"
	"fmt"

	"github.com/gctriage/gctriage/internal/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/gclog"
)

// Read gives a recording for each process in the set, at least one, in order
// of first appearance.
func Read(ctx context.Context, set evidence.Set) ([]*recording.Recording, error) {
	var all []*recording.Recording
	for _, item := range set.Items {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, err := item.Open()
		if err != nil {
			return nil, err
		}
		logs, err := gclog.Read(r)
		r.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", item.Name, err)
		}
		if len(logs) == 0 {
			return nil, fmt.Errorf("%s: no GC cycles; was GODEBUG=gctrace=1 set?", item.Name)
		}
		for i, log := range logs {
			name := item.Name
			if len(logs) > 1 {
				name += fmt.Sprintf(" (run %d)", i+1)
			}
			all = append(all, &recording.Recording{Name: name, Log: log, Notes: set.Notes})
		}
	}
	return all, nil
}
