package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/browsertest"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func (n *node) openConsole() *browsertest.Tab {
	return browsertest.Open(n.folder, "http://"+n.api())
}

// submitInConsole submits job.sql, and ends on the job's page.
func (f folder) submitInConsole(tab *browsertest.Tab, name, savepoint string) {
	f.Helper()
	tab.Press("New job")
	tab.Fill("Script", testkit.ReadFile(f, filepath.Join(f.dir, "job.sql")))
	tab.Fill("Name", name)
	tab.Fill("Folder", f.dir)
	tab.Fill("Parallelism", "6")
	tab.Fill("Savepoint", savepoint)
	tab.Press("Submit")
	tab.See(".heading", name, "Running")
}

// confirm presses a button, and then one in the dialog that it opens.
func confirm(tab *browsertest.Tab, opener, verb string) {
	tab.Press(opener)
	tab.See("dialog[open]")
	tab.Press(verb)
	tab.Miss("dialog")
}

func TestTheConsoleShowsAKilledNodesPartitionsMove(t *testing.T) {
	f := newFolder(t)
	nodes := f.threeNodes()
	tab := nodes[0].openConsole()
	tab.See("main", "No jobs yet")
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x", "y")+minute(2, "x"))
	f.submitInConsole(tab, "sums", "")
	tab.See(".stats", "3 read", "2 written")
	tab.See(".stage.partition", "6 partitions", "2024-01-01 00:02:30")

	const heldBy = `(...names) => {
		const cards = [...document.querySelectorAll(".nodes .card")].filter((card) => card.querySelector(".chip.partition"));
		return document.querySelectorAll(".chip.partition").length === 6 && cards.map((card) => card.querySelector("h2").innerText).join() === names.join();
	}`
	tab.Press("Nodes")
	tab.Await(heldBy, "a", "b", "c")
	nodes[2].Kill()
	tab.See(".nodes .card:last-child", "Dead", "It holds no partitions")
	tab.Await(heldBy, "a", "b")

	f.write("in/2.csv", minute(3, "x"))
	tab.Press("sums")
	tab.Press("Results")
	f.awaitSums("x=1", "x=2", "y=1")
	tab.Fill("Query", "SELECT k, SUM(total) FROM sums GROUP BY k")
	tab.Press("Run")
	tab.See("[aria-label=Results]", "x 3", "y 1")

	nodes[0].Kill()
	tab.See(".unreachable", "has not answered", "open it on b")
	nodes[0].start()
	tab.Miss(".unreachable")
}

func TestTheConsoleUndoesABadUpdateAndDeletesTheJob(t *testing.T) {
	f := newFolder(t)
	a := f.leadingNode()
	tab := a.openConsole()
	f.script(watched, "", perMinute)
	good := testkit.ReadFile(t, filepath.Join(f.dir, "job.sql"))
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	f.submitInConsole(tab, "sums", "")
	f.awaitSums("x=1")
	confirm(tab, "Pause", "Pause")
	tab.See(".heading", "Paused")
	confirm(tab, "Resume", "Resume")
	tab.See(".heading", "Running")

	tab.Press("Update")
	tab.Fill("Script", strings.Replace(good, "SUM(v)", "MAX(v)", 1))
	tab.Press("Review the update")
	tab.See("[aria-label=Dropped]", "SUM(v)")
	tab.See("dialog button:disabled", "Drop state and update")
	tab.Press("Close")
	tab.Miss("dialog")
	tab.Fill("Script", strings.Replace(good, "SUM(v)", "SUM(v) * 100", 1))
	tab.Press("Review the update")
	tab.See("[aria-label=Kept]", "SUM(v)")
	tab.See("[aria-label=Dropped]", "Nothing")
	tab.Press("Update")
	tab.Press("Results")
	tab.Press("Tail sums")
	tab.See(".card", "Waiting for rows", "since the tail began")
	f.write("in/2.csv", minute(3, "x"))
	tab.See("[aria-label=Results]", "+I x 200")
	f.awaitSums("x=1", "x=200")

	confirm(tab, "Pause", "Pause")
	tab.Press("Epochs")
	tab.See(".heading", "Paused")
	epochs := must(must(console.NewClient(a.api(), nil)).Epochs(t.Context(), "sums"))
	lastGood := epochs[slices.IndexFunc(epochs, func(e console.Epoch) bool { return e.Revision == 1 })]
	tab.Press(fmt.Sprint("Roll back to epoch ", lastGood.Epoch))
	tab.See("[aria-label=Effects]", "1 file", "moved to")
	f.awaitSums("x=1", "x=200") // The dry run has changed nothing.
	tab.Press("Roll back")
	tab.Miss("dialog")
	f.wantSums("x=1")
	confirm(tab, "Resume", "Resume")
	f.awaitSums("x=1", "x=2")

	tab.Press("Rescale")
	tab.Fill("Parallelism", "3")
	tab.Press("Rescale")
	tab.Miss("dialog")
	tab.Press("Overview")
	tab.See(".stage.partition", "3 partitions")

	confirm(tab, "Cancel", "Cancel the job")
	confirm(tab, "Delete", "Delete the job")
	tab.See("main", "No jobs yet")
	if listed := a.ask(0, "jobs", "--format", "json").Out.String(); listed != "" {
		t.Errorf("a deleted job is listed: %s", listed)
	}
}

