// Package kafkatest helps tests use the broker that .ci/servers/kafka runs. It reads and writes with the client
// library's own consumer and producer, which the connector's results are thus checked against.
package kafkatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// Server is the broker that tests share.
const Server testkit.Server = "kafka"

// Broker is a test's connection to Kafka.
type Broker struct {
	Address string
	Admin   *kadm.Client
	t       testing.TB
	client  *kgo.Client
}

// Connect skips the test if there is no broker, or fails it in CI.
func Connect(t testing.TB) *Broker {
	t.Helper()
	return At(t, Server.Address(t))
}

// At connects to the broker at an address.
func At(t testing.TB, address string) *Broker {
	b := &Broker{Address: address, t: t}
	b.client = b.Client()
	b.Admin = kadm.NewClient(b.client)
	return b
}

// Client returns a client that writes each record to the partition that it names.
func (b *Broker) Client(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client := b.dial(options...)
	b.t.Cleanup(client.Close)
	return client
}

func (b *Broker) dial(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(b.Address), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.ProducerLinger(0), kgo.DisableClientMetrics()}, options...)...)
	b.Check(err)
	return client
}

// Check fails the test if there is an error.
func (b *Broker) Check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Name returns one that nothing has yet.
func Name() string { return "t" + rand.Text()[:12] }

// Topic creates a topic with a new name.
func (b *Broker) Topic(partitions int) string { return b.Create(Name(), partitions) }

// Create creates a topic, which may have just been deleted.
func (b *Broker) Create(topic string, partitions int) string {
	b.t.Helper()
	_, err := b.Admin.CreateTopic(b.t.Context(), int32(partitions), 1, nil, topic)
	b.Check(err)
	b.await(topic, partitions)
	return topic
}

// Grow gives a topic more partitions.
func (b *Broker) Grow(topic string, partitions int) {
	b.t.Helper()
	responses, err := b.Admin.UpdatePartitions(b.t.Context(), partitions, topic)
	b.Check(cmp.Or(err, responses.Error()))
	b.await(topic, partitions)
}

func (b *Broker) await(topic string, partitions int) {
	b.t.Helper()
	testkit.Eventually(b.t, "topic "+topic, func() bool {
		ends, err := b.Admin.ListEndOffsets(b.t.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
	})
}

// Write adds values to a partition.
func (b *Broker) Write(topic string, partition int, values ...string) {
	b.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)})
	}
	b.Produce(records...)
}

// Produce writes records, with a client that has no stale idea of their topics.
func (b *Broker) Produce(records ...*kgo.Record) {
	b.t.Helper()
	client := b.dial()
	defer client.Close()
	b.Check(client.ProduceSync(b.t.Context(), records...).FirstErr())
}

// Records returns a topic's committed records, by partition and then offset.
func (b *Broker) Records(topic string) (records []*kgo.Record) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), 2*time.Minute)
	defer cancel()
	unread := map[int32]int64{}
	testkit.Eventually(b.t, "the end of topic "+topic, func() bool {
		ends, err := b.Admin.ListCommittedOffsets(ctx, topic)
		ends.Each(func(end kadm.ListedOffset) {
			if end.Offset > 0 {
				unread[end.Partition] = end.Offset
			}
		})
		return err == nil && ends.Error() == nil
	})
	client := b.dial(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	for len(unread) > 0 {
		for record := range client.PollFetches(ctx).RecordsAll() {
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
		}
		b.Check(ctx.Err())
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return records
}

// Settled is like [Broker.Records], but first waits until no transaction is open. A producer hears that its commit
// has worked a moment before the partitions do.
func (b *Broker) Settled(topic string) []*kgo.Record {
	b.t.Helper()
	testkit.Eventually(b.t, "the transactions in topic "+topic+" to end", func() bool {
		ends, err := b.Admin.ListEndOffsets(b.t.Context(), topic)
		stable, stableErr := b.Admin.ListCommittedOffsets(b.t.Context(), topic)
		same := func(a, b kadm.ListedOffset) bool { return a.Offset == b.Offset }
		return cmp.Or(err, stableErr, ends.Error(), stable.Error()) == nil && maps.EqualFunc(ends[topic], stable[topic], same)
	})
	return b.Records(topic)
}

// Values returns the values of [Broker.Settled].
func (b *Broker) Values(topic string) (values []string) {
	b.t.Helper()
	for _, record := range b.Settled(topic) {
		values = append(values, string(record.Value))
	}
	return values
}
