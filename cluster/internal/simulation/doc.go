// Package simulation runs the real epoch protocol, catalog rules and placement against model tasks on a model network,
// under thousands of seeded schedules of delay and failure. It has only tests.
package simulation
