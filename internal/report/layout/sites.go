package layout

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/sites"
)

// A SiteList is one ranking of a process's lines.
type SiteList struct {
	ID, Title string
	Sites     []sites.Site
}

// SiteLists are the rankings worth showing, in the order of the user's question: memory,
// unless the collector's CPU matters. Live objects are shown only where a finding
// turns on them, or their bytes are unknown.
func SiteLists(p *report.Process) []SiteList {
	memory := []SiteList{
		{"grown", "Growth in live bytes, by where it was allocated", p.Grown},
		{"largest", "Live bytes, by the function that allocated them", p.Largest},
	}
	work := []SiteList{{"sites", "Allocation sites, by bytes allocated", p.Sites}}
	if p.Shows(rules.LiveObjects) || len(p.Largest) == 0 {
		work = append(work, SiteList{"holders", "Live objects, by where they were allocated", p.Holders})
	}
	lists := slices.Concat(memory, work)
	if p.Cost != nil && p.Cost.Matters {
		lists = slices.Concat(work, memory)
	}
	return slices.DeleteFunc(lists, func(l SiteList) bool { return len(l.Sites) == 0 })
}

func siteTable(list SiteList) document.Document {
	table := document.Table{Header: []string{"Share", "Bytes", "Objects", "Line"}, Align: "rrrl"}
	for _, site := range list.Sites[:min(shownSites, len(list.Sites))] {
		where := Site(site.File, site.Line, site.Function, site.Callee)
		if site.BytesPerRequest != nil {
			where += fmt.Sprintf(" (%v a request)", units.Bytes(*site.BytesPerRequest))
		}
		if site.BytesPerSecond != nil {
			where += fmt.Sprintf(" (%v a minute)", units.Bytes(60**site.BytesPerSecond))
		}
		size, objects := site.Amounts()
		table.Add(units.Percent(site.Share), size, objects, where)
		for _, line := range []string{site.Source, site.Explanation} {
			if line != "" {
				table.Add("", "", "", line)
			}
		}
	}
	return document.Section(list.Title+" (estimated from samples)", table)
}
