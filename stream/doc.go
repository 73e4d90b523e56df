// Package stream builds and runs jobs over typed streams of Go values, with event time, windows, state and
// exactly-once results. Jobs use the operators, actors and snapshots that SQL does, and run in an ordinary main:
//
//	job := stream.NewJob("wordcount")
//	lines := stream.From(job, "lines", socket.Lines("127.0.0.1:9999"))
//	words := stream.FlatMap(lines, "split", strings.FieldsSeq)
//	windows := stream.KeyBy(words, strings.ToLower).Window(windowing.Tumbling(5 * time.Second))
//	for pane, err := range stream.Aggregate(windows, "count", agg.Count[string]()).Results(ctx) {
//		...
//	}
//
// A method cannot have type parameters, so a step that brings in a new type is a function. Package streamtest tests
// steps without running a job.
//
// # Steps
//
// [From] adds a [Source], and [Stream.To] a [Sink]. [Map], [TryMap], [FlatMap], [Stream.Filter], [Stream.Union] and
// [MapAsync] keep no state. After [KeyBy] come windows ([Keyed.Window], then [Aggregate] or [Apply]), [IntervalJoin],
// and code with state and timers: [Process] and [CoProcess], or for short [Reduce], [FlatMapWithState] and
// [MapGroupsWithState]. Those can have a [SideOutput] and read a [Broadcast].
//
// # Your functions
//
// Every function that a step is given must be safe for concurrent use: a step runs on several goroutines at once, even
// over one file. After a failure it is called again with the values since the last epoch, so side effects belong in a
// sink. A panic fails that job alone, and [Job.Run] returns the step's name and the stack.
//
// No two steps share a slice, a map or a pointer, and none shares one with a snapshot. So a function may change the
// value that it is given, and reuse one that it has emitted; but key and aggregate functions must only read theirs. A
// string that a step with no state is given can be part of a batch's, so clone one that goes in a cache of your own.
//
// # Types
//
// Values, keys and state can be numbers, bools, strings, time.Time, protobuf messages, and any struct, slice, array,
// map or pointer of those. A struct with unexported fields must have its own MarshalBinary or MarshalText and their
// inverse, as netip.Addr does, or tag those fields `millrace:"-"` to have them dropped. Any other type, such as an
// interface, is refused when the job is built.
//
// # Names and saved state
//
// State is saved under the name of its step and, in [Process], its own name, so keep those stable. Steps without state
// can be added, removed and renamed. Fields of a struct are saved by name: one that is added starts at zero, one that
// is removed is dropped, and `millrace:"OldName"` keeps one that is renamed. A job that would lose a step's state, as
// when its windows or aggregates change, is refused until it is given [DropState].
//
// # Time
//
// Every value has an event time: its own, by [EventTime], or else that of its arrival. The watermark is how far event
// time has certainly come. It closes windows and fires timers, and a value whose windows have all closed is late. Late
// values are kept as dead letters unless [Windowed.LateTo] takes them. The clock, or processing time, drives early
// panes, clock timers and [TTL].
package stream
