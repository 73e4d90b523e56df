package http

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

const token = "a-token-for-the-tests"

func TestMain(m *testing.M) { testkit.Main(m) }

type client struct{ address string }

func newClient(t *testing.T) (_ client, port string) {
	address := testkit.FreeAddress(t)
	_, port, _ = net.SplitHostPort(address)
	return client{address}, port
}

// send returns the status and the text of the answer, or why there was none. Headers are names and values in turn.
func (c client) send(method, path string, body io.Reader, headers ...string) string {
	request, err := http.NewRequest(method, "http://"+c.address+path, body)
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Close = true
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}

func (c client) post(body string, headers ...string) string {
	return c.send(http.MethodPost, "/", strings.NewReader(body), headers...)
}

const ok = "200 "

// startJob copies posted rows to the folder "out". It takes an epoch only when the source asks for one.
func (c client) startJob(t *testing.T, dir, port string) *testkit.Process {
	testkit.WriteFile(t, filepath.Join(dir, "job.sql"), `SET 'execution.checkpointing.interval' = '1 h';
		CREATE TABLE posts (id INT NOT NULL, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'http', 'port' = '`+port+`',
			'format' = 'json', 'token' = '`+token+`', 'max-body-size' = '1 KB', 'commit-interval' = '10 ms');
		CREATE TABLE copies (id INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
		CREATE TABLE counts (n BIGINT) WITH ('connector' = 'blackhole');
		EXECUTE STATEMENT SET BEGIN
			INSERT INTO copies SELECT id FROM posts;
			INSERT INTO counts SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE posts, DESCRIPTOR(ts), INTERVAL '1' HOUR)) GROUP BY window_start, window_end;
		END;`)
	job := testkit.Start(t, dir, "run", "job.sql")
	testkit.Eventually(t, "the job to listen", func() bool { return c.post("") == ok })
	return job
}

func row(id int) string { return fmt.Sprintf(`{"id": %d, "ts": "2024-01-01 00:00:00"}`+"\n", id) }

func wantIDs(t *testing.T, dir string, count int) {
	t.Helper()
	var ids []int
	testkit.Eventually(t, "the rows to be published", func() bool {
		ids = nil
		for _, row := range testkit.PublishedRows[struct{ ID int }](t, filepath.Join(dir, "out")) {
			ids = append(ids, row.ID)
		}
		return slices.Contains(ids, count-1)
	})
	if slices.Sort(ids); len(ids) != count || len(slices.Compact(ids)) != count {
		t.Fatalf("got %v, want each id below %d once", ids, count)
	}
}

func TestKeyedPostsCountOnceThroughKills(t *testing.T) {
	const senders, each = 4, 30
	c, port := newClient(t)
	dir, answered := t.TempDir(), make(chan struct{}, senders*each)
	job := c.startJob(t, dir, port)
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for id := sender * each; id < (sender+1)*each; id++ {
				for c.post(row(id), "Idempotency-Key", fmt.Sprint(id)) != ok && t.Context().Err() == nil {
					time.Sleep(5 * time.Millisecond)
				}
				answered <- struct{}{}
			}
		})
	}
	for n := range senders * each {
		if <-answered; n%25 == 24 {
			job.Kill()
			job = c.startJob(t, dir, port)
		}
	}
	sending.Wait()
	for _, id := range []int{0, senders * each} { // The same again, and then other rows with its key.
		if got := c.post(row(id), "Idempotency-Key", "0"); got != ok {
			t.Fatal(got)
		}
	}
	wantIDs(t, dir, senders*each+1)
}

