package kafka

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

const (
	toEnd    = `'scan.bounded.mode' = 'latest-offset'`
	wholeLog = fromStart + ", " + toEnd
)

func TestStartupAndBoundedModes(t *testing.T) {
	r := newRig(t)
	topic, group, base := r.Topic(1), kafkatest.Name(), time.Now().UnixMilli()
	var records []*kgo.Record
	for i, value := range ids(0, 9) {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(value), Timestamp: time.UnixMilli(base + int64(i))})
	}
	r.Produce(records...)
	var committed kadm.Offsets
	committed.AddOffset(topic, 0, 4, -1)
	r.Check(r.Admin.CommitAllOffsets(t.Context(), group, committed))
	query := func(options ...string) string { return r.table("t", "id INT", topic, options...) + "SELECT * FROM t;" }
	inGroup, newGroup := `'properties.group.id' = '`+group+`'`, `'properties.group.id' = '`+kafkatest.Name()+`'`

	r.want(r.run(query(fromStart, inGroup, `'scan.bounded.mode' = 'group-offsets'`)), ids(0, 3)...)
	r.want(r.run(query(inGroup, toEnd)), ids(4, 9)...)
	r.want(r.run(query(inGroup, toEnd))) // The run before has moved the group on.
	r.fails(query(newGroup, toEnd), "has no offset for topic "+topic+", partition 0")
	r.want(r.run(query(newGroup, toEnd, `'properties.auto.offset.reset' = 'earliest'`)), ids(0, 9)...)
	r.want(r.run(query(`'scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:2'`,
		`'scan.bounded.mode' = 'specific-offsets', 'scan.bounded.specific-offsets' = 'partition:0,offset:5'`)), ids(2, 4)...)
	r.want(r.run(query(fmt.Sprintf(`'scan.startup.mode' = 'timestamp', 'scan.startup.timestamp-millis' = '%d'`, base+3),
		fmt.Sprintf(`'scan.bounded.mode' = 'timestamp', 'scan.bounded.timestamp-millis' = '%d'`, base+8))), ids(3, 7)...)
	r.fails(query(`'scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:99'`), "the partition ends at 10")
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	r := newRig(t)
	topic := r.Topic(1)
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		producer := r.Client(kgo.TransactionalID(kafkatest.Name()), kgo.ProducerBatchCompression(codec))
		for _, id := range []int{100 + i, i, 200 + i} {
			r.Check(producer.BeginTransaction())
			r.Check(producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(ids(id, id)[0] + strings.Repeat(" ", 500))}).FirstErr())
			if id != 203 { // Which stays open.
				r.Check(producer.EndTransaction(t.Context(), id == i))
			}
		}
	}
	testkit.Eventually(t, "the commits", func() bool { return len(r.Records(topic)) == 4 })
	r.want(r.run(r.table("t", "id INT", topic, wholeLog)+"SELECT * FROM t;"), ids(0, 3)...)
	r.want(r.run(r.table("t", "id INT", topic, wholeLog, `'properties.isolation.level' = 'read_uncommitted'`)+"SELECT * FROM t WHERE id >= 200;"), ids(200, 203)...)
}

