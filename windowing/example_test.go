package windowing_test

import (
	"fmt"
	"time"

	"github.com/millrace-engine/millrace/windowing"
)

// A policy is what a keyed stream's Window takes: which windows a value is in, and when they give results.
func ExamplePolicy() {
	policy := windowing.Tumbling(time.Minute).EarlyEvery(5 * time.Second).AllowLateness(time.Hour)
	fmt.Println(policy.Early(), policy.Validate())
	// Output: true <nil>
}
