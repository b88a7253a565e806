package tune

import "math"

// usualNoise is assumed of a run's relative error until the runs show it, with
// the weight of priorRuns.
const usualNoise, usualRSSNoise, priorRuns = 0.07, 0.03, 3

// An estimate is one metric across the arms, in logarithms.
type estimate struct {
	// effect is each arm's difference from the baseline, or else from the first arm.
	effect map[*arm]float64
	// noise is the standard deviation of one run.
	noise float64
}

// estimate splits every run into its arm's effect, its round's and noise, so
// that a slow spell of the machine counts against no arm.
func (e *experiment) estimate(m Metric) estimate {
	type cell struct {
		arm   *arm
		round int
		log   float64
	}
	var cells []cell
	for _, a := range e.arms() {
		for _, s := range a.samples {
			if value := s.values[m]; value > 0 {
				cells = append(cells, cell{a, s.round, math.Log(value)})
			}
		}
	}
	effect, rounds := map[*arm]float64{}, map[int]float64{}
	// Each set of means is taken with the other held still, until both have settled.
	for range 20 {
		effect = meansBy(cells, func(c cell) (*arm, float64) { return c.arm, c.log - rounds[c.round] })
		rounds = meansBy(cells, func(c cell) (int, float64) { return c.round, c.log - effect[c.arm] })
	}
	usual := usualNoise
	if m == PeakRSS {
		usual = usualRSSNoise
	}
	squares := priorRuns * usual * usual
	for _, c := range cells {
		residual := c.log - effect[c.arm] - rounds[c.round]
		squares += residual * residual
	}
	freedom := max(len(cells)-len(effect)-len(rounds)+1, 0)
	origin, known := effect[e.baseline]
	if !known && len(cells) > 0 {
		origin = effect[cells[0].arm]
	}
	for a := range effect {
		effect[a] -= origin
	}
	return estimate{effect, math.Sqrt(squares / float64(priorRuns+freedom))}
}

// meansBy gives the mean value for each key.
func meansBy[T any, K comparable](items []T, split func(T) (K, float64)) map[K]float64 {
	means, counts := map[K]float64{}, map[K]float64{}
	for _, item := range items {
		key, value := split(item)
		counts[key]++
		means[key] += (value - means[key]) / counts[key]
	}
	return means
}
