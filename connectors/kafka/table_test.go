package kafka

import (
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestFaultsInOptions(t *testing.T) {
	for options, want := range map[string]string{
		"":                                "",
		"properties.linger.ms=5":          "",
		"scan.startup.mode=group-offsets": "needs 'properties.group.id'",
		"scan.startup.mode=timestamp":     "'scan.startup.timestamp-millis' is required",
		"scan.bounded.mode=specific-offsets scan.bounded.specific-offsets=0:4": "must have the form",
		"topic=a,b":                     "with ';' between them",
		"topic-pattern=a.*":             "cannot be set together",
		"format=parquet":                "only for files",
		"value.format=json":             "cannot be set together",
		"key.format=json":               "needs 'key.fields'",
		"key.fields=ib key.format=json": `did you mean "id"?`,
		"key.fields=id":                 "'key.format' is required",
		"key.fields=id key.format=json key.json.ignore-parse-error=true": `did you mean "key.json.ignore-parse-errors"?`,
		"properties.group.ib=g":              `did you mean "properties.group.id"?`,
		"properties.ssl.truststore.type=JKS": "keytool",
		"properties.sasl.jaas.config=x":      "must be 'SASL_SSL' or 'SASL_PLAINTEXT'",
		`properties.security.protocol=SASL_SSL properties.sasl.mechanism=PLAIN properties.sasl.jaas.config=password="hunter2"`: "must have the form",
	} {
		values := map[string]string{"topic": "t", "format": "json", "properties.bootstrap.servers": "127.0.0.1:9092", "scan.startup.mode": earliest}
		for option := range strings.FieldsSeq(options) {
			key, value, _ := strings.Cut(option, "=")
			values[key] = value
		}
		table := connectors.Table{Columns: formattest.Fields("id", types.Int), Options: connectors.NewOptions(values),
			Formats: []connectors.Format{json.Format(), parquet.Format()}}
		_, err := Connector().Source(table)
		if err == nil {
			err = table.Options.CheckKnown()
		}
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: the error should say %q, and is: %v", options, want, err)
		}
	}
}

func TestJAAS(t *testing.T) {
	got := parseJAAS(`org.apache.flink.kafka.shaded.org.apache.kafka.common.security.scram.ScramLoginModule required
		username = 'me' password="a \"b\" c=d;\\" tokenauth=true;`)
	if want := map[string]string{"username": "me", "password": `a "b" c=d;\`, "tokenauth": "true"}; !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPartitionWaitsOnlyWhenItsLeaderSaysThatItHasNoMore(t *testing.T) {
	r := &reader{source: &source{settings: &settings{reading: reading{end: bound{mode: unbounded}}}}, news: newSignal()}
	p := &partition{reader: r, end: math.MaxInt64}
	r.partitions = map[partitionID]*partition{p.id: p}
	for _, step := range []struct {
		what string
		do   func()
		want connectors.Outlook
	}{
		{"before any fetch", func() {}, connectors.Fetching},
		{"with a backlog", func() { p.take(nil, 5, 9) }, connectors.Fetching},
		{"at its end", func() { p.take(nil, 9, 9) }, connectors.Waiting},
		{"out of reach", p.fallBehind, connectors.Fetching},
		{"in reach again", func() { p.take(nil, 9, 9) }, connectors.Waiting},
	} {
		step.do()
		if fetch, _ := p.Read(); fetch.Then != step.want {
			t.Errorf("%s, its outlook is %d, want %d", step.what, fetch.Then, step.want)
		}
	}
}
