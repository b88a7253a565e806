package sites

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// maxSites bounds each list. Shares are of all sites, listed or not.
const maxSites = 100

// A column picks one of a sample's amounts.
type column func(*recording.HeapSample) recording.Amount

func allocated(sample *recording.HeapSample) recording.Amount { return sample.Allocated }
func inUse(sample *recording.HeapSample) recording.Amount     { return sample.InUse }
func freed(sample *recording.HeapSample) recording.Amount {
	return sample.Allocated.Minus(sample.InUse)
}

// A line identifies a site: a closure or a generic function has several names.
type line struct {
	file   string
	number int
}

func (s *Site) line() line { return line{cmp.Or(s.File, s.Function), s.Line} }

// charge sums one column of a profile by site, less that of a base profile,
// which may be nil.
func charge(owner *blame.Owner, profile, base *recording.HeapProfile, of column) []Site {
	type call struct {
		site   int
		callee string
	}
	var sites []Site
	index, through := map[line]int{}, map[call]units.Bytes{}
	add := func(p *recording.HeapProfile, sign int64) {
		for i := range p.Samples {
			stack, amount := p.Samples[i].Stack, of(&p.Samples[i])
			if amount == (recording.Amount{}) || blame.IsProfiler(stack) {
				continue
			}
			frame, callee := &recording.Frame{Function: "(unknown)"}, ""
			if at := owner.Charge(stack); at >= 0 {
				frame, callee = stack[at], blame.Callee(stack, at)
			}
			where := line{cmp.Or(frame.File, frame.Function), frame.Line}
			n, seen := index[where]
			if !seen {
				n, index[where] = len(sites), len(sites)
				sites = append(sites, Site{Function: frame.Function, File: frame.File, Line: frame.Line})
				sites[n].Library = !owner.Own(frame)
			}
			sites[n].Bytes += units.Bytes(sign) * amount.Bytes
			sites[n].Objects += sign * amount.Objects
			through[call{n, callee}] += units.Bytes(sign) * amount.Bytes
		}
	}
	add(profile, 1)
	if base != nil {
		add(base, -1)
	}
	for c, bytes := range through {
		site := &sites[c.site]
		if best := through[call{c.site, site.Callee}]; bytes > best || bytes == best && c.callee < site.Callee {
			site.Callee = c.callee
		}
	}
	return sites
}

func byBytes(site *Site) float64   { return float64(site.Bytes) }
func byObjects(site *Site) float64 { return float64(site.Objects) }

// rank keeps the largest sites that reach least, and gives them their shares.
func rank(sites []Site, measure func(*Site) float64, least float64) []Site {
	ranked, total := []Site{}, 0.0
	for i := range sites {
		if size := measure(&sites[i]); size >= max(least, 1) {
			ranked, total = append(ranked, sites[i]), total+size
		}
	}
	slices.SortFunc(ranked, func(a, b Site) int {
		return cmp.Or(cmp.Compare(measure(&b), measure(&a)),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function))
	})
	ranked = ranked[:min(len(ranked), maxSites)]
	for i := range ranked {
		ranked[i].Share = measure(&ranked[i]) / total
		ranked[i].Objects = max(0, ranked[i].Objects)
	}
	return ranked
}

func sum(sites []Site) (total recording.Amount) {
	for i := range sites {
		total = total.Plus(recording.Amount{Bytes: sites[i].Bytes, Objects: sites[i].Objects})
	}
	return total
}

// byFunction adds up the lines of each function, under the one that has the most bytes.
func byFunction(lines []Site) (functions []Site) {
	index := map[string]int{}
	for _, site := range slices.SortedStableFunc(slices.Values(lines), func(a, b Site) int {
		return cmp.Compare(b.Bytes, a.Bytes)
	}) {
		name := cmp.Or(site.Function, site.File)
		if i, seen := index[name]; seen {
			functions[i].Bytes += site.Bytes
			functions[i].Objects += site.Objects
		} else {
			index[name], functions = len(functions), append(functions, site)
		}
	}
	return functions
}
