// Postgres times a job that writes a CSV file to a table, exactly once, beside a plain COPY of the same file. It checks
// that the two tables are the same. docs/postgres.md has the figures.
//
//	eval "$(.ci/servers/postgres start)"; go run ./bench/postgres
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	address = flag.String("server", os.Getenv(postgrestest.Server.Variable()), "the server that .ci/servers/postgres runs; a schema is made there, and dropped")
	rows    = flag.Int("rows", 2_000_000, "how many rows there are")
	runs    = flag.Int("runs", 5, "how often each writes them; the median is reported")
	limit   = flag.Float64("limit", 2, "fail if the job takes more than so many times as long as COPY")
)

const (
	generate = `COPY (SELECT i, i % 1000, 'customer-' || md5(i::text), i % 100000 * 0.01,
		timestamp '2024-01-01' + i * interval '1 ms' FROM generate_series(1, $ROWS) i) TO STDOUT (FORMAT csv)`
	job = `CREATE TABLE input (%s) WITH ('connector' = 'filesystem', 'path' = 'input.csv', 'format' = 'csv');
		CREATE TABLE output (%[1]s) WITH (%s);
		INSERT INTO output SELECT * FROM input;`
	columns = "id BIGINT, shop INT, customer VARCHAR(64), price DECIMAL(9, 2), sold TIMESTAMP(3)"
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); *address == "" || *rows < 1 || *runs < 1 {
		log.Fatal("give -server, and at least one row and one run")
	}
	if err := benchmark(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func benchmark(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "millrace-postgres")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A temporary folder.
	schema := "bench_" + strings.ToLower(rand.Text())
	conn, err := postgrestest.Dial(ctx, *address, schema)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE output (%s)", schema, columns)); err != nil {
		return err
	}
	defer conn.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE") //nolint:errcheck // The server is only for tests.
	var input bytes.Buffer
	if _, err := conn.PgConn().CopyTo(ctx, &input, strings.Replace(generate, "$ROWS", fmt.Sprint(*rows), 1)); err != nil {
		return err
	}
	script := fmt.Appendf(nil, job, columns, postgrestest.Options(*address, schema, "output"))
	for name, data := range map[string][]byte{"input.csv": input.Bytes(), "job.sql": script} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	if err := testkit.Build(filepath.Join(dir, "millrace")); err != nil {
		return err
	}
	return compare(ctx, conn, func() error {
		_, err := conn.PgConn().CopyFrom(ctx, bytes.NewReader(input.Bytes()), "COPY output FROM STDIN (FORMAT csv)")
		return err
	}, func() error { return runJob(dir) })
}

// runJob gives the job a new data directory, so that its rows are staged on disk as those of an endless job are.
func runJob(dir string) error {
	command := exec.Command(filepath.Join(dir, "millrace"), "run", "job.sql", "--data-dir", rand.Text())
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// compare runs the two in turn, so that both meet the same load.
func compare(ctx context.Context, conn *pgx.Conn, plainCopy, job func() error) error {
	var times [2][]time.Duration
	for range *runs {
		var digests [2]string
		for i, write := range []func() error{plainCopy, job} {
			took, digest, err := measure(ctx, conn, write)
			if err != nil {
				return err
			}
			times[i], digests[i] = append(times[i], took), digest
		}
		if digests[0] != digests[1] {
			return fmt.Errorf("the tables differ: COPY wrote %s, and the job %s", digests[0], digests[1])
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[*runs/2].Seconds() }
	ratio := median(1) / median(0)
	if fmt.Printf("%d rows: COPY %.2f s, Millrace %.2f s, %.2f times as long\n", *rows, median(0), median(1), ratio); ratio > *limit {
		return fmt.Errorf("that is over %g", *limit)
	}
	return nil
}

func measure(ctx context.Context, conn *pgx.Conn, write func() error) (took time.Duration, digest string, err error) {
	if _, err := conn.Exec(ctx, "TRUNCATE output; CHECKPOINT"); err != nil {
		return 0, "", err
	}
	began := time.Now()
	if err := write(); err != nil {
		return 0, "", err
	}
	took = time.Since(began)
	err = conn.QueryRow(ctx, "SELECT count(*) || ' rows that hash to ' || sum(hash_record(t)) FROM output t").Scan(&digest)
	return took, digest, err
}
