package examples

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// checkout returns a folder with a copy of the examples, to run them from as the README does.
func checkout(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func stop(t *testing.T, job *testkit.Process) {
	t.Helper()
	if err := job.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	job.Expect(t, 0)
}

func TestWordCountPrintsAfterTypingStops(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close() //nolint:errcheck // The test is over.
	dir := t.TempDir()
	port := fmt.Sprintf("'%d'", listener.Addr().(*net.TCPAddr).Port)
	testkit.WriteFile(t, filepath.Join(dir, "job.sql"), strings.Replace(testkit.ReadFile(t, "wordcount/job.sql"), "'9999'", port, 1))
	job := testkit.Start(t, dir, "run", "job.sql")
	_ = listener.SetDeadline(time.Now().Add(time.Minute))
	typist, err := listener.Accept()
	if err != nil {
		t.Fatal(err, &job.Err)
	}
	defer typist.Close() //nolint:errcheck // The test is over.
	if _, err := typist.Write([]byte("The mill  the race\nthe Mill\n")); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the counts", func() bool {
		counts := map[string]int{}
		for _, row := range testkit.Rows[struct {
			Word string
			N    int
		}](t, job.Out.String()) {
			counts[row.Word] += row.N
		}
		return maps.Equal(counts, map[string]int{"the": 3, "mill": 2, "race": 1})
	})
	stop(t, job)
}

type click struct {
	TS      string
	Country string
}

func clicks(t *testing.T) []click { return testkit.PublishedRows[click](t, "countries/clicks") }

func totals(t *testing.T, dir string) map[string]int {
	t.Helper()
	testkit.WriteFile(t, filepath.Join(dir, "read.sql"), `CREATE TABLE totals (country STRING, clicks BIGINT)
		WITH ('connector' = 'filesystem', 'path' = 'out/countries', 'format' = 'parquet'); SELECT * FROM totals`)
	switch files := testkit.Published(filepath.Join(dir, "out/countries")); len(files) {
	case 0:
		return nil
	case 1:
	default:
		t.Fatalf("a complete table is in several files: %v", files)
	}
	counts := map[string]int{}
	for _, row := range testkit.Rows[struct {
		Country string
		Clicks  int
	}](t, testkit.Run(t, dir, "run", "read.sql").Out.String()) {
		counts[row.Country] += row.Clicks
	}
	return counts
}

func TestCountriesAsBatchAndAsStream(t *testing.T) {
	t.Parallel()
	batch, stream := testkit.ReadFile(t, "countries/batch.sql"), testkit.ReadFile(t, "countries/stream.sql")
	if strings.Replace(stream, "  'source.monitor-interval' = '1 s',\n", "", 1) != batch {
		t.Error("the scripts differ in more than the source's options")
	}
	want := map[string]int{}
	for _, click := range clicks(t) {
		want[click.Country]++
	}
	dir := checkout(t)
	testkit.Run(t, dir, "run", "examples/countries/batch.sql")
	if got := totals(t, dir); len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	dir = checkout(t)
	job := testkit.Start(t, dir, "run", "examples/countries/stream.sql")
	testkit.Eventually(t, "the first totals", func() bool { return maps.Equal(totals(t, dir), want) })
	testkit.WriteFile(t, filepath.Join(dir, "examples/countries/clicks/11.jsonl"), `{"country":"DE"}`+"\n"+`{"country":"NZ"}`+"\n")
	want["DE"]++
	want["NZ"]++
	testkit.Eventually(t, "the new file's clicks", func() bool { return maps.Equal(totals(t, dir), want) })
	stop(t, job)
}

func TestHourlyCountsEachClickInTwelveWindows(t *testing.T) {
	t.Parallel()
	type window struct {
		Start             string `json:"window_start"`
		Clicks, Countries int
	}
	countries := map[string][]string{}
	for _, click := range clicks(t) {
		at, err := time.Parse(time.DateTime, click.TS)
		if err != nil {
			t.Fatal(err)
		}
		for hop := range time.Duration(12) {
			start := at.Truncate(5 * time.Minute).Add(-hop * 5 * time.Minute).Format(time.DateTime)
			countries[start] = append(countries[start], click.Country)
		}
	}
	var want []window
	for _, start := range slices.Sorted(maps.Keys(countries)) {
		seen := countries[start]
		want = append(want, window{start, len(seen), len(slices.Compact(slices.Sorted(slices.Values(seen))))})
	}
	got := testkit.Rows[window](t, testkit.Run(t, checkout(t), "run", "examples/hourly/job.sql").Out.String())
	for i := range got {
		got[i].Start = got[i].Start[:len(time.DateTime)]
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