func TestTheConsolesEditorMarksErrorsAndUpdatesItsTable(t *testing.T) {
	f := newFolder(t)
	tab := f.leadingNode().openConsole()
	tab.Press("SQL")
	table := fmt.Sprintf(`CREATE TABLE t (k STRING, v BIGINT, d DECIMAL(4, 2))
		WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'csv' %s);`+"\n", filepath.Join(f.dir, "in"), watched)
	f.write("in/1.csv", "a,1,0.50\nb,9007199254740993,1\n")
	tab.Fill("Script", table+"SELECT '🌊', kk FROM t")
	tab.See(".problems", "Line 3", `did you mean "k"`)
	tab.Await(`(word) => document.querySelector(".editor .text").shadowRoot.querySelector(".cm-lintRange-error").innerText === word`, "kk")

	const rowsAre = `(...rows) => [...document.querySelectorAll("[aria-label=Results] tbody tr")]
		.map((row) => row.innerText.replace(/\s+/g, " ").trim()).sort().join() === rows.join()`
	tab.Fill("Script", table+"SELECT k, SUM(v), SUM(d) FROM t GROUP BY k HAVING COUNT(*) < 3")
	tab.Press("Run")
	tab.Await(rowsAre, "a 1 0.50", "b 9007199254740993 1.00")
	f.write("in/2.csv", "a,2,1\n")
	tab.Await(rowsAre, "a 3 1.50", "b 9007199254740993 1.00")
	f.write("in/3.csv", "a,4,1\n")
	tab.Await(rowsAre, "b 9007199254740993 1.00")
	tab.Press("Changes")
	tab.See("[aria-label=Results]", "+U a 3 1.50")
	tab.Press("Stop")
	tab.See(".badge", "Stopped")
}

func TestMarkupStaysTextInTheConsole(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	f := newFolder(t)
	a := f.leadingNode()
	tab := a.openConsole()
	f.write("job.sql", strings.NewReplacer("MARKUP", markup, `"`, "`").Replace(`
		SET 'execution.checkpointing.interval' = '20 ms';
		CREATE TABLE "in MARKUP" ("k MARKUP" STRING, v INT)
		WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'on-error' = 'dead-letter'`+watched+`);
		CREATE TABLE "out MARKUP" ("k MARKUP" STRING, total INT) WITH ('connector' = 'print');
		INSERT INTO "out MARKUP" SELECT "k MARKUP", SUM(v) FROM "in MARKUP" GROUP BY "k MARKUP"`))
	f.write("in/"+markup+".csv", "row "+markup+",1\nbad,"+markup+"\n")
	seeText := func(selector, text string) {
		t.Helper()
		tab.See(selector, text)
		tab.Miss("main img")
	}

	tab.Press("New job")
	tab.Fill("Script", "SELECT `"+markup+"`")
	seeText(".problems", markup)
	tab.Fill("Script", testkit.ReadFile(t, filepath.Join(f.dir, "job.sql")))
	tab.Fill("Name", markup)
	tab.Press("Submit")
	seeText("[role=alert]", markup)
	tab.Press("Jobs")
	f.submitInConsole(tab, "markup", "")
	seeText(".stage.source", "in "+markup)
	tab.Press("Tasks")
	seeText("[aria-label=Tasks]", "out "+markup)
	tab.Press("Output")
	seeText(".lines", "+I[row "+markup+", 1]")
	tab.Press("Dead letters")
	seeText(".record", "bad,"+markup)
	tab.Press("Logs")
	seeText(".lines", markup)
	tab.Press("Results")
	tab.Press("Browse out " + markup)
	seeText("[aria-label=Results] th", "k "+markup)
	seeText("[aria-label=Results] td", "row "+markup)

	tab.Visit("http://" + a.api() + "/#/jobs/" + url.PathEscape(markup))
	seeText("h1", markup)
	seeText(".empty", "There is no such job")
}

