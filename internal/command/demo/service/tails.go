package service

import (
	"math/rand/v2"
	"sync"
	"time"
)

// Two services whose requests are nearly all quick, and whose slowest are slow for different reasons.

type junction struct {
	roads [2]*junction
	x, y  int
}

const (
	junctions = 1_000_000
	// One request in so many asks for a map, which takes some megabytes to draw.
	mapEvery, mapTiles, tileSize = 20, 16, 256 << 10
)

// newRoutes has a road map that is slow to mark.
func newRoutes() worker {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]*junction, junctions)
	for i := range all {
		all[i] = &junction{x: i % 1000, y: i / 1000}
	}
	for _, j := range all {
		j.roads = [2]*junction{all[random.IntN(junctions)], all[random.IntN(junctions)]}
	}
	return func(n int) (uint64, error) {
		at := all[n%junctions].roads[n%2]
		if n%mapEvery == 0 {
			return drawMap(at), nil
		}
		return uint64(at.x + at.y), nil
	}
}

func drawMap(at *junction) (digest uint64) {
	for i := range mapTiles {
		tile := make([]byte, tileSize)
		tile[at.x] = byte(at.y + i)
		digest, at = digest+uint64(tile[at.y]), at.roads[0]
	}
	return digest
}

type priceList struct {
	sync.Mutex
	version uint64
}

// newPrices keeps its lock while it waits for new prices.
func newPrices(hold time.Duration) worker {
	list := &priceList{}
	go func() {
		for range time.Tick(5 * hold) {
			list.reload(hold)
		}
	}()
	return func(int) (uint64, error) { return list.quote(), nil }
}

func (l *priceList) quote() uint64 {
	l.Lock()
	defer l.Unlock()
	return l.version
}

func (l *priceList) reload(download time.Duration) {
	l.Lock()
	time.Sleep(download)
	l.version++
	l.Unlock()
}
