// Package chaos runs real Millrace processes under seeded faults, and checks what they publish against a model. It is
// all tests: a fleet is the processes, a workload is a job and its checker, and a trial puts the two through faults.
package chaos
