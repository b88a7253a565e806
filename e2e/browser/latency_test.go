package browser

import (
	"path/filepath"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

func (s suite) latency(t *testing.T) {
	page := s.page(t, "analyze", filepath.Join(harness.Root(t), "internal/latency/testdata/go1.19-https-gclock.trace.gz"))
	for name, prepare := range map[string][]func(tab){"wide": {noScript}, "phone": {noScript, narrow, dark}} {
		t.Run(name, func(t *testing.T) {
			b := s.open(t, page, prepare...)
			b.expectNoSideScroll()
			b.expect("h1", "The collector causes the slow requests")
			b.expect(`[id$="-gc-latency"] a`, "See the requests")

			const slowest, lastBar = ".lanes tbody tr:first-child", ".latency figure:first-child tbody tr:last-child"
			if lane, marking := b.box(slowest+" svg"), b.box(slowest+" .marking"); marking.Width < lane.Width/4 {
				t.Errorf("in the slowest request's lane %+v, the marking is %+v", lane, marking)
			}
			if at := b.box(lastBar + " .cause-gc"); at.Width < 10 {
				t.Errorf("the collector's part of the last bar is %+v", at)
			}
		})
	}
}
