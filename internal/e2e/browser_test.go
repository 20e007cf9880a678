//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// browser is one tab of a headless Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	t        *testing.T
	to, from *os.File
	replies  *bufio.Reader
	calls    int
	session  string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("RIFFLE_TEST_BROWSER"), "chromium"))
	if err != nil {
		t.Skip("the dashboard is not tested without a browser: install chromium, or name one like it in RIFFLE_TEST_BROWSER")
	}
	home := t.TempDir()
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+home, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	b := &browser{t: t}
	commands, to, err := os.Pipe()
	b.check(err)
	from, replies, err := os.Pipe()
	b.check(err)
	// Wait then returns only once the browser's children, which share the pipe, have left its folder.
	cmd.Stderr, cmd.WaitDelay = new(transcript), 10*time.Second
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	b.check(cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), to.Close(), from.Close()
	})
	b.check(cmp.Or(commands.Close(), replies.Close()))
	b.to, b.from, b.replies = to, from, bufio.NewReader(from)
	tab := b.call("Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, tab)).SessionID
	b.call("Page.enable", `{}`)
	b.call("Page.addScriptToEvaluateOnNewDocument", fmt.Sprintf(`{"source":%q}`, `window.faults = [];
		performance.setResourceTimingBufferSize(1e5);
		for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
			addEventListener(kind, (e) => faults.push(String(e.message ?? e.reason ?? e.violatedDirective ?? kind)), true);
		window.plots = [];
		document.addEventListener("load", (e) => e.target.src?.includes("uPlot") && (uPlot = new Proxy(uPlot, { construct: (made, args) => plots[plots.length] = new made(...args) })), true)`))
	return b
}

func (b *browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal("the browser: ", err)
	}
}

// open loads a page. At the end it must have had no fault, and loaded nothing from outside its own path.
func (b *browser) open(url string) {
	b.t.Helper()
	b.call("Page.navigate", fmt.Sprintf(`{"url":%q}`, url))
	b.t.Cleanup(func() {
		same(b.t, "the faults", b.value("faults"), "[]")
		same(b.t, "what came from elsewhere", b.value(`performance.getEntriesByType("resource").map((r) => r.name).filter((name) => !name.startsWith(origin + location.pathname))`), "[]")
	})
}

// step runs one part of a story as a subtest.
func (b *browser) step(name string, part func(t *testing.T)) {
	whole := b.t
	defer func() { b.t = whole }()
	whole.Run(name, func(t *testing.T) {
		b.t = t
		part(t)
	})
}

// browserResult has the fields of all the results that tests use.
type browserResult struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
}

func (b *browser) call(method, params string) browserResult {
	b.t.Helper()
	b.calls++
	_, err := fmt.Fprintf(b.to, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.calls, b.session, method, params)
	b.check(cmp.Or(err, b.from.SetReadDeadline(time.Now().Add(patience))))
	for {
		var reply struct {
			ID     int
			Result browserResult
			Error  struct{ Message string }
		}
		text, err := b.replies.ReadBytes(0)
		b.check(err)
		b.check(json.Unmarshal(text[:len(text)-1], &reply))
		if reply.ID == b.calls {
			// A page that is loading has no place to run a script in, and is asked again.
			if reply.Error.Message != "" && method != "Runtime.evaluate" {
				b.t.Fatalf("the browser refuses %s: %s", method, reply.Error.Message)
			}
			return reply.Result
		}
	}
}

// value returns that of a JavaScript expression as JSON, or "" if it has none.
func (b *browser) value(expression string) string {
	b.t.Helper()
	return string(b.call("Runtime.evaluate", `{"returnByValue":true,"expression":`+strconv.Quote(expression)+`}`).Result.Value)
}

func (b *browser) until(condition string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the page has the faults %s, and says %s", b.value("faults"), b.value("document.body.innerText"))
		}
	}()
	eventually(b.t, "the page has "+condition, func() bool { return b.value(condition) == "true" })
}

// shows waits until an element can be seen, with some text in it.
func (b *browser) shows(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.replace(/\s+/g, " ").includes(%q))`, selector, text))
}

// visit goes to a job, or to JOB/BATCH.
func (b *browser) visit(place string) {
	b.t.Helper()
	b.value(fmt.Sprintf(`location.hash = %q`, place))
	job, _, _ := strings.Cut(place, "/")
	b.until(fmt.Sprintf(`document.title.startsWith("%s (")`, job))
}

// press gives the focus to the control with some text or label, and presses Enter.
func (b *browser) press(within, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(() => {
		const control = [...document.querySelectorAll(%q + " :is(a, button):not([aria-disabled])")].find((e) => (e.ariaLabel ?? e.innerText).startsWith(%q));
		control?.focus();
		return control === document.activeElement })()`, within, text))
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":"Enter","code":"Enter","windowsVirtualKeyCode":13,"text":"\r"}`, kind))
	}
}

// choose picks an option of the list with a label.
func (b *browser) choose(label, option string) {
	b.t.Helper()
	b.value(fmt.Sprintf(`{ const list = document.querySelector("select[aria-label=%s]");
		list.selectedIndex = [...list.options].findIndex((o) => o.text == %q); list.dispatchEvent(new Event("change")) }`, label, option))
}

// charts waits until an expression gives some JSON for the chart in an element. That is a uPlot, which is named plot.
func (b *browser) charts(id, expression, want string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`JSON.stringify(((plot) => %s)(plots.findLast((p) => p.root.parentNode?.id == %q))) == %q`, expression, id, want))
}
