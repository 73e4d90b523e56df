// Lookup times lookups by key through HTTP, while a job that has a million keys runs and commits epochs. Requests fall
// due at a fixed rate and are timed from then, so a stall counts against all that it delays. It checks every answer.
// docs/results.md describes it.
//
//	go run ./bench/lookup [-nodes 3]
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	keys     = flag.Int("keys", 1_000_000, "how many keys the job has")
	updates  = flag.Int("updates", 100_000, "how many rows it reads a second")
	epoch    = flag.Duration("epoch", time.Second, "how often it commits")
	rate     = flag.Int("rate", 500, "how many lookups fall due a second")
	duration = flag.Duration("for", 20*time.Second, "how long they are timed for")
	nodes    = flag.Int("nodes", 1, "1 for `millrace run`, or 3 for `millrace local`")
	port     = flag.Int("port", 28600, "the first of 12 free ports")
	limit    = flag.Duration("limit", 5*time.Millisecond, "fail if the 99th percentile is longer")
)

const script = `SET 'execution.checkpointing.interval' = '%d ms';
	CREATE TABLE users (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10000000',
		'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '%[2]d');
	CREATE TABLE visits (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '%[3]d', 'fields.id.min' = '1', 'fields.id.max' = '%[2]d');
	CREATE TABLE totals (name STRING, visits BIGINT, ids BIGINT) WITH ('connector' = 'blackhole');
	INSERT INTO totals SELECT name, COUNT(*), SUM(CAST(id AS BIGINT))
	FROM (SELECT id, 'user-' || CAST(id AS STRING) AS name FROM (SELECT id FROM users UNION ALL SELECT id FROM visits)) GROUP BY name;`

func main() {
	log.SetFlags(0)
	if flag.Parse(); *keys < 1 || *rate < 1 || *duration < time.Second || *nodes != 1 && *nodes != 3 {
		log.Fatal("give at least one key, one lookup a second and one second, and 1 or 3 nodes")
	}
	if err := benchmark(); err != nil {
		log.Fatal(err)
	}
}

func benchmark() error {
	dir, err := os.MkdirTemp("", "millrace-lookup")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A temporary folder.
	binary, job := filepath.Join(dir, "millrace"), fmt.Sprintf(script, epoch.Milliseconds(), *keys, *updates)
	if err := errors.Join(testkit.Build(binary), os.WriteFile(filepath.Join(dir, "job.sql"), []byte(job), 0o600)); err != nil {
		return err
	}
	address := fmt.Sprint("127.0.0.1:", *port)
	server := exec.Command(binary, "run", "job.sql", "--http", address)
	if *nodes > 1 {
		server = exec.Command(binary, "local", "--http-port", fmt.Sprint(*port), "--port", fmt.Sprint(*port+*nodes))
	}
	if server.Dir = dir; server.Start() != nil {
		return errors.New("millrace did not start")
	}
	defer server.Wait()                          //nolint:errcheck // It has served its purpose.
	defer server.Process.Signal(syscall.SIGTERM) //nolint:errcheck // It may have ended.
	if err := awaitEveryKey(address, job); err != nil {
		return err
	}
	return measure(address)
}

func awaitEveryKey(address, job string) error {
	client, err := console.NewClient(address, nil)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for ready := false; !ready && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var status console.Job
		if status, err = client.Job(ctx, "job"); err != nil && *nodes > 1 {
			_, err = client.Submit(ctx, console.Submission{Name: "job", Script: job})
		} else if err == nil && status.Epoch > 0 {
			began := time.Now()
			if _, err = lookUp(address, *keys); time.Since(began) > *limit {
				fmt.Printf("A lookup that built or waited for the index took %s.\n", time.Since(began).Round(time.Millisecond))
			}
			ready = err == nil && status.RowsRead > uint64(*keys)
		}
	}
	time.Sleep(2 * *epoch)
	return errors.Join(err, ctx.Err())
}

// measure also times a request that does nothing, which shows how much of a delay is the machine's.
func measure(address string) error {
	var idle []time.Duration
	var idleErr error
	var control sync.WaitGroup
	control.Go(func() { idle, idleErr = paced(func() error { return get(address, "/healthz", nil) }) })
	epochs := map[uint64]bool{}
	took, err := paced(func() error {
		epoch, err := lookUp(address, 1+rand.IntN(*keys))
		epochs[epoch] = true
		return err
	})
	if control.Wait(); err != nil || idleErr != nil {
		return errors.Join(err, idleErr)
	}
	fmt.Printf("%d lookups among %d keys, over %d epochs: %s\n/healthz beside them: %s\n", len(took), *keys, len(epochs), describe(took), describe(idle))
	if len(epochs) < 2 {
		return errors.New("the answers were all of one epoch")
	} else if percentile(took, 99) > *limit {
		return fmt.Errorf("the 99th percentile is over %s", *limit)
	}
	return nil
}

// paced returns how long each of many requests took, in rising order.
func paced(request func() error) (took []time.Duration, err error) {
	interval := time.Second / time.Duration(*rate)
	for due, end := time.Now(), time.Now().Add(*duration); due.Before(end) && err == nil; due = due.Add(interval) {
		began := due
		if time.Until(due) > 0 { // Oversleeping is this program's fault.
			time.Sleep(time.Until(due))
			began = time.Now()
		}
		err = request()
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	return took, err
}

func percentile(sorted []time.Duration, percent float64) time.Duration {
	return sorted[int(percent/100*float64(len(sorted)-1))].Round(time.Microsecond)
}

func describe(sorted []time.Duration) string {
	return fmt.Sprintf("median %s, 99%% %s, 99.9%% %s, longest %s", percentile(sorted, 50), percentile(sorted, 99), percentile(sorted, 99.9), percentile(sorted, 100))
}

// get decodes a reply, unless into is nil.
func get(address, path string, into any) error {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s", response.Status, body))
	} else if into == nil {
		return nil
	}
	return json.Unmarshal(body, into)
}

func lookUp(address string, id int) (epoch uint64, err error) {
	var found console.Found
	var name string
	var visits, ids int
	if err = get(address, fmt.Sprint("/api/jobs/job/tables/totals/lookup?key=user-", id), &found); err == nil && len(found.Rows) == 1 {
		err = json.Unmarshal(found.Rows[0], &[]any{&name, &visits, &ids})
	}
	if err == nil && (name != fmt.Sprint("user-", id) || visits < 1 || ids != visits*id) {
		err = fmt.Errorf("user %d has %s", id, found.Rows)
	}
	return found.Epoch, err
}
