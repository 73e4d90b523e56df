// Package stream builds and runs jobs over typed streams of Go values. Start at [NewJob] and [From].
package stream
