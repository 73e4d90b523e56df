package cli

import (
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/messages"
)

func TestUnboundedStateGetsOneNoticeIfInputIsEndless(t *testing.T) {
	for limit, want := range map[string]int{"": 1, ", 'number-of-rows' = '5'": 0} {
		job, err := program.Compiler{Program: program.Program{Connectors: linked.Registry()}}.Job(&messages.JobSpec{Script: `
			CREATE TABLE t (k INT) WITH ('connector' = 'datagen'` + limit + `);
			CREATE TABLE u (k INT, n BIGINT) WITH ('connector' = 'blackhole');
			INSERT INTO u SELECT k, COUNT(*) FROM t GROUP BY k`})
		if err != nil {
			t.Fatal(err)
		}
		for _, node := range job.Nodes {
			node.Unbounded = node.Unbounded || node.Exchange == dataflow.ByKey
		}
		var screen strings.Builder
		noteUnbounded(newTerminal(&screen, &screen).logger(), job)
		if got := strings.Count(screen.String(), "state has no bound"); got != want {
			t.Errorf("%d notices with options %q, want %d:\n%s", got, limit, want, &screen)
		}
	}
}
