package browser

import (
	"math"
	"path/filepath"
	"testing"
)

// pod has 200 MiB of live heap in 900 MiB of RSS.
const pod = `go_gc_duration_seconds_count 50
go_gc_heap_live_bytes 209715200
go_memstats_next_gc_bytes 419430400
go_memstats_heap_alloc_bytes 314572800
go_memstats_heap_inuse_bytes 335544320
go_memstats_heap_idle_bytes 146800640
go_memstats_heap_released_bytes 104857600
go_memstats_stack_inuse_bytes 8388608
go_memstats_sys_bytes 503316480
process_resident_memory_bytes 943718400
process_resident_memory_file_bytes 52428800
`

func (s suite) memory(t *testing.T) {
	page := s.page(t, "analyze", write(t, filepath.Join(t.TempDir(), "pod.txt"), []byte(pod)))
	for name, prepare := range map[string][]func(tab){"wide": {noScript}, "phone": {noScript, narrow, dark}} {
		t.Run(name, func(t *testing.T) {
			b := s.open(t, page, prepare...)
			b.expectNoSideScroll()
			b.expect(".memory th", "Live heap|Garbage|Fragmentation|Idle heap|Stacks|Runtime|Files|Not Go's")
			b.expect(`[id$="-unexplained-rss"] a[href$="-memory"]`, "See where it goes")

			bar, live, last := b.box(".parts"), b.box(".parts .part-live_heap"), b.box(".parts .part-non_go")
			const pixels = 2
			if math.Abs(live.Width-bar.Width*200/900) > pixels || math.Abs(last.X+last.Width-bar.X-bar.Width) > pixels {
				t.Errorf("in the bar %+v, the live heap is %+v and the last part %+v", bar, live, last)
			}
			const fills = `[...document.querySelectorAll('.parts rect')].map((e) => getComputedStyle(e).fill)`
			if got := eval[int](b, `new Set(`+fills+`).size`); got != 8 {
				t.Errorf("8 parts have %d fills", got)
			}
		})
	}
}
