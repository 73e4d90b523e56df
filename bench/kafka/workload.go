package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/internal/kafkatest"
)

const (
	partitions      = 2
	ads             = 1000
	adsPerCampaign  = 10
	eventsPerSecond = 10_000
	disorder        = 2 * time.Second
	window          = 10 * time.Second
)

// workload owns the topics and files of one benchmark.
type workload struct {
	dir    string
	client *kgo.Client
	topics []string
}

func newWorkload() (*workload, error) {
	dir, err := os.MkdirTemp("", "millrace-bench")
	if err != nil {
		return nil, err
	}
	w := &workload{dir: dir}
	var campaigns []byte
	for ad := range ads {
		campaigns = fmt.Appendf(campaigns, "%s,%s\n", idOf("ad", ad), idOf("campaign", ad/adsPerCampaign))
	}
	w.client, err = kgo.NewClient(kgo.SeedBrokers(*brokers), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	return w, errors.Join(err, os.WriteFile(w.campaignFile(), campaigns, 0o644))
}

func idOf(kind string, n int) string { return uuid.NewMD5(uuid.Nil, fmt.Append(nil, kind, n)).String() }

func (w *workload) campaignFile() string { return filepath.Join(w.dir, "campaigns.csv") }

func (w *workload) close(ctx context.Context) {
	_, err := kadm.NewClient(w.client).DeleteTopics(ctx, w.topics...)
	if err = errors.Join(err, os.RemoveAll(w.dir)); err != nil {
		log.Println(err)
	}
	w.client.Close()
}

func (w *workload) newTopic(ctx context.Context) (string, error) {
	topic := "bench-" + kafkatest.Name()
	w.topics = append(w.topics, topic)
	_, err := kadm.NewClient(w.client).CreateTopic(ctx, partitions, -1, nil, topic)
	return topic, err
}

// count is the key of a row of the answer.
type count struct {
	Start    string `json:"t"`
	Campaign string `json:"campaign_id"`
}

// input is a topic of events, and the right answer for it.
type input struct {
	topic  string
	answer map[count]int
}

func (w *workload) fill(ctx context.Context, events int) (in input, err error) {
	if in.topic, err = w.newTopic(ctx); err != nil {
		return in, err
	}
	in.answer = map[count]int{}
	adTypes, eventTypes := []string{"banner", "modal", "sponsored-search", "mail", "mobile"}, []string{"view", "click", "purchase"}
	random, first := rand.New(rand.NewPCG(1, 2)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	written := kgo.AbortingFirstErrPromise(w.client)
	for i := range events {
		ad, eventType := random.IntN(ads), eventTypes[random.IntN(len(eventTypes))]
		at := first.Add(time.Duration(i)*time.Second/eventsPerSecond + time.Duration(random.Int64N(int64(disorder))))
		if eventType == "view" {
			in.answer[count{at.Truncate(window).Format(time.DateTime), idOf("campaign", ad/adsPerCampaign)}]++
		}
		value := fmt.Appendf(nil, `{"user_id":"%s","page_id":"%s","ad_id":"%s","ad_type":"%s","event_type":"%s","ts":"%s","ip_address":"192.0.2.%d"}`,
			idOf("user", i), idOf("page", i), idOf("ad", ad), adTypes[random.IntN(len(adTypes))], eventType, at.Format("2006-01-02 15:04:05.000"), random.IntN(256))
		w.client.Produce(ctx, &kgo.Record{Topic: in.topic, Partition: int32(i % partitions), Value: value}, written.Promise())
	}
	return in, written.Err()
}

// job is a script, with a topic of its own to write.
type job struct {
	input
	script, output string
}

// newJob takes the statements that define the view seen.
func (w *workload) newJob(ctx context.Context, in input, views string) (j job, err error) {
	if j.output, err = w.newTopic(ctx); err != nil {
		return j, err
	}
	j.input, j.script = in, filepath.Join(w.dir, j.output+".sql")
	return j, os.WriteFile(j.script, fmt.Appendf(nil, `SET 'execution.checkpointing.interval' = '10 s';
		CREATE TABLE ads (user_id STRING, page_id STRING, ad_id STRING, ad_type STRING, event_type STRING, ts TIMESTAMP(3), ip_address STRING,
			proc AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)
		WITH (%[1]s, 'topic' = '%[2]s', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset');
		CREATE TABLE answer (t TIMESTAMP(3), campaign_id STRING, n BIGINT)
		WITH (%[1]s, 'topic' = '%[3]s', 'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '%[3]s',
			'properties.transaction.timeout.ms' = '600000');
		%[4]s
		INSERT INTO answer SELECT window_start, campaign_id, COUNT(*) FROM TABLE(TUMBLE(TABLE seen, DESCRIPTOR(ts), INTERVAL '10' SECOND))
		GROUP BY window_start, window_end, campaign_id;
		`, "'connector' = 'kafka', 'format' = 'json', 'properties.bootstrap.servers' = '"+*brokers+"'", in.topic, j.output, views), 0o644)
}

func (j job) check(ctx context.Context) error {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(*brokers), kgo.ConsumeTopics(j.output), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	got := map[count]int{}
	for len(got) < len(j.answer) && ctx.Err() == nil {
		for record := range consumer.PollFetches(ctx).RecordsAll() {
			var row struct {
				count
				N int
			}
			if err := json.Unmarshal(record.Value, &row); err != nil {
				return err
			}
			row.Start = row.Start[:min(len(row.Start), len(time.DateTime))]
			got[row.count] += row.N
		}
	}
	if !maps.Equal(got, j.answer) {
		return fmt.Errorf("the answer is wrong: it has %d rows, and the right one %d", len(got), len(j.answer))
	}
	return nil
}
