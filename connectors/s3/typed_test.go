package s3

import (
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/raw"
	"github.com/millrace-engine/millrace/internal/s3test"
	"github.com/millrace-engine/millrace/stream"
)

func TestAGoJobReadsAnObjectAndWritesAFolder(t *testing.T) {
	f := newFolder(t)
	f.Put("in.txt", "mill\nrace\n")
	input, output := Read[string](f.Path("in.txt"), raw.Format()), Write[string](f.Path("out"), raw.Format())
	for key, value := range map[string]string{"s3.endpoint": f.Endpoint, "s3.path.style.access": "true",
		"s3.access-key": s3test.AccessKey, "s3.secret-key": s3test.SecretKey} {
		input, output = input.With(key, value), output.With(key, value)
	}

	job := stream.NewJob("shout", stream.DataDir(t.TempDir()))
	stream.Map(stream.From(job, "words", input), "shout", strings.ToUpper).To("loud", output)
	f.must(job.Run(t.Context()))

	var written string
	for name := range f.Objects() {
		if strings.HasPrefix(name, "out/part-") {
			written += f.Get(name)
		}
	}
	if written != "MILL\nRACE\n" {
		t.Errorf("got %q in %v", written, f.Objects())
	}
}
