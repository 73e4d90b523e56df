package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// report prints a Markdown table, a query at a time.
type report struct {
	started   bool
	leads     []float64
	differing []string
}

func (r *report) add(name string, ours, theirs result) {
	if !r.started {
		fmt.Println("| Query | Millrace, s | CPU s | Flink, s | CPU s | Lead | In CPU | Answer |\n| --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |")
		r.started = true
	}
	fmt.Printf("| %s | %.2f | %.2f ", name, ours.Seconds, ours.CPUSeconds)
	verdict := fmt.Sprintf("%d rows", ours.Answer.Rows)
	switch {
	case theirs.Failure != "":
		fmt.Printf("| | | | | %s; Flink fails: %.200s |\n", verdict, theirs.Failure)
		return
	case theirs.Seconds == 0:
		fmt.Printf("| | | | | %s |\n", verdict)
		return
	case name == clockQuery:
		verdict = "Depends on the clock"
	case ours.Answer == theirs.Answer:
		verdict += ", the same"
	default:
		verdict, r.differing = fmt.Sprintf("%s, NOT the same as Flink's %d", verdict, theirs.Answer.Rows), append(r.differing, name)
	}
	r.leads = append(r.leads, theirs.Seconds/ours.Seconds)
	fmt.Printf("| %.2f | %.2f | %.1f | %.1f | %s |\n", theirs.Seconds, theirs.CPUSeconds, theirs.Seconds/ours.Seconds, theirs.CPUSeconds/ours.CPUSeconds, verdict)
}

// finish sums up, and fails if an answer differs or a lead is less than the one wanted.
func (r *report) finish(wanted float64) (err error) {
	least, logarithms := 0.0, 0.0
	for _, lead := range r.leads {
		logarithms += math.Log(lead)
	}
	if r.leads != nil {
		least = slices.Min(r.leads)
		fmt.Printf("\nThe geometric mean lead is %.1f, and the least %.1f.\n", math.Exp(logarithms/float64(len(r.leads))), least)
	}
	if least < wanted {
		err = fmt.Errorf("not every query is known to be %g times as fast", wanted)
	}
	if r.differing != nil {
		err = errors.Join(err, fmt.Errorf("the answers to %v differ", r.differing))
	}
	return err
}
