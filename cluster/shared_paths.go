package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
)

// sharedPaths lists those that a job may use from any node.
func sharedPaths(spec *messages.JobSpec, job *dataflow.Job) (paths []string) {
	for _, node := range job.Nodes {
		if onDisk, isOnDisk := node.Table().(connectors.OnDisk); isOnDisk && node.Pin == "" {
			paths = append(paths, onDisk.Path())
		}
	}
	checkpoints, _ := savepoint.Locate(job.Locator, job.CheckpointDir, spec.Dir) // An error is for the job's start to report.
	if onDisk, isOnDisk := checkpoints.(connectors.OnDisk); isOnDisk {
		paths = append(paths, onDisk.Path())
	}
	return paths
}

// proveShared leaves evidence beside each path. The caller must call clean.
func proveShared(paths []string) (proofs []*messages.PathProof, clean func(), err error) {
	var made []string
	clean = func() {
		for _, witness := range made {
			_ = os.Remove(witness) // Its name hides it from every reader.
		}
	}
	for _, path := range paths {
		proof, err := prove(path)
		if err != nil {
			return nil, clean, err
		}
		if proofs = append(proofs, proof); proof.ModifiedNanos == 0 {
			made = append(made, proof.Witness)
		}
	}
	return proofs, clean, nil
}

// prove makes a hidden file in the nearest folder that exists. Where it may not, the evidence is that file's or
// folder's time, to the nanosecond.
func prove(path string) (*messages.PathProof, error) {
	nearest := path
	info, err := os.Stat(nearest)
	for ; errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest); info, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if err != nil {
		return nil, err
	}
	dir := nearest
	if !info.IsDir() {
		dir = filepath.Dir(nearest)
	}
	witness, err := os.CreateTemp(dir, ".millrace-probe-")
	if err != nil {
		return &messages.PathProof{Path: path, Witness: nearest, ModifiedNanos: max(1, info.ModTime().UnixNano())}, nil
	}
	return &messages.PathProof{Path: path, Witness: witness.Name()}, witness.Close()
}

func checkProofs(proofs []*messages.PathProof) error {
	for _, proof := range proofs {
		if info, err := os.Stat(proof.Witness); err != nil || proof.ModifiedNanos != 0 && proof.ModifiedNanos != max(1, info.ModTime().UnixNano()) {
			return fmt.Errorf("it does not share %s with the other nodes; put that on a shared file system, or pin its table with 'node' = 'NAME'", proof.Path)
		}
	}
	return nil
}
