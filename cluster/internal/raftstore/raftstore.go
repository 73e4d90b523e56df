// Package raftstore keeps Raft's log, votes and snapshot as sealed records. Raft's usual store has no checksums, and
// after damage can panic, or forget entries that it has acknowledged. Start at [Open].
package raftstore

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Store is a [raft.LogStore], a [raft.StableStore] and a [raft.SnapshotStore].
type Store struct {
	records snapshot.Records

	mutex sync.RWMutex
	runs  []run // In order.
}

// run is the indexes of the entries in one record.
type run struct{ first, last uint64 }

const (
	logPrefix    = "log-"
	stablePrefix = "stable-"
)

func (r run) name() string { return fmt.Sprintf("%s%020d", logPrefix, r.first) }

// Open checks all that is in a folder, which is little, since Raft cannot take an error in reading it later.
func Open(dir string) (*Store, error) {
	records, err := snapshot.OpenRecords(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{records: records}
	latest, err := s.latestSnapshot()
	if err != nil {
		return nil, err
	}
	names, err := records.RecordNames(logPrefix)
	if err != nil {
		return nil, err
	}
	reached := latest.Index
	for _, name := range names {
		var stored messages.RaftEntries
		if err := records.LoadRecord(logPrefix+name, &stored); err != nil {
			return nil, err
		} else if stored.FirstIndex > reached+1 {
			return nil, fmt.Errorf("entries %d to %d of the log are missing; start the node with an empty data directory, "+
				"and it gets its copies from the others", reached+1, stored.FirstIndex-1)
		}
		s.runs = append(s.runs, runOf(&stored))
		reached = max(reached, runOf(&stored).last)
	}
	return s, nil
}

func runOf(stored *messages.RaftEntries) run {
	return run{stored.FirstIndex, stored.FirstIndex + uint64(len(stored.Entries)) - 1}
}

// FirstIndex implements [raft.LogStore].
func (s *Store) FirstIndex() (uint64, error) { return s.span().first, nil }

// LastIndex implements [raft.LogStore].
func (s *Store) LastIndex() (uint64, error) { return s.span().last, nil }

func (s *Store) span() run {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if len(s.runs) == 0 {
		return run{}
	}
	return run{s.runs[0].first, s.runs[len(s.runs)-1].last}
}

// GetLog implements [raft.LogStore].
func (s *Store) GetLog(index uint64, log *raft.Log) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	at := slices.IndexFunc(s.runs, func(r run) bool { return r.first <= index && index <= r.last })
	if at < 0 {
		return raft.ErrLogNotFound
	}
	stored, err := s.load(s.runs[at])
	if err == nil {
		entry := stored.Entries[index-stored.FirstIndex]
		*log = raft.Log{Index: index, Term: entry.Term, Type: raft.LogType(entry.Type), Data: entry.Data}
	}
	return err
}

func (s *Store) load(r run) (*messages.RaftEntries, error) {
	stored := new(messages.RaftEntries)
	err := s.records.LoadRecord(r.name(), stored)
	if err == nil && runOf(stored) != r {
		err = fmt.Errorf("%s has been deleted from %s", r.name(), s.records)
	}
	return stored, err
}

// StoreLog implements [raft.LogStore].
func (s *Store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs implements [raft.LogStore]. The entries are consecutive, and replace any from their first index on.
func (s *Store) StoreLogs(logs []*raft.Log) error {
	stored := &messages.RaftEntries{FirstIndex: logs[0].Index}
	for _, log := range logs {
		stored.Entries = append(stored.Entries, &messages.RaftEntries_Entry{Term: log.Term, Type: uint32(log.Type), Data: log.Data})
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := s.truncate(stored.FirstIndex); err != nil {
		return err
	}
	err := s.records.SaveRecord(runOf(stored).name(), stored)
	if err == nil {
		s.runs = append(s.runs, runOf(stored))
	}
	return err
}

// DeleteRange implements [raft.LogStore], for either end of the log. Of its start, only whole records go.
func (s *Store) DeleteRange(first, last uint64) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.runs) > 0 && last >= s.runs[len(s.runs)-1].last {
		return s.truncate(first)
	}
	var names []string
	for ; len(s.runs) > 0 && s.runs[0].last <= last; s.runs = s.runs[1:] {
		names = append(names, s.runs[0].name())
	}
	return s.records.DeleteRecord(names...)
}

// truncate deletes the entries from an index on, the last first, so that a crash leaves no gap.
func (s *Store) truncate(from uint64) error {
	for end := len(s.runs) - 1; end >= 0 && s.runs[end].last >= from; end-- {
		r := s.runs[end]
		if r.first >= from {
			if err := s.records.DeleteRecord(r.name()); err != nil {
				return err
			}
			s.runs = s.runs[:end]
			continue
		}
		stored, err := s.load(r)
		if err != nil {
			return err
		}
		stored.Entries = stored.Entries[:from-r.first]
		if err := s.records.SaveRecord(r.name(), stored); err != nil {
			return err
		}
		s.runs[end] = runOf(stored)
	}
	return nil
}

// Set implements [raft.StableStore].
func (s *Store) Set(key, value []byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.records.SaveRecord(stablePrefix+string(key), wrapperspb.Bytes(value))
}

// Get implements [raft.StableStore].
func (s *Store) Get(key []byte) ([]byte, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	var value wrapperspb.BytesValue
	err := s.records.LoadRecord(stablePrefix+string(key), &value)
	return value.Value, err
}

// SetUint64 implements [raft.StableStore].
func (s *Store) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.AppendUvarint(nil, value))
}

// GetUint64 implements [raft.StableStore].
func (s *Store) GetUint64(key []byte) (uint64, error) {
	encoded, err := s.Get(key)
	value, _ := binary.Uvarint(encoded)
	return value, err
}
