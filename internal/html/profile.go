package html

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

type histogramView struct {
	Caption string
	Rows    []bucketView
}

type bucketView struct {
	chart.Bucket
	Label string
	Share float64
}

func viewHistogram(h chart.Histogram) histogramView {
	v := histogramView{Caption: h.Caption}
	for _, b := range h.Buckets {
		label := "up to " + units.Seconds(b.To)
		if math.IsInf(b.To, 1) {
			label = "over " + units.Seconds(b.From)
		} else if b.From > 0 {
			label = cmp.Or(quantity.Quantity{Low: b.From, High: b.To}.Range(summary.PauseMax), label)
		}
		if b.Count > 0 {
			b.Length = max(b.Length, 0.008) // one long pause must show beside a million short ones
		}
		v.Rows = append(v.Rows, bucketView{b, label, float64(b.Count) / float64(h.Total)})
	}
	return v
}

type mmuView struct {
	Plot
	STW, All string
	Points   []mmuPoint
}

type mmuPoint struct {
	STW, All Spot
	Label    string
}

// viewMMU is nil without a trace.
func viewMMU(curve []summary.MMU) *mmuView {
	if len(curve) == 0 {
		return nil
	}
	v := &mmuView{}
	v.X, v.Y = chart.MMUAxes(curve)
	var stw, all []Spot
	for _, p := range curve {
		point := mmuPoint{v.Spot(p.WindowSeconds, p.STW), v.Spot(p.WindowSeconds, p.All), fmt.Sprintf(
			"Worst %s: %s counting pauses, %s with workers and assists", units.Seconds(p.WindowSeconds), units.Percent(p.STW), units.Percent(p.All))}
		v.Points, stw, all = append(v.Points, point), append(stw, point.STW), append(all, point.All)
	}
	v.STW, v.All = line(stw), line(all)
	return v
}

const (
	flameRow = 20 // pixels
	// longestName keeps generic instantiations from filling the page.
	longestName = 160
)

// A FlameView is for the template "flame-graph".
type FlameView struct {
	ID, Label string
	Height    int
	Boxes     []boxView
	// Calls says that the boxes are functions.
	Calls bool
}

type boxView struct {
	chart.Box
	Y            int
	Label, Title string
}

// viewFlame is nil without an allocation profile.
func viewFlame(id string, f chart.Flame) *FlameView {
	if len(f.Boxes) == 0 {
		return nil
	}
	v := &FlameView{ID: id, Label: "Flame graph of allocation", Height: f.Depth * flameRow, Calls: true}
	for _, b := range f.Boxes {
		box := boxView{b, b.Depth * flameRow, shortName(b.Function), safetext.Clip(b.Function, longestName)}
		if b.Depth == 0 {
			box.Label, box.Title = "all: "+b.Bytes.String(), "all"
		}
		box.Title += fmt.Sprintf(": %v, %s", b.Bytes, units.Percent(b.Width))
		if b.Folded > 0 {
			box.Label, box.Title = "… "+box.Label, box.Title+"; reached through "+units.Plural(b.Folded, "more call")
		}
		v.Boxes = append(v.Boxes, box)
	}
	return v
}

// ViewTree draws a tree of holders, with a label for those who cannot see it. It is nil for an empty one.
func ViewTree(id, label string, whole chart.Node) *FlameView {
	f := chart.TreeFlame(whole)
	if len(f.Boxes) == 0 {
		return nil
	}
	v := &FlameView{ID: id, Label: label, Height: f.Depth * flameRow}
	for _, b := range f.Boxes {
		box := boxView{b, b.Depth * flameRow, b.Function, b.Function + ": " + b.Detail}
		if b.Depth == 0 {
			box.Label = box.Title
		}
		v.Boxes = append(v.Boxes, box)
	}
	return v
}

func shortName(function string) string { return safetext.Clip(blame.ShortName(function), longestName) }

// After the first few sites, only those with a share worth a look are listed.
const firstSites, shownSites, leastShare = 3, 10, 0.01

type siteTable struct {
	ID, Title string
	Sites     []siteView
	// Sourced says that some site has the text of its line.
	Sourced bool
}

type siteView struct {
	sites.Site
	Place, Calls, Rate, Size, Count string
}

func viewSites(id string, list layout.SiteList) siteTable {
	table := siteTable{ID: id + "-" + list.ID, Title: list.Title}
	for i, site := range list.Sites[:min(shownSites, len(list.Sites))] {
		if i >= firstSites && site.Share < leastShare {
			break
		}
		v := siteView{Site: site, Place: site.Place(), Calls: shortName(site.Function)}
		v.Size, v.Count = site.Amounts()
		if site.Callee != "" {
			v.Calls += " → " + shortName(site.Callee)
		}
		if site.BytesPerRequest != nil {
			v.Rate = units.Bytes(*site.BytesPerRequest).String() + " a request"
		} else if site.BytesPerSecond != nil {
			v.Rate = units.Bytes(60**site.BytesPerSecond).String() + " a minute"
		}
		v.Share = min(1, max(0, v.Share))
		table.Sites, table.Sourced = append(table.Sites, v), table.Sourced || site.Source != ""
	}
	return table
}
