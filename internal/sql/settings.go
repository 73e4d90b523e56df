package sql

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// flinkOnly are Flink's settings that change no result. One that ends in a dot is a prefix.
var flinkOnly = strings.Fields(`
	execution.attached execution.batch-shuffle-mode execution.batch. execution.buffer-timeout execution.buffer-timeout.
	execution.target execution.checkpointing.aligned-checkpoint-timeout execution.checkpointing.checkpoints-after-tasks-finish
	execution.checkpointing.externalized-checkpoint-retention execution.checkpointing.incremental
	execution.checkpointing.interval-during-backlog execution.checkpointing.max-concurrent-checkpoints
	execution.checkpointing.min-pause execution.checkpointing.mode
	execution.checkpointing.savepoint-dir execution.checkpointing.storage execution.checkpointing.timeout
	execution.checkpointing.tolerable-failed-checkpoints execution.checkpointing.unaligned execution.checkpointing.unaligned.
	classloader. cluster. env. heartbeat. high-availability. jobmanager. kubernetes. metrics. rest. taskmanager. yarn.
	restart-strategy restart-strategy. sql-client. state.backend state.backend. state.checkpoint-storage state.checkpoints.incremental state.checkpoints.num-retained
	execution.savepoint-restore-mode execution.state-recovery.claim-mode
	state.savepoints.dir pipeline.auto-watermark-interval pipeline.jars pipeline.name pipeline.object-reuse pipeline.operator-chaining
	pipeline.operator-chaining. table.dml-sync table.display. table.dynamic-table-options.enabled table.generated-code.
	table.optimizer. table.exec.async-lookup. table.exec.async-state.enabled table.exec.mini-batch. table.exec.resource.
	table.exec.rank. table.exec.deduplicate. table.exec.interval-join.
	table.exec.uid. table.exec.sink.keyed-shuffle table.exec.sink.upsert-materialize table.exec.sort. table.exec.spill-compression.`)

// unchangeable are Flink's settings that change results, with the one value that is supported.
var unchangeable = [][2]string{
	{"table.exec.emit.early-fire.enabled", "false"},
	{"table.exec.emit.late-fire.enabled", "false"},
	{"table.exec.legacy-cast-behaviour", "disabled"},
	{"table.exec.sink.not-null-enforcer", "error"},
	{"table.exec.sink.type-length-enforcer", "ignore"},
	{"table.sql-dialect", "default"},
}

const repeatedChanges = "table.exec.source.cdc-events-duplicate"

func (s *Session) set(option ast.Option) error {
	options := connectors.NewOptions(map[string]string{option.Key: option.Value})
	s.checkAddresses(options, option.Key, readSettings(options))
	options.Bool(repeatedChanges, false)
	if err := options.CheckKnown(); err != nil {
		return option.Wrap(err)
	}
	if len(options.Ignored()) > 0 {
		s.notify(fmt.Sprintf("%s: option '%s' tunes only Flink, and has no effect", option.Pos, option.Key))
		return nil
	}
	s.values[option.Key] = option.Value
	s.applySettings()
	return nil
}

// checkAddresses takes the settings that one option gives.
func (s *Session) checkAddresses(options *connectors.Options, key string, settings dataflow.Settings) {
	if address, locate := settings.Savepoint+settings.CheckpointDir, s.settings.Locator; address != "" && locate != nil {
		if _, err := locate(address, ""); err != nil {
			options.Fail(key, "cannot be used: %v", err)
		}
	}
}

func (s *Session) reset(reset *ast.Reset) error {
	if reset.Key == "" {
		clear(s.values)
	}
	if near := suggest.Nearest(reset.Key, slices.Sorted(maps.Keys(s.values))); near != "" && near != reset.Key {
		return reset.Errorf("option '%s' has not been set; did you mean %q?", reset.Key, near)
	}
	delete(s.values, reset.Key)
	s.applySettings()
	return nil
}

