package main

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/stream"
)

// job gives a row for each key: its number, and the sum of its two amounts.
type job struct{ name, query string }

const goJob = "go"

var jobs = []job{
	{"windows", `SELECT MIN(id) AS id, SUM(amount) AS total FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' DAY))
		GROUP BY k, window_start, window_end`},
	{"sessions", `SELECT MIN(id) AS id, SUM(amount) AS total FROM TABLE(SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' DAY))
		GROUP BY k, window_start, window_end`},
	{"group", `SELECT MIN(id) AS id, SUM(amount) AS total FROM events GROUP BY k`},
	{"join", `SELECT a.id, a.amount + b.amount AS total FROM (SELECT k, id, amount FROM events WHERE amount < 0) AS a
		JOIN (SELECT k, amount FROM events WHERE amount >= 0) AS b ON a.k = b.k`},
	{name: goJob},
}

const tables = `CREATE TABLE events (k STRING, id BIGINT, amount BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
	WITH ('connector' = 'filesystem', 'path' = 'events', 'format' = 'csv');
`

type event struct {
	Key        string
	ID, Amount int64
	At         time.Time
}

func buildGoJob(j *stream.Job, _ map[string]string) error {
	type first struct{ ID, Amount int64 }
	seen := stream.ValueState[first]("first")
	events := stream.From(j, "events", file.Read[event]("events", csv.Format()), stream.EventTime(func(e event) time.Time { return e.At }, time.Second))
	stream.Process(stream.KeyBy(events, func(e event) string { return e.Key }), "pair", stream.Handlers[string, event, result]{
		OnRecord: func(c *stream.Context[string, result], e event) {
			if earlier, found := seen.Lookup(c); found {
				c.Emit(result{ID: earlier.ID, Total: earlier.Amount + e.Amount})
			}
			seen.Set(c, first{e.ID, e.Amount})
		},
	}).To("totals", file.Write[result](outputDir, json.Format()))
	return nil
}

// outputDir gets the Go job's files, and what the others print.
const outputDir = "totals"

// amounts returns those of a key's two rows.
func amounts(id int) [2]int { return [2]int{-1 - id%1000, 3 * id} }

func inputPath(dir string, pass int) string {
	return filepath.Join(dir, "events", fmt.Sprintf("%d.csv", pass))
}

// generate writes one of two files, each with a row for every key, in different orders and some hours apart. So every
// key is in the state at once, and is needed again. Keys are random hexadecimal digits.
func generate(dir string, pass, keys int) error {
	out, err := os.Create(inputPath(dir, pass))
	if err != nil {
		return err
	}
	text, start := bufio.NewWriterSize(out, 1<<20), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var random, key []byte
	for i, id := range rand.New(rand.NewPCG(1, uint64(pass))).Perm(keys) {
		random = random[:0]
		for source := rand.NewPCG(uint64(id), uint64(id)); 2*len(random) < *keyBytes; {
			random = binary.LittleEndian.AppendUint64(random, source.Uint64())
		}
		key = hex.AppendEncode(key[:0], random)[:*keyBytes]
		at := start.Add(time.Duration(pass*keys+i) * (6 * time.Hour / time.Duration(keys)))
		_, _ = fmt.Fprintf(text, "%s,%d,%d,%s\n", key, id, amounts(id)[pass], at.Format("2006-01-02 15:04:05.000")) // Flush has the error.
	}
	return errors.Join(text.Flush(), out.Close())
}