func TestKeysHeadersAndMetadata(t *testing.T) {
	r := newRig(t)
	first, second := r.Topic(10), r.Topic(1)
	table := r.table("t", "`at` TIMESTAMP(3) METADATA FROM 'timestamp', k_name STRING, place BIGINT METADATA FROM 'offset' VIRTUAL, "+
		"name STRING, headers MAP<STRING, STRING> METADATA, topic STRING METADATA, `partition` INT METADATA VIRTUAL, "+
		"kind STRING METADATA FROM 'timestamp-type' VIRTUAL, later AS place + 1", first+";"+second, wholeLog, `'value.format' = 'csv'`,
		`'value.csv.null-literal' = '-', 'key.format' = 'raw', 'key.fields' = 'k_name', 'key.fields-prefix' = 'k_', 'value.fields-include' = 'EXCEPT_KEY'`)
	r.run(table + fmt.Sprintf(`INSERT INTO t VALUES (TIMESTAMP '2020-01-02 03:04:05.678', 'foobar', 'a,
b', MAP['h', 'v'], '%s'), (TIMESTAMP '2021-01-01 00:00:00', CAST(NULL AS STRING), CAST(NULL AS STRING), MAP['n', CAST(NULL AS STRING)], '%s');`, first, second))

	// The murmur2 hash of "foobar", in the tests of Kafka's Java client, is -790332482. Without its sign bit that ends in 6.
	record := r.Settled(first)[0]
	if got := fmt.Sprintf("%d %s %q %s %d", record.Partition, record.Key, record.Value, record.Headers, record.Timestamp.UnixMilli()); got != `6 foobar "\"a,\nb\"" [{h v}] 1577934245678` {
		t.Errorf("the record is %s", got)
	}
	r.want(r.run(table+"SELECT * FROM t;"),
		`{"at":"2020-01-02 03:04:05.678","k_name":"foobar","place":0,"name":"a,\nb","headers":{"h":"v"},"topic":"`+first+`","partition":6,"kind":"CreateTime","later":1}`,
		`{"at":"2021-01-01 00:00:00.000","k_name":null,"place":0,"name":null,"headers":{"n":null},"topic":"`+second+`","partition":0,"kind":"CreateTime","later":1}`)
	r.fails(table+"INSERT INTO t (name, topic) VALUES ('x', 'other');", `a row's topic is "other"`)
}

func TestSourceWatermark(t *testing.T) {
	r := newRig(t)
	topic := r.Topic(1)
	for _, millis := range []int64{100, 2900, 200, 3100, 300} { // The last is late.
		r.Produce(&kgo.Record{Topic: topic, Value: []byte("{}"), Timestamp: time.Now().Truncate(time.Hour).Add(time.Duration(millis) * time.Millisecond)})
	}
	r.want(r.run(r.table("t", "id INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', WATERMARK FOR ts AS SOURCE_WATERMARK()", topic, wholeLog,
		`'scan.watermark.delay' = '2 s'`)+"SELECT COUNT(*) AS n FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY window_start, window_end;"),
		`{"n":2}`, `{"n":1}`, `{"n":1}`)
}

func TestUpserts(t *testing.T) {
	r := newRig(t)
	changes, totals := r.Topic(1), r.Topic(1)
	const upserts = `'connector' = 'upsert-kafka'`
	record := func(key string, value []byte) *kgo.Record {
		return &kgo.Record{Topic: changes, Key: []byte(`{"id":` + key + `}`), Value: value}
	}
	script := r.table("people", "id INT PRIMARY KEY NOT ENFORCED, town STRING NOT NULL", changes, upserts, `'key.format' = 'json', 'value.format' = 'json'`) +
		r.table("towns", "town STRING PRIMARY KEY NOT ENFORCED, n BIGINT", totals, upserts,
			`'key.format' = 'raw', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY'`) +
		"INSERT INTO towns SELECT town, COUNT(*) FROM people GROUP BY town;"
	r.Produce(record("1", []byte(`{"id":1,"town":"Ely"}`)), record("2", []byte(`{"id":2,"town":"Ely"}`)), record("3", []byte(`{"id":3,"town":"Rye"}`)))
	r.run(script, "--once")
	r.Produce(record("3", nil), record("2", []byte(`{"id":2,"town":"Hay"}`)))
	r.run(script, "--once")
	var got []string
	for _, written := range r.Settled(totals) {
		got = append(got, fmt.Sprintf("%s %s %t", written.Key, written.Value, written.Value == nil))
	}
	r.want(got[:2], `Ely {"n":2} false`, `Rye {"n":1} false`)
	r.want(got[2:], `Ely {"n":1} false`, `Hay {"n":1} false`, `Rye  true`)
}

