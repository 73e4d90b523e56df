package monitor

import (
	"maps"
	"sync"
	"time"
)

// Set has a monitor for each job, by its ID. Its zero value is empty.
type Set struct {
	mutex sync.Mutex
	byID  map[string]*Monitor
}

// Of returns a job's monitor, which is new if it had none.
func (s *Set) Of(jobID string, now time.Time) *Monitor {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byID == nil {
		s.byID = map[string]*Monitor{}
	}
	if s.byID[jobID] == nil {
		s.byID[jobID] = New(now)
	}
	return s.byID[jobID]
}

// Forget drops the monitors of the jobs that are gone.
func (s *Set) Forget(gone func(jobID string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.byID, func(jobID string, _ *Monitor) bool { return gone(jobID) })
}
