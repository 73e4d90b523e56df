package raftstore

import (
	"bytes"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/millrace-engine/millrace/messages"
)

// There is one snapshot, which the next replaces.
const snapshotName = "snapshot"

// latestSnapshot returns one with index 0 if there is none. Its caller holds the mutex, since Windows cannot replace a
// file that is being read.
func (s *Store) latestSnapshot() (*messages.RaftSnapshot, error) {
	latest := new(messages.RaftSnapshot)
	return latest, s.records.LoadRecord(snapshotName, latest)
}

func idOf(s *messages.RaftSnapshot) string { return fmt.Sprint(s.Term, "-", s.Index) }

func metaOf(s *messages.RaftSnapshot) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{Version: raft.SnapshotVersionMax, ID: idOf(s), Index: s.Index, Term: s.Term,
		Configuration: raft.DecodeConfiguration(s.Configuration), ConfigurationIndex: s.ConfigurationIndex, Size: int64(len(s.State))}
}

// List implements [raft.SnapshotStore].
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	latest, err := s.latestSnapshot()
	if err != nil || latest.Index == 0 {
		return nil, err
	}
	return []*raft.SnapshotMeta{metaOf(latest)}, nil
}

// Open implements [raft.SnapshotStore].
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	latest, err := s.latestSnapshot()
	if err != nil {
		return nil, nil, err
	} else if idOf(latest) != id {
		return nil, nil, fmt.Errorf("snapshot %s has been replaced", id)
	}
	return metaOf(latest), io.NopCloser(bytes.NewReader(latest.State)), nil
}

// Create implements [raft.SnapshotStore].
func (s *Store) Create(_ raft.SnapshotVersion, index, term uint64, configuration raft.Configuration, configurationIndex uint64,
	_ raft.Transport,
) (raft.SnapshotSink, error) {
	return &sink{store: s, snapshot: &messages.RaftSnapshot{Index: index, Term: term, Configuration: raft.EncodeConfiguration(configuration),
		ConfigurationIndex: configurationIndex}}, nil
}

type sink struct {
	bytes.Buffer
	store    *Store
	snapshot *messages.RaftSnapshot
	ended    bool
}

func (k *sink) ID() string { return idOf(k.snapshot) }

func (k *sink) Cancel() error {
	k.ended = true
	return nil
}

// Close keeps a later snapshot, which the leader can have sent while this one was being taken.
func (k *sink) Close() error {
	if k.ended {
		return nil
	}
	k.ended, k.snapshot.State = true, k.Bytes()
	k.store.mutex.Lock()
	defer k.store.mutex.Unlock()
	if latest, err := k.store.latestSnapshot(); err == nil && latest.Index > k.snapshot.Index {
		return nil
	}
	return k.store.records.SaveRecord(snapshotName, k.snapshot)
}
