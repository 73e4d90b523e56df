package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// onCluster runs the job on nodes that each have the budget. They listen on loopback, ten ports apart.
func (j job) onCluster(dir, budget string, c *cost) (err error) {
	script := fmt.Sprintf("%sCREATE TABLE totals (id BIGINT, total BIGINT) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'json', "+
		"'output-mode' = 'update');\nINSERT INTO totals %s", tables, outputDir, j.query)
	if err := os.WriteFile(filepath.Join(dir, "job.sql"), []byte(script), 0o600); err != nil {
		return err
	}
	address := func(node, offset int) string { return "127.0.0.1:" + strconv.Itoa(*firstPort+10*node+offset) }
	for i := range *nodes {
		node, failure := start(dir, nil, "node", "--data-dir", filepath.Join(stateDir, strconv.Itoa(i)), "--memory", budget, "--name", fmt.Sprint("node", i),
			"--bind", address(i, 0), "--http", address(i, 5), "--join", address(0, 0), "--expect", strconv.Itoa(*nodes))
		if failure != nil {
			return failure
		}
		defer func() {
			_ = node.Process.Kill() // It is of no more use, and a clean leave would wait for the others.
			if _ = node.wait(c); err != nil {
				err = fmt.Errorf("%w\n%s", err, &node.messages)
			}
		}()
	}
	const founding = 10 * time.Second
	time.Sleep(founding)
	began := time.Now()
	submit, err := start(dir, nil, "submit", j.target(), "--name", j.name, "--wait", "--server", "http://"+address(0, 5))
	if err != nil {
		return err
	}
	err = submit.wait(new(cost))
	c.Seconds = time.Since(began).Seconds()
	return err
}
