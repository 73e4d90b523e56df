package sql

import "github.com/millrace-engine/millrace/internal/dataflow"

// Jobs returns those of the script's steps, in order.
func (s *Script) Jobs() (jobs []*dataflow.Job) {
	for _, step := range s.Steps {
		if step.Job != nil {
			jobs = append(jobs, step.Job)
		}
	}
	return jobs
}
