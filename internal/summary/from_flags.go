package summary

import "github.com/gctriage/gctriage/internal/base/quantity"

// flagOffers is the user's word.
func flagOffers(opts Options) (o offers) {
	given := func(key Key, value float64, flag string) { o.at(key, quantity.Point(value, quantity.Assumed, flag)) }
	if opts.Memory > 0 {
		given(MemoryBudget, float64(opts.Memory), "--memory")
	}
	if opts.GOGC != nil {
		given(GOGC, float64(*opts.GOGC), "--gogc")
	}
	if opts.MemoryLimit != nil {
		given(MemoryLimit, float64(*opts.MemoryLimit), "--memlimit")
	}
	if opts.Requests > 0 {
		o.at(Requests, quantity.Exact(opts.Requests, "--requests"))
	}
	return o
}
