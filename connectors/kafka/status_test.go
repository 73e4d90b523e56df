package kafka

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// fetch returns nothing until the server is up.
func fetch(address, path string) string {
	reply, err := http.Get("http://" + address + path)
	if err != nil {
		return ""
	}
	defer reply.Body.Close() //nolint:errcheck // It is only read.
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func TestStatusNamesThePartitionThatHoldsTheWatermark(t *testing.T) {
	r := newRig(t)
	topic, api := r.Topic(2), testkit.FreeAddress(t)
	r.Write(topic, 0, `{"ts":"2024-01-01 00:09:00"}`)
	r.Write(topic, 1, `{"ts":"2024-01-01 00:00:10"}`)
	p := r.start(r.table("t", "ts TIMESTAMP(3), WATERMARK FOR ts AS ts", topic, fromStart)+
		"SELECT COUNT(*) FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY window_start, window_end", "--http", api)
	held := regexp.MustCompile(fmt.Sprintf(`at 2024-01-01 00:00:10, held by topic %s, partition 1, which has been silent .* while others went ahead`, topic))
	r.await(p, "the silent partition to be named", func() bool { return held.MatchString(fetch(api, "/api/jobs/job/status")) })
}

func TestTheBacklogIsWhatHasYetToBeRead(t *testing.T) {
	const records = 20_000
	r := newRig(t)
	topic, api := r.Topic(1), testkit.FreeAddress(t)
	for range records / 500 {
		r.Write(topic, 0, ids(1, 500)...)
	}
	unread, stdout, err := os.Pipe()
	r.Check(err)
	defer unread.Close() //nolint:errcheck // Nothing was read.
	command := r.command("SET 'execution.checkpointing.interval' = '1 h';"+r.table("t", "id INT", topic, fromStart)+
		"SELECT REPEAT('x', 5000 + id) FROM t", "--http", api, "--parallelism", "1")
	command.Stdout = stdout
	p := testkit.StartCommand(t, command)
	r.Check(stdout.Close())
	r.await(p, "a backlog that adds up", func() bool {
		values := map[string]int{}
		for line := range strings.Lines(fetch(api, "/metrics")) {
			name, rest, _ := strings.Cut(strings.TrimSpace(line), "{")
			_, value, _ := strings.Cut(rest, "} ")
			values[name], _ = strconv.Atoi(value)
		}
		const inLanes = 10_000 // Two chunks, which have been taken and not yet counted.
		backlog := values["millrace_stage_backlog_records"]
		return backlog > 0 && backlog < records && backlog+values["millrace_job_rows_read_total"] >= records-inLanes
	})
}
