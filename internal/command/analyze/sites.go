package analyze

import (
	"context"

	"github.com/gctriage/gctriage/internal/command/vet"
	"github.com/gctriage/gctriage/internal/report"
)

// explainedSites bounds the packages that --src has to compile.
const explainedSites = 10

// ExplainSites says, beside each of the largest sites, why its line allocates.
func ExplainSites(ctx context.Context, dir string, r report.Report) {
	for i := range r.Processes {
		p := &r.Processes[i]
		if dir == "" || len(p.Sites) == 0 {
			continue
		}
		var sites []vet.Site
		for _, site := range p.Sites[:min(explainedSites, len(p.Sites))] {
			sites = append(sites, vet.Site{Function: site.Function, File: site.File, Line: site.Line, Callee: site.Callee})
		}
		explanations, notes := vet.Explain(ctx, dir, sites)
		for j, explanation := range explanations {
			if p.Sites[j].Explanation = explanation.Text; explanation.Fixable {
				p.Sites[j].Explanation += " (gctriage vet --fix rewrites this)"
			}
		}
		for _, note := range notes {
			p.Notes.Add(report.OnInput, "%s", note)
		}
	}
}
