package socket

import (
	"fmt"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type server struct {
	*testing.T
	listener net.Listener
	job      *sourcetest.Job
}

func (s server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func serve(t *testing.T, options ...string) server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s := server{T: t, listener: listener}
	s.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	options = append(options, "hostname=127.0.0.1", fmt.Sprint("port=", listener.Addr().(*net.TCPAddr).Port))
	s.job = sourcetest.NewJob(t, Connector(), sourcetest.Table(sourcetest.Line, options...))
	return s
}

func (s server) accept() net.Conn {
	s.must(s.job.CatchUp())
	conn, err := s.listener.Accept()
	s.must(err)
	s.Cleanup(closer(conn))
	return conn
}

func (s server) send(conn net.Conn, text string) {
	_, err := conn.Write([]byte(text))
	s.must(err)
}

func TestLinesArriveAtOnceAndTheEndEndsTheInput(t *testing.T) {
	s := serve(t)
	conn := s.accept()
	s.send(conn, "a\nb")
	s.job.Want(s.job.Until(1), "a")
	s.send(conn, "c\nd")
	s.job.Want(s.job.Until(1), "bc")
	s.must(conn.Close())
	s.job.Want(s.job.Until(math.MaxInt), "d")
	if got, want := s.job.Origins[2], s.listener.Addr().String()+":3"; got != want {
		t.Errorf("the last line is at %s, want %s", got, want)
	}
}

func TestReconnectStartsAnotherInput(t *testing.T) {
	s := serve(t, "reconnect=true", "format=csv", "csv.header=true")
	for _, row := range []string{"a", "b"} {
		conn := s.accept()
		s.send(conn, "line\n"+row)
		s.must(conn.Close())
		s.job.Want(s.job.Until(1), row)
	}
}

func TestOnceEnds(t *testing.T) {
	s := serve(t, "format=json")
	s.job.Request.Once = true
	s.send(s.accept(), `{"line":"a"}`+"\n{")
	s.job.Want(s.job.Until(math.MaxInt), "a")
}

func TestUnreadInputHoldsTheSenderBack(t *testing.T) {
	s, line := serve(t), strings.Repeat("x", 1<<20)
	conn, sent := s.accept(), 0
	for {
		s.must(conn.SetWriteDeadline(time.Now().Add(200 * time.Millisecond)))
		if _, err := conn.Write([]byte(line + "\n")); err != nil {
			break
		}
		if sent++; sent > 200 {
			t.Fatal("the source takes input without limit")
		}
	}
	s.must(s.job.Until(sent))
	for _, row := range s.job.Rows {
		if row != line {
			t.Fatalf("got a line of %d bytes", len(row))
		}
	}
}

func TestErrors(t *testing.T) {
	s := serve(t)
	s.must(s.listener.Close())
	sourcetest.WantError(t, s.job.CatchUp(), "cannot connect", "nc -lk")

	numbers := []types.Field{{Name: "n", Type: types.Int}}
	for option, want := range map[string]string{
		"port=70000": "from 1 to 65535", "format=parquet": "needs a text format", "reconnect=false": "'format' is required",
	} {
		_, err := newSource(sourcetest.Table(numbers, "hostname=127.0.0.1", "port=1", option))
		sourcetest.WantError(t, err, want)
	}
}
