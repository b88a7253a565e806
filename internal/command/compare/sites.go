package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/summary"
)

// A SiteChange is a place whose allocation changed. Its figures are bytes, or
// bytes per request where those are known; nil where the profile lacks it.
type SiteChange struct {
	Function   string   `json:"function"`
	Callee     string   `json:"callee,omitempty"`
	File       string   `json:"file"`
	Line       int      `json:"line"`
	Before     *float64 `json:"before_bytes"`
	After      *float64 `json:"after_bytes"`
	PerRequest bool     `json:"per_request"`
}

// A profile is a sample, so a change must be a fair part of its site and of the whole.
const siteFactor, functionFactor, siteShare, mostSites = 1.25, 1.1, 0.02, 10

// changedSites matches sites by function and callee, because a fix moves lines.
func changedSites(before, after Side, perRequest bool) []SiteChange {
	type place struct{ function, callee string }
	changes := []SiteChange{}
	index := map[place]int{}
	var bytes [][2]float64
	var totals [2]float64
	byFunction := [2]map[string]float64{{}, {}}
	for i, side := range []Side{before, after} {
		for _, run := range side.Runs {
			if len(run.Sites) == 0 {
				return []SiteChange{}
			}
			weight := 1 / float64(len(side.Runs))
			if perRequest {
				weight /= run.Summary.Get(summary.Requests).Value
			}
			for _, site := range run.Sites {
				at := place{site.Function, site.Callee}
				if _, ok := index[at]; !ok {
					index[at] = len(changes)
					changes = append(changes, SiteChange{
						Function: site.Function, Callee: site.Callee, File: site.File, Line: site.Line,
						PerRequest: perRequest,
					})
					bytes = append(bytes, [2]float64{})
				}
				bytes[index[at]][i] += weight * float64(site.Bytes)
				byFunction[i][site.Function] += weight * float64(site.Bytes)
				totals[i] += weight * float64(site.Bytes)
			}
		}
	}
	for i := range changes {
		if bytes[i][0] > 0 {
			changes[i].Before = &bytes[i][0]
		}
		if bytes[i][1] > 0 {
			changes[i].After = &bytes[i][1]
		}
	}
	size := func(c SiteChange) float64 {
		b := bytes[index[place{c.Function, c.Callee}]]
		return math.Abs(b[1] - b[0])
	}
	changes = slices.DeleteFunc(changes, func(c SiteChange) bool {
		small := c.Before != nil && c.After != nil && factor(*c.Before, *c.After) < siteFactor
		// A line's main callee can change by chance, but then its function's total holds.
		small = small || factor(byFunction[0][c.Function], byFunction[1][c.Function]) < functionFactor
		return small || size(c) < siteShare*max(totals[0], totals[1])
	})
	slices.SortStableFunc(changes, func(a, b SiteChange) int { return cmp.Compare(size(b), size(a)) })
	return changes[:min(mostSites, len(changes))]
}
