package browser

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// heapSnapshot copies a snapshot, with the hostile name for a variable and for the program.
func heapSnapshot(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "internal/heap/snapshot/testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	quoted, _ := json.Marshal(hostile)
	for _, old := range []string{`"main.tokens"`, `"api"`} {
		text = bytes.ReplaceAll(text, []byte(old), quoted)
	}
	return write(t, filepath.Join(t.TempDir(), name), text)
}

func (s suite) heap(t *testing.T) {
	url := s.page(t, "heap", "--base", heapSnapshot(t, "v1.heap"), heapSnapshot(t, "v1-later.heap"))
	b := s.open(t, url)
	for _, place := range []string{"title", ".subject", ".findings p", "#held text", ".holders td"} {
		b.expectInert(place)
	}
	b.expect("h1", "*Entry.body grew by 90 MiB")
	b.expect("#grown .own text", "main.server: *main.Server|.cache")

	const players = "#held > svg > svg:nth-child(6)"
	before, whole := b.box(players+" rect").Width, b.box("#held > svg").Width
	b.click(players + " rect")
	b.expect("#held .picked", ".players: map[int64]*game.Player: 0 B, to 80 MiB")
	b.expect("#grown .picked", "live heap: +90 MiB")
	if zoomed := b.box(players + " rect").Width; before > whole/4 || zoomed < 0.99*whole {
		t.Errorf("a click took a box from %v to %v pixels, of %v", before, zoomed, whole)
	}
	b.press("#held > svg", kb.ArrowDown+kb.ArrowDown)
	b.expect("#held .picked", "*Player.items")
	b.do(chromedp.KeyEvent(kb.Escape))
	if after := b.box(players + " rect").Width; after != before {
		t.Errorf("after Esc a box is %v wide, and was %v", after, before)
	}

	s.open(t, url, narrow, dark).expectNoSideScroll()
	if at := s.open(t, url, noScript).box("#grown .own rect"); at.Width < 0.99*whole {
		t.Errorf("without the script, what grew is %v wide, of %v", at.Width, whole)
	}
}
