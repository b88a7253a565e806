package rules

import "slices"

// AddEarlier adds a finding that a part of the recording shows, unless the result has it
// already, as severe, or has one that explains it.
func (r *Result) AddEarlier(earlier Finding) {
	for _, rule := range All() {
		explains := slices.ContainsFunc(rule.explains, func(other *Rule) bool { return other.ID == earlier.Rule })
		if slices.ContainsFunc(r.Findings, func(f Finding) bool {
			return f.Rule == rule.ID && (explains || f.Rule == earlier.Rule && f.Severity.AtLeast(earlier.Severity))
		}) {
			return
		}
	}
	r.Findings = append(slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Rule == earlier.Rule }), earlier)
	r.rank()
}
