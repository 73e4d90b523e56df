// Package browsertest drives headless Chromium as a user with a keyboard would: it finds controls by their text and
// labels. A test fails if the page throws, breaks its security policy, or calls another origin. Start at [Open].
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

// Tab is the one tab of a browser that ends with the test.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mutex    sync.Mutex
	requests []string
	faults   []string
}

// Open starts a browser at the first of the origins that it may call, or skips the test if there is no browser.
func Open(t testing.TB, origins ...string) *Tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Lack(t, "there is no chromium on PATH")
	}
	// A test's cluster has a certificate authority of its own. As root, chromedp adds --no-sandbox.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.IgnoreCertErrors, chromedp.DisableGPU,
		chromedp.WindowSize(1400, 1000), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	browser, quit := chromedp.NewExecAllocator(context.Background(), options...)
	tab := &Tab{t: t}
	tab.ctx, _ = chromedp.NewContext(browser, chromedp.WithListener(tab.note)) // It ends with the browser.
	t.Cleanup(func() {
		quit()
		tab.judge(origins)
	})
	tab.Visit(origins[0])
	return tab
}

func (tab *Tab) note(event any) {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		tab.requests = append(tab.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		tab.faults = append(tab.faults, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		// The API's refusals are logged too, and are the page's to show.
		if e.Entry.Level == "error" && (e.Entry.Source != "network" || strings.Contains(e.Entry.URL, "/static/")) {
			tab.faults = append(tab.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

func (tab *Tab) judge(origins []string) {
	for _, url := range tab.Requests() {
		if !slices.ContainsFunc(origins, func(origin string) bool { return strings.HasPrefix(url, origin+"/") }) {
			tab.t.Errorf("the page asked for %s", url)
		}
	}
	for _, fault := range tab.faults {
		tab.t.Errorf("the browser says: %s", fault)
	}
}

// Requests returns the URL of each request so far.
func (tab *Tab) Requests() []string {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	return slices.Clone(tab.requests)
}

func (tab *Tab) do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	if err := chromedp.Do(tab.ctx, actions...); err != nil {
		tab.t.Fatal(err)
	}
}

// Visit goes to a URL, as from the address bar.
func (tab *Tab) Visit(url string) {
	tab.t.Helper()
	tab.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Await waits until a JavaScript function of the arguments returns true.
func (tab *Tab) Await(function string, args ...string) {
	tab.t.Helper()
	encoded, _ := json.Marshal(append([]string{}, args...)) // Strings always encode.
	call := chromedp.Evaluate[bool](fmt.Sprintf("Boolean((%s)(...%s))", function, encoded))
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		holds, err := chromedp.Run(tab.ctx, call) // It can fail while a page loads.
		if holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			tab.t.Fatalf("gave up waiting for %s of %q (%v); the page says:\n%s", function, args, err, text)
		}
	}
}

// See waits until one element that matches a selector shows every one of the texts. Any run of space counts as one.
func (tab *Tab) See(selector string, texts ...string) {
	tab.t.Helper()
	tab.Await(`(selector, ...texts) => [...document.querySelectorAll(selector)].some((element) =>
		texts.every((text) => element.innerText.replace(/\s+/g, " ").includes(text)))`, append([]string{selector}, texts...)...)
}

// Miss waits until no element matches a selector.
func (tab *Tab) Miss(selector string) {
	tab.t.Helper()
	tab.Await(`(selector) => !document.querySelector(selector)`, selector)
}

// focus moves to the control with a name: in the dialog if one is open, and also inside shadow roots.
func (tab *Tab) focus(selector, name string) {
	tab.t.Helper()
	tab.Await(`(selector, name) => {
		const top = document.querySelector("dialog[open]") ?? document;
		const roots = [top, ...[...top.querySelectorAll("*")].map((element) => element.shadowRoot).filter(Boolean)];
		const nameOf = (control) => control.ariaLabel ?? (control.labels?.[0] ?? control).innerText.split("\n")[0].trim();
		const control = roots.flatMap((root) => [...root.querySelectorAll(selector)]).find((c) => nameOf(c) === name && !c.disabled);
		control?.focus();
		return control && control.getRootNode().activeElement === control;
	}`, selector, name)
}

// Press presses the link or button with a name.
func (tab *Tab) Press(name string) {
	tab.t.Helper()
	tab.focus("a, button", name)
	tab.do(chromedp.KeyEvent(kb.Enter))
}

// Fill replaces the text of the field with a label.
func (tab *Tab) Fill(label, text string) {
	tab.t.Helper()
	tab.focus("input, [role=textbox]", label)
	tab.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)))
	if _, err := chromedp.Call(tab.ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		tab.t.Fatal(err)
	}
}
