package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// committer tells the consumer group how far the job has come. That is for tools that watch lag, and for the next
// job that starts from the group's offsets. This job does not depend on it, so it neither waits for it nor stops.
type committer struct {
	reader  *reader
	pending atomic.Pointer[kadm.Offsets]
	due     signal
	failing bool
}

func newCommitter(r *reader) *committer { return &committer{reader: r, due: newSignal()} }

// Commit implements [connectors.Committer].
func (r *reader) Commit(positions map[string][]byte) error {
	var committed kadm.Offsets
	for splitID, encoded := range positions {
		var position messages.KafkaPosition
		if id, valid := parsePartitionID(splitID); valid && r.reading.commits && proto.Unmarshal(encoded, &position) == nil {
			committed.AddOffset(id.topic, id.number, position.Offset, -1)
		}
	}
	if len(committed) > 0 {
		r.committer.pending.Store(&committed)
		r.committer.due.raise()
	}
	return nil
}

// run sends the last offsets even after ctx has ended.
func (c *committer) run(ctx context.Context) {
	for running := true; running; {
		running = c.due.wait(ctx, time.Hour)
		if committed := c.pending.Swap(nil); committed != nil {
			c.send(context.WithoutCancel(ctx), *committed)
		}
	}
}

func (c *committer) send(ctx context.Context, committed kadm.Offsets) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	group := c.reader.reading.group
	responses, err := c.reader.client.admin.CommitOffsets(ctx, group, committed)
	if err = errors.Join(err, responses.Error()); err != nil && !c.failing {
		c.reader.warn(fmt.Errorf("cannot commit offsets to group %s, so its lag will look too large; results are not affected: %w", group, err))
	}
	c.failing = err != nil
}
