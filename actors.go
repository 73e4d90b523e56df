package millrace

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/stream"
)

// Mailbox spawns an actor in an application's system, and returns a source of the messages of type T that are sent to it.
// They wait in its mailbox until the job has room, and are lost if the process dies before their epoch commits: where
// that matters, use a [stream.Inbox]. Poisoning the actor ends the input. ctx ends its wait for a job that has stopped.
func Mailbox[T any](ctx context.Context, system *actor.ActorSystem) (*actor.PID, stream.Source[T]) {
	events := make(chan T, 1024)
	pid := system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		switch message := c.Message().(type) {
		case *actor.Stopped:
			close(events)
		case actor.SystemMessage, actor.AutoReceiveMessage: // T may be an interface that these satisfy.
		case T:
			select {
			case events <- message:
			case <-ctx.Done():
			}
		}
	}))
	return pid, stream.Channel(events)
}

// Tell returns a sink that sends each value to an actor, at once or when its epoch has committed.
func Tell[T any](system *actor.ActorSystem, to *actor.PID, delivery stream.Delivery) stream.Sink[T] {
	return stream.Each(delivery, func(_ context.Context, value T) error {
		system.Root.Send(to, value)
		return nil
	})
}
