//go:build linux

package main

import (
	"regexp"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEveryJobRuns(t *testing.T) {
	b := &bench{binary: testkit.Binary, inputDir: t.TempDir(), scratch: t.TempDir(), runs: 1}
	testedElsewhere := regexp.MustCompile("^interface/")
	for _, j := range jobs() {
		if testedElsewhere.MatchString(j.name) {
			continue
		}
		if c, err := b.run(j, shape{rows: 1000}); err != nil || c.rows == 0 || c.peakBytes == 0 {
			t.Errorf("%s: cost %+v: %v", j.name, c, err)
		}
	}
}
