package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

var allocationHotspot = Rule{
	ID:       "allocation-hotspot",
	Headline: "A few lines make most of the garbage.",
	When: "Up to three lines allocate half of the bytes or more, and one of them a fifth. " +
		"It is a warning where GC's CPU matters.",
	Why: "Cycles come in proportion to the bytes allocated. " +
		"Halving the garbage halves the collector's work, with no more memory, and saves the cost of allocating too.",
	Cure: "Run gctriage vet with the profile: it says why each hot line allocates, and applies the fixes that are safe. " +
		"Move work out of loops, size maps and slices, and reuse buffers. For a Redis client's replies, " +
		"decode with the resp package.",
	Traits: Traits{Problem: CPU, ShownBy: Allocation},
	needs: []need{{
		met:  func(in *input) bool { return len(in.Sites) > 0 },
		hint: "add an allocation profile (/debug/pprof/allocs), or give the service's pprof URL",
	}},
	check:     checkAllocationHotspot,
	otherwise: noteNoHotspot,
}

const (
	// More lines than this are a rewrite, not a fix.
	hotLines = 3
	// Removing them must halve the cycles, and the first be worth starting on.
	hotShare, hottestLine = 0.5, 0.2
)

// hotspots returns the few sites that make most of the garbage, if any do.
func hotspots(all []sites.Site) (hot []sites.Site, share float64) {
	for i, site := range all[:min(hotLines, len(all))] {
		if share += site.Share; share >= hotShare && all[0].Share >= hottestLine {
			return all[:i+1], share
		}
	}
	return nil, 0
}

func noteNoHotspot(in *input) string {
	if len(in.Sites) == 0 || in.cost != nil && !in.costly() {
		return ""
	}
	return fmt.Sprintf("No single line is worth fixing: the top one allocates only %s of the bytes.",
		units.Percent(in.Sites[0].Share))
}

func checkAllocationHotspot(in *input) *Finding {
	hot, share := hotspots(in.Sites)
	if hot == nil {
		return nil
	}
	var lines []string
	advice := "Allocate less there: that helps at any setting. " +
		"To see why those lines allocate, and fix what is safe: gctriage vet --profile FILE_OR_URL"
	fromRedis := false
	for _, site := range hot {
		lines = append(lines, describeSite(site))
		names := strings.ToLower(site.Function + " " + site.Callee)
		for _, client := range []string{"redis", "redigo", "radix", "rueidis"} {
			fromRedis = fromRedis || strings.Contains(names, client)
		}
	}
	if fromRedis {
		advice += " Redis replies are among them: gctriage's resp package decodes those straight into your structs."
	}
	headline := ""
	message := fmt.Sprintf("%s of the bytes allocated come from %s.", units.Percent(share), units.All(lines))
	if len(hot) == 1 {
		headline, message = "One line makes most of the garbage.", "The most bytes are allocated at "+lines[0]+"."
	}
	return &Finding{
		Severity: in.byCost(), Headline: headline,
		Message: message,
		Evidence: in.evidence(summary.Allocated, summary.BytesPerRequest, summary.ProfileMemoryShare).
			with("hot_share", share, quantity.Estimated, "allocation profile"),
		Advice: advice,
	}
}

func describeSite(site sites.Site) string {
	detail := units.Percent(site.Share)
	if site.Callee != "" {
		detail += ", in " + blame.ShortName(site.Callee)
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(site.Place(), site.Name()), detail)
}
