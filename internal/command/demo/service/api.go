package service

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/governor"
)

// The API service has a small live heap, and makes some 50 KB of ordinary
// garbage for each request, with no one line to blame.

type product struct {
	ID     int               `json:"id"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

const catalogueSize, pageSize = 16_000, 24

func newAPI() worker {
	catalogue := make([]*product, catalogueSize)
	for id := range catalogue {
		name := strings.Repeat(vocabulary[id%len(vocabulary)]+" ", 12)
		catalogue[id] = &product{id, name, map[string]string{"shelf": strconv.Itoa(id % 97)}}
	}
	return func(n int) (uint64, error) {
		address, err := url.Parse(fmt.Sprintf("/products?from=%d&currency=eur&language=en&sort=name", n%(catalogueSize-pageSize)))
		if err != nil {
			return 0, err
		}
		from, err := strconv.Atoi(address.Query().Get("from"))
		if err != nil {
			return 0, err
		}
		return servePage(catalogue[from:from+pageSize], address)
	}
}

func servePage(products []*product, address *url.URL) (uint64, error) {
	var page []product
	var audit []string
	for i, p := range products {
		labels := map[string]string{}
		labels["key"] = strings.ToLower(p.Name)
		labels["path"] = fmt.Sprintf("%s/%s", address.Path, labels["key"])
		if i%4 == 0 {
			labels["currency"] = address.Query().Get("currency")
		}
		audit = append(audit, strings.Fields(p.Name)[0])
		audit = append(audit, strconv.Quote(p.Name))
		page = append(page, product{p.ID, strings.ToUpper(p.Name), labels})
	}
	body, err := json.Marshal(page[:len(page)/3])
	signed := slices.Concat([]byte(address.RawQuery), body)
	return uint64(len(signed) + len(strings.Join(audit, "\n"))), err
}

// govern lets a file steer the collector, as a service would with
// GCTRIAGE_CONFIG. The demo's stages are short, so the file is read often.
func govern(file string) error {
	if file == "" {
		return nil
	}
	_, err := governor.Start(governor.Config{File: file, Interval: 50 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
	return err
}
