//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
)

func fromFiles(t trial) (cost, error) {
	if err := t.script(files(t.paths[0])); err != nil {
		return cost{}, err
	}
	return measure(t.runCommand(), nil)
}

// onCores pins the process. GOMAXPROCS would leave its system calls free to use the other cores.
func onCores(list string) driver {
	return func(t trial) (cost, error) {
		if err := t.script(files(t.paths[0])); err != nil {
			return cost{}, err
		}
		return measure(t.command("taskset", append([]string{"--cpu-list", list}, t.runCommand().Args...)...), nil)
	}
}

// send copies the files of the first input to a writer, and closes it.
func (t trial) send(to io.WriteCloser) error {
	paths, err := filepath.Glob(filepath.Join(t.paths[0], "*"))
	for _, path := range paths {
		file, err := os.Open(path)
		if err == nil {
			_, err = io.Copy(to, file)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return errors.Join(err, to.Close())
		}
	}
	return errors.Join(err, to.Close())
}

// stream returns the bytes of the first input's files.
func (t trial) stream() io.ReadCloser {
	reader, writer := io.Pipe()
	go t.send(writer) //nolint:errcheck // The files have just been written, and the reader reports its own failure.
	return reader
}

func throughStdin(t trial) (cost, error) {
	if err := t.script("'connector' = 'stdin'"); err != nil {
		return cost{}, err
	}
	command := t.runCommand()
	command.Stdin = t.stream()
	return measure(command, nil)
}

func throughSocket(t trial) (cost, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return cost{}, err
	}
	var server errgroup.Group
	server.Go(func() error {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		return t.send(connection)
	})
	var c cost
	if err = t.script(fmt.Sprintf("'connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '%d'", portOf(listener))); err == nil {
		c, err = measure(t.runCommand(), nil)
	}
	return c, errors.Join(err, listener.Close(), server.Wait())
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return portOf(listener), listener.Close()
}

func (t trial) await(ready func() error) error {
	_, err := backoff.Retry(t.ctx, func() (struct{}, error) { return struct{}{}, ready() },
		backoff.WithBackOff(backoff.NewConstantBackOff(5*time.Millisecond)), backoff.WithMaxElapsedTime(20*time.Second))
	return err
}

func (t trial) awaitPort(port int) error {
	return t.await(func() error {
		connection, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// serve runs the job with an http table, until work has been done with a function that posts to it.
func (t trial) serve(work func(process *exec.Cmd, post func(body []byte) error) error) (cost, error) {
	port, err := freePort()
	if err = errors.Join(err, t.script(fmt.Sprintf("'connector' = 'http', 'port' = '%d', 'commit-interval' = '10 ms'", port))); err != nil {
		return cost{}, err
	}
	post := func(body []byte) error {
		reply, err := http.Post(fmt.Sprint("http://127.0.0.1:", port), "text/csv", bytes.NewReader(body))
		if err != nil {
			return err
		}
		if reply.StatusCode != http.StatusOK {
			err = fmt.Errorf("a POST was answered with %s", reply.Status)
		}
		return errors.Join(err, reply.Body.Close())
	}
	command := t.runCommand()
	return measure(command, func() error {
		if err := t.awaitPort(port); err != nil {
			return err
		}
		return work(command, post)
	})
}

// postAll sends the first input in bodies of whole lines, a few at a time.
func (t trial) postAll(post func(body []byte) error) error {
	const bodyBytes, clients = 1 << 20, 4
	var posts errgroup.Group
	posts.SetLimit(clients)
	for text, rest := t.stream(), []byte(nil); ; {
		more, err := io.ReadAll(io.LimitReader(text, bodyBytes))
		if err != nil || len(more) == 0 {
			return errors.Join(err, posts.Wait())
		}
		end := bytes.LastIndexByte(more, '\n') + 1
		body := append(bytes.Clone(rest), more[:end]...)
		rest = more[end:]
		posts.Go(func() error { return post(body) })
	}
}

func throughHTTP(t trial) (cost, error) {
	return t.serve(func(_ *exec.Cmd, post func([]byte) error) error { return t.postAll(post) })
}

func throughDatagen(t trial) (cost, error) {
	err := t.scriptAfter(fmt.Sprintf("CREATE TABLE views (url STRING, size INT) WITH ('connector' = 'datagen', 'number-of-rows' = '%d', "+
		"'rows-per-second' = '1000000000', 'fields.url.length' = '12');", t.rows))
	if err != nil {
		return cost{}, err
	}
	return measure(t.runCommand(), nil)
}

// onNode submits copies of the job to one node, all at once. The cost is the node's.
func onNode(copies int) driver {
	return func(t trial) (cost, error) {
		api, apiErr := freePort()
		bind, bindErr := freePort()
		if err := errors.Join(apiErr, bindErr, t.script(files(t.paths[0]))); err != nil {
			return cost{}, err
		}
		node := t.command(t.binary, "node", "--data-dir", "state", "--bind", fmt.Sprint("127.0.0.1:", bind), "--http", fmt.Sprint("127.0.0.1:", api))
		ask := func(args ...string) error {
			if said, err := t.command(t.binary, append(args, "--server", fmt.Sprint("http://127.0.0.1:", api))...).CombinedOutput(); err != nil {
				return fmt.Errorf("%w\n%s", err, said)
			}
			return nil
		}
		return measure(node, func() error {
			if err := errors.Join(t.awaitPort(api), t.await(func() error { return ask("jobs") })); err != nil {
				return err
			}
			var submissions errgroup.Group
			for i := range copies {
				submissions.Go(func() error { return ask("submit", "job.sql", "--name", fmt.Sprint("job", i), "--wait") })
			}
			return submissions.Wait()
		})
	}
}

// inGo runs one of the benchmarks of bench/typed, which is a program that embeds Millrace.
func inGo(benchmark string) driver {
	return func(t trial) (cost, error) {
		program := filepath.Join(t.scratch, "typed.test")
		if _, absent := os.Stat(program); absent != nil {
			if said, err := exec.Command("go", "test", "-c", "-o", program, "github.com/millrace-engine/millrace/bench/typed").CombinedOutput(); err != nil {
				return cost{}, fmt.Errorf("%w\n%s", err, said)
			}
		}
		return measure(t.command(program, "-test.run=^$", "-test.bench=Jobs/"+benchmark, "-test.benchtime=1x",
			"-sentences", t.paths[0], "-pageviews", t.paths[0]), nil)
	}
}