func TestRefusalsLeaveTheJobRunning(t *testing.T) {
	c, port := newClient(t)
	dir, long := t.TempDir(), strings.Repeat(row(9), 100)
	c.startJob(t, dir, port)
	for _, test := range []struct{ got, want string }{
		{c.post(row(9) + `{"id": "x"}`), `400 body:2: column "id"`},
		{c.post(row(9) + `{"id": 9`), "400 body:2"},
		{c.post(`{"id": 9}`), "400 body:1: its event time"},
		{c.post(`{"ts": "2024-01-01 00:00:00"}`), `400 body:1: column "id": it is declared NOT NULL`},
		{c.post(row(9), "Authorization", "Bearer wrong"), "401"},
		{c.post(row(9), "Origin", "http://"+c.address), "403"},
		{c.send(http.MethodPost, "/other", strings.NewReader(row(9))), "404"},
		{c.send(http.MethodPut, "/", strings.NewReader(row(9))), "405"},
		{c.post(long), "413"},
		{c.send(http.MethodPost, "/", io.MultiReader(strings.NewReader(long))), "413"},
		{c.post(row(9), "Content-Encoding", "gzip"), "415"},
		{c.post("[" + row(0) + "," + row(1) + "]"), ok},
	} {
		if !strings.HasPrefix(test.got, test.want) {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
	wantIDs(t, dir, 2)
}

func TestAnswersWaitForTheCommit(t *testing.T) {
	c, port := newClient(t)
	job := sourcetest.NewJob(t, Connector(), sourcetest.Table(sourcetest.Line, "port="+port, "max-body-size=16KB", "max-waiting-size=32KB"))
	job.Request.RequestEpoch, job.Request.Vet = func() {}, func(connectors.Chunk) error { return nil }
	job.Want(job.CatchUp())
	first, second := make(chan string, 1), make(chan string, 1)
	go func() { first <- c.post("a") }()
	job.Want(job.Until(1), "a")
	committed := map[string][]byte{splitID: job.Request.Positions[splitID]}
	go func() { second <- c.post("b") }()
	job.Want(job.Until(1), "b")
	if got := c.post("c"); !strings.HasPrefix(got, "429") || len(first) > 0 {
		t.Fatalf("a third post got %q, and the first has %d answers", got, len(first))
	}
	if err := job.Reader.(connectors.Committer).Commit(committed); err != nil || <-first != ok {
		t.Fatalf("the first post failed, with error %v", err)
	}
	if job.Stop(); !strings.HasPrefix(<-second, "503") {
		t.Fatal("the second post was not told to try again")
	}
}

func TestBadOptions(t *testing.T) {
	for option, want := range map[string]string{
		"hostname=0.0.0.0": "also set 'token'", "hostname=": "also set 'token'", "token=short": "at least 16", "port=0": "from 1 to",
		"path=rows": "start with /", "max-body-size=1 GB": "at most 64 MB", "tls.key-file=key.pem": "together", "format=parquet": "text format",
	} {
		_, err := newSource(sourcetest.Table(sourcetest.Line, "port=9000", option))
		sourcetest.WantError(t, err, want)
	}
}

func TestShortRecordsOfAWideTableAreTakenWholeOrRefused(t *testing.T) {
	c, port := newClient(t)
	dir, names := t.TempDir(), make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	testkit.WriteFile(t, filepath.Join(dir, "job.sql"), `CREATE TABLE posts (id INT, `+strings.Join(names, " BOOLEAN, ")+` BOOLEAN)
			WITH ('connector' = 'http', 'port' = '`+port+`', 'format' = 'json');
		CREATE TABLE copies (id INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
		INSERT INTO copies SELECT id FROM posts WHERE id >= 0 OR `+strings.Join(names, " OR "))
	testkit.Start(t, dir, "run", "job.sql")
	testkit.Eventually(t, "the job to listen", func() bool { return c.post("") == ok })
	if got := c.post(strings.Repeat("{}\n", 70_000)); !strings.HasPrefix(got, "413 the body's records times the table's columns") {
		t.Errorf("got %.200s", got)
	}
	if got := c.post(row(0) + strings.Repeat("{}\n", 10_000) + row(1)); got != ok {
		t.Fatalf("got %.200s", got)
	}
	wantIDs(t, dir, 2)
}
