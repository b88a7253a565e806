// Package browser drives the HTML pages in Chromium.
package browser

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

const patience = time.Minute

// hostile would add elements and run a script, if it were ever taken as markup.
const hostile = `"'><img src=x onerror=alert(1)><script>alert(2)<\script>{{.}}`

// A suite is one browser and one build of the command.
type suite struct {
	browser  context.Context
	gctriage string
	// analysis is the URL of the page that analyze makes of the sources.
	analysis string
	sources  []string
}

func TestPages(t *testing.T) {
	s := suite{gctriage: harness.Gctriage(t), sources: sources(t)}
	s.analysis = s.page(t, "analyze", s.sources...)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(harness.Require(t, "chromium")), chromedp.NoSandbox)
	allocator, stop := chromedp.NewExecAllocator(t.Context(), options...)
	defer stop()
	s.browser, stop = chromedp.NewContext(allocator)
	defer stop()
	if err := chromedp.Do(s.browser); err != nil {
		t.Fatal(err)
	}
	t.Run("report", s.report)
	t.Run("without script", s.withoutScript)
	t.Run("phone", s.phone)
	t.Run("memory", s.memory)
	t.Run("other commands", s.otherCommands)
	t.Run("fleet", s.fleet)
	t.Run("heap", s.heap)
	t.Run("latency", s.latency)
	t.Run("watch", s.watch)
}

// A tab fails its test on any console message, dialog, or request outside its page.
type tab struct {
	*testing.T
	ctx context.Context
}

func (s suite) open(t *testing.T, url string, prepare ...func(tab)) tab {
	ctx, closeTab := chromedp.NewContext(s.browser)
	var mu sync.Mutex
	var faults []string
	fault := func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		faults = append(faults, fmt.Sprintf(format, args...))
	}
	b := tab{t, ctx}
	b.must(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, url) && e.Request.URL != "data:," {
				fault("a request for %s", e.Request.URL)
			}
		case *page.EventJavascriptDialogOpening:
			fault("a dialog: %s", e.Message)
		}
	}))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			fault("on the console: %v", message)
		}
	})
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
		mu.Lock()
		defer mu.Unlock()
		for _, f := range faults {
			t.Error(f)
		}
	})
	b.do(chromedp.EmulateViewport(1200, 900))
	for _, step := range prepare {
		step(b)
	}
	b.do(chromedp.Navigate(url))
	return b
}

func dark(b tab) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	b.must(err)
}

func noScript(b tab) {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.must(err)
}

func narrow(b tab) { b.do(chromedp.EmulateViewport(360, 740)) }

func (b tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

func eval[T any](b tab, format string, args ...any) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	b.must(err)
	return result
}

// text is that of all the elements that a selector finds, with | between.
func (b tab) text(selector string) string {
	b.Helper()
	return eval[string](b, `[...document.querySelectorAll(%q)].map((e) => e.textContent.trim()).join('|')`, selector)
}

func (b tab) expect(selector, want string) {
	b.Helper()
	if got := b.text(selector); !strings.Contains(got, want) || want == "" && got != "" {
		b.Errorf("%s says %.300q, want %q", selector, got, want)
	}
}

func (b tab) await(selector, want string) {
	b.Helper()
	harness.Eventually(b, fmt.Sprintf("%q in %s", want, selector), patience, func() bool { return strings.Contains(b.text(selector), want) })
}

type box struct{ X, Y, Width, Height float64 }

// box scrolls to an element, and says where it then is.
func (b tab) box(selector string) box {
	b.Helper()
	return eval[box](b, `{
		const e = document.querySelector(%q);
		e.scrollIntoView({block: 'center'});
		const r = e.getBoundingClientRect();
		({X: r.x, Y: r.y, Width: r.width, Height: r.height})
	}`, selector)
}

func (b tab) click(selector string) {
	b.Helper()
	at := b.box(selector)
	b.do(chromedp.MouseClickXY(at.X+at.Width/2, at.Y+at.Height/2))
}

// drag goes between two shares of an element's width.
func (b tab) drag(selector string, from, to float64) {
	b.Helper()
	at := b.box(selector)
	b.do(chromedp.DragAndDropXY(at.X+from*at.Width, at.Y+at.Height/2, at.X+to*at.Width, at.Y+at.Height/2, 3))
}

func (b tab) press(selector, keys string) {
	b.Helper()
	eval[bool](b, `document.querySelector(%q).focus(), true`, selector)
	b.do(chromedp.KeyEvent(keys))
}

// expectInert checks that the hostile name shows as text, and has made no element.
func (b tab) expectInert(selector string) {
	b.Helper()
	b.expect(selector, hostile)
	if made := eval[int](b, `document.querySelectorAll('img, [onerror], main script:not([type])').length`); made > 0 {
		b.Errorf("a name made %d elements", made)
	}
}

func (b tab) expectNoSideScroll() {
	b.Helper()
	if over := eval[int](b, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
		b.Errorf("the page is %d pixels wider than the window", over)
	}
}