func TestChangelogFormats(t *testing.T) {
	r := newRig(t)
	from, to := r.Topic(1), r.Topic(1)
	r.Write(from, 0, `{"op":"c","after":{"id":1}}`, "{\n  \"op\": \"c\",\n  \"after\": {\"id\": 2}\n}", `{"op":"d","before":{"id":1}}`)
	r.Produce(&kgo.Record{Topic: from})
	r.run(r.table("a", "id INT", from, wholeLog, `'format' = 'debezium-json'`) + r.table("b", "id INT", to, `'format' = 'canal-json'`) + "INSERT INTO b SELECT * FROM a;")
	r.want(r.Values(to), `{"data":[{"id":2}],"type":"INSERT"}`)
}

// secure returns the options for the broker's SASL port.
func secure(mechanism, jaas string) []string {
	return []string{`'properties.bootstrap.servers' = '` + os.Getenv("MILLRACE_KAFKA_SECURE") + `'`,
		`'properties.security.protocol' = 'SASL_SSL', 'properties.ssl.truststore.location' = '${env:MILLRACE_KAFKA_CA}'`,
		`'properties.sasl.mechanism' = '` + mechanism + `', 'properties.sasl.jaas.config' = 'some.LoginModule required ` + jaas + `;'`}
}

func TestLogins(t *testing.T) {
	r := newRig(t)
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if id, secret, _ := request.BasicAuth(); id != "app" || secret != "admin-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		claims := fmt.Sprintf(`{"sub":"admin","iat":%d,"exp":%d}`, time.Now().Unix()-10, time.Now().Unix()+600)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":600}`, encode(`{"alg":"none"}`), encode(claims))
	}))
	defer tokens.Close()
	topic, password := r.Topic(1), `username="admin" password="${env:PASSWORD}"`
	r.env = []string{"PASSWORD=admin-secret"}
	for i, options := range [][]string{
		secure("PLAIN", password), secure("SCRAM-SHA-256", password), secure("SCRAM-SHA-512", password),
		append(secure("OAUTHBEARER", `clientId="app" clientSecret="${env:PASSWORD}"`), `'properties.sasl.oauthbearer.token.endpoint.url' = '`+tokens.URL+`'`),
	} {
		r.want(r.run(r.table("t", "id INT", topic, append(options, wholeLog)...)+fmt.Sprintf("INSERT INTO t VALUES (%d); SELECT * FROM t;", i)), ids(0, i)...)
	}
	r.env = []string{"PASSWORD=not-the-password"}
	if said := r.fails(r.table("t", "id INT", topic, append(secure("PLAIN", password), wholeLog)...)+"SELECT * FROM t;", "SASL_AUTHENTICATION_FAILED"); strings.Contains(said, "not-the-password") {
		t.Errorf("the password is in: %s", said)
	}
	untrusting := secure("PLAIN", password)
	untrusting[1] = `'properties.security.protocol' = 'SASL_SSL', 'properties.ssl.endpoint.identification.algorithm' = ''`
	r.fails(r.table("t", "id INT", topic, append(untrusting, wholeLog)...)+"SELECT * FROM t;", "certificate")
}

func TestMissingPrivilegesAreNamedBeforeTheJobStarts(t *testing.T) {
	r := newRig(t)
	topic, name := r.Topic(1), kafkatest.Name()
	table := r.table("t", "id INT", topic, append(secure("PLAIN", `username="guest" password="guest-secret"`), wholeLog,
		fmt.Sprintf(`'properties.group.id' = '%s', 'sink.marker-topic' = '%[1]s', 'sink.transactional-id-prefix' = '%[1]s'`, name))...)
	allow := func(acl *kadm.ACLBuilder, operations ...kadm.ACLOperation) {
		results, err := r.Admin.CreateACLs(t.Context(), acl.ResourcePatternType(kadm.ACLPatternPrefixed).Allow("User:guest").Operations(operations...))
		r.Check(err)
		r.Check(results[0].Err)
		testkit.Eventually(t, "the ACL", func() bool {
			described, err := r.Admin.DescribeACLs(t.Context(), acl.AllowHosts())
			return cmp.Or(err, described[0].Err) == nil && len(described[0].Described) > 0
		})
	}
	write, read := table+"INSERT INTO t VALUES (1);", table+"SELECT * FROM t;"
	r.fails(write, "needs the privilege WRITE on topic "+topic)
	allow(kadm.NewACLs().Topics(topic), kadm.OpWrite)
	r.fails(write, "may not create or describe topic "+name)
	allow(kadm.NewACLs().Topics(name), kadm.OpCreate, kadm.OpWrite)
	r.fails(write, "needs the privilege READ on topic "+name)
	allow(kadm.NewACLs().Topics(name), kadm.OpRead)
	r.fails(write, `needs the privilege WRITE on the transactional ids that start with "`+name+`-"`)
	allow(kadm.NewACLs().TransactionalIDs(name), kadm.OpWrite)
	r.run(write)
	r.fails(read, "needs the privilege READ on topic "+topic)
	allow(kadm.NewACLs().Topics(topic), kadm.OpRead)
	r.fails(read, "needs the privilege READ on group "+name)
	allow(kadm.NewACLs().Groups(name), kadm.OpRead)
	r.want(r.run(read), ids(1, 1)...)
}

func TestFaultsThatTheBrokerShows(t *testing.T) {
	r := newRig(t)
	topic := r.Topic(1)
	r.fails(r.table("t", "id INT", topic+"x", wholeLog)+"SELECT * FROM t;", fmt.Sprintf("there is no topic %sx; did you mean %q?", topic, topic))
	r.fails(r.table("t", "id INT", topic, `'sink.marker-topic' = '`+r.Topic(1)+`'`)+"INSERT INTO t VALUES (1);", "has cleanup.policy=delete")
	r.fails(r.table("t", "s STRING", topic)+"INSERT INTO t VALUES (REPEAT('x', 2000000));", "raise 'properties.max.request.size'")
	r.want(r.Values(topic))
}

func TestBoundedTopicAsALookupTable(t *testing.T) {
	r := newRig(t)
	names, events := r.Topic(2), r.Topic(1)
	r.Write(names, 0, `{"id":1,"name":"Ely"}`)
	r.Write(names, 1, `{"id":2,"name":"Rye"}`)
	r.Write(events, 0, ids(1, 3)...)
	r.want(r.run(r.table("names", "id INT, name STRING", names, wholeLog)+r.table("events", "id INT, proc AS PROCTIME()", events, wholeLog)+
		"SELECT n.name FROM events AS e JOIN names FOR SYSTEM_TIME AS OF e.proc AS n ON e.id = n.id;"), `{"name":"Ely"}`, `{"name":"Rye"}`)
}

func TestAvroAndProtobufFromTopicToTopicToFile(t *testing.T) {
	r := newRig(t)
	const columns = "id BIGINT NOT NULL, tags ARRAY<STRING>"
	first := r.Topic(1)
	r.want(r.run(r.table("a", columns, first, wholeLog, `'format' = 'avro'`)+r.table("p", columns, r.Topic(1), wholeLog, `'format' = 'protobuf'`,
		`'protobuf.message-class-name' = 'M', 'protobuf.schema' = 'syntax = "proto3"; message M { int64 id = 1; repeated string tags = 2; }'`)+
		"CREATE TABLE f ("+columns+") WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'avro');"+
		"INSERT INTO a VALUES (1, ARRAY['x']); INSERT INTO p SELECT * FROM a; INSERT INTO f SELECT * FROM p; SELECT * FROM f;"), `{"id":1,"tags":["x"]}`)
	r.want(r.Values(first), "\x02\x02\x02\x02\x02x\x00") // The id is no union, since it is NOT NULL.
}