// applySettings takes values that have each been checked.
func (s *Session) applySettings() {
	s.settings = readSettings(connectors.NewOptions(s.values))
	s.settings.Locator = s.config.Registry.Locator()
	if _, set := s.values["table.local-time-zone"]; !set && s.config.Zone != nil {
		s.settings.Zone = s.config.Zone
	}
	s.binder.RepeatedChanges = connectors.NewOptions(s.values).Bool(repeatedChanges, false)
	s.bindUnder(s.settings)
}

func (s *Session) bindUnder(settings dataflow.Settings) {
	s.binder.Session.Zone, s.binder.Session.Now = settings.Zone, nil
	if start := time.Now(); settings.Batch {
		s.binder.Session.Now = func() time.Time { return start } // As in Flink, a batch query has one CURRENT_TIMESTAMP.
	}
}

func (s *Session) listSettings() (pairs [][]string) {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		pairs = append(pairs, []string{key, s.values[key]})
	}
	return pairs
}

func readSettings(o *connectors.Options) dataflow.Settings {
	s := dataflow.DefaultSettings()
	s.Batch = o.Choice("execution.runtime-mode", "streaming", "batch") == "batch"
	s.Zone = zone(o, "table.local-time-zone", s.Zone)
	s.Parallelism = count(o, "parallelism.default", s.Parallelism)
	s.KeyGroups = count(o, "pipeline.max-parallelism", s.KeyGroups)
	s.IdleTimeout = o.Duration("table.exec.source.idle-timeout", s.IdleTimeout)
	s.FutureTolerance = o.Duration("table.exec.source.future-tolerance", s.FutureTolerance)
	s.DeadLetterRetention = o.Duration("dead-letter.retention", s.DeadLetterRetention)
	if s.EpochInterval = o.Duration("execution.checkpointing.interval", s.EpochInterval); s.EpochInterval < time.Millisecond {
		o.Fail("execution.checkpointing.interval", "must be at least 1 ms")
	}
	const retained, maxRetained = "execution.checkpointing.num-retained", 1000
	if s.RetainedEpochs = int(o.Int(retained, 0)); s.RetainedEpochs < 0 || s.RetainedEpochs > maxRetained {
		o.Fail(retained, "must be from 1 to %d", maxRetained)
	}
	s.StateTTL = o.Duration("table.exec.state.ttl", s.StateTTL)
	s.FunctionsUnchanged = o.Bool("pipeline.functions-unchanged", false)
	// Each of these has an older name too.
	s.CheckpointDir = o.String("execution.checkpointing.dir", o.String("state.checkpoints.dir", ""))
	s.Savepoint = o.String("execution.state-recovery.path", o.String("execution.savepoint.path", ""))
	s.IgnoreUnclaimed = o.Bool("execution.state-recovery.ignore-unclaimed-state", o.Bool("execution.savepoint.ignore-unclaimed-state", false))
	for _, setting := range unchangeable {
		if !strings.EqualFold(o.String(setting[0], setting[1]), setting[1]) {
			o.Fail(setting[0], "would change results, and is not supported; leave it out")
		}
	}
	o.Ignore(flinkOnly...)
	return s
}

// count reads a number of partitions or of key groups. To Flink, -1 means the default.
func count(o *connectors.Options, key string, fallback int) int {
	switch n := o.Int(key, -1); {
	case n >= 1 && n <= dataflow.MaxKeyGroups:
		return int(n)
	case n != -1:
		o.Fail(key, "is %d, and must be from 1 to %d", n, dataflow.MaxKeyGroups)
	}
	return fallback
}

func zone(o *connectors.Options, key string, fallback *time.Location) *time.Location {
	name := o.String(key, "default")
	if name == "default" {
		return fallback
	}
	found, err := calendar.LoadZone(name)
	if err != nil {
		o.Fail(key, "names an %v", err)
		return fallback
	}
	if location, err := time.LoadLocation(name); err == nil {
		return location
	}
	return time.FixedZone(name, int(found.Wall(0))) // The name is an offset.
}