func TestTheConsoleSignsInWithTheToken(t *testing.T) {
	f := newFolder(t)
	path, secret := f.newSecret("right")
	_, wrong := f.newSecret("wrong")
	a := f.leadingNode("--secret-file", path)
	origin := "https://" + a.api()
	tab := browsertest.Open(t, origin)
	tab.Visit(origin + "/#/nodes")
	tab.Fill("Token", wrong.Token())
	tab.Press("Sign in")
	tab.See("[role=alert]", "not this cluster's token")
	tab.Fill("Token", secret.Token())
	tab.Press("Sign in")
	tab.See(".nodes", "Leader", origin)

	tab.Visit(origin)
	tab.See("main", "No jobs yet")
	tab.Press("Sign out")
	tab.See("h1", "Sign in")
	tab.Await(`() => sessionStorage.length + localStorage.length === 0 && !document.cookie`)
	hasToken := func(text string) bool { return strings.Contains(text, secret.Token()) }
	if slices.ContainsFunc(tab.Requests(), hasToken) || hasToken(a.Err.String()) {
		t.Error("the token is in a URL, or in the node's log")
	}
}

func TestALinkFromAnotherSiteOpensTheConsoleWhichStartsACompiledInJob(t *testing.T) {
	f := newFolder(t)
	binary := filepath.Join(f.dir, "clusterjob")
	if output, err := exec.Command("go", "build", "-o", binary, "../examples/clusterjob").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	a := f.newNode("a")
	awaitText(t, testkit.StartCommand(t, exec.Command(binary, "node", "--data-dir", a.home, "--bind", a.bind, "--http", a.api())), "keeps one copy")
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><a href="http://%s/#/new">Start a job</a>`, a.api())
	}))
	defer wiki.Close()
	tab := browsertest.Open(t, strings.Replace(wiki.URL, "127.0.0.1", "localhost", 1), "http://"+a.api())
	tab.Press("Start a job")

	f.write("in/1.csv", "1,7,2024-01-01 00:00:01\n2,7,2024-01-01 00:00:09\n")
	tab.Press("Compiled-in job")
	tab.Fill("Name", "visits")
	tab.Press("Submit")
	tab.See("[role=alert]", "say where its files are")
	tab.Fill("Argument 1", "dir")
	tab.Fill("Value 1", f.dir)
	tab.Press("Submit")
	tab.See(".heading", "visits", "Finished")
	if visits := testkit.PublishedRows[struct{ IDs int }](t, filepath.Join(f.dir, "sessions")); len(visits) != 2 {
		t.Errorf("the visits are %v, want two", visits)
	}
}

func TestTheConsoleOfOneProcessAsksNothingWhileHidden(t *testing.T) {
	f := newFolder(t)
	address := testkit.FreeAddress(t)
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	testkit.Start(t, f.dir, "run", "job.sql", "--http", address, "--data-dir", "data")
	f.awaitSums("x=1")
	tab := browsertest.Open(t, "http://"+address)
	tab.Press("job")
	tab.See(".stats", "2 read")

	const setHidden = `(hidden) => Object.defineProperty(document, "hidden", {value: hidden === "true", configurable: true})
		.dispatchEvent(new Event("visibilitychange"))`
	tab.Await(setHidden, "true")
	tab.Await(`() => { const real = fetch; window.calls = 0; return window.fetch = (...args) => (calls++, real(...args)) }`)
	f.write("in/2.csv", minute(3, "x"))
	time.Sleep(3 * time.Second) // Longer than a visible page goes without asking.
	tab.Await(`() => calls === 0`)
	tab.Await(setHidden, "false")
	tab.See(".stats", "3 read")
}

func TestTheConsoleTakesASavepointAndStartsAJobFromIt(t *testing.T) {
	f := newFolder(t)
	tab := f.leadingNode().openConsole()
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	f.submitInConsole(tab, "old", "")
	f.awaitSums("x=1")
	tab.Press("Epochs")
	archive := filepath.Join(f.dir, "sums.savepoint")
	tab.Press("Take a savepoint")
	tab.Fill("Path", archive)
	tab.Press("Save")
	tab.See("dialog", "Saved epoch", archive)
	tab.Press("Close")
	tab.Miss("dialog")
	confirm(tab, "Cancel", "Cancel the job")

	tab.Press("Jobs")
	f.submitInConsole(tab, "new", archive)
	f.write("in/2.csv", minute(3, "x"))
	f.awaitSums("x=1", "x=2")
	tab.See(".stats", "1 read")
}
