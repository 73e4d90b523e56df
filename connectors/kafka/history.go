package kafka

import "github.com/millrace-engine/millrace/connectors"

// Rewound implements [connectors.Rewindable].
func (s *source) Rewound() connectors.Source {
	rewound, settings := *s, *s.settings
	if mode := s.reading.start.mode; mode == latest || mode == groupOffsets {
		settings.reading.start.mode = earliest
	}
	rewound.settings = &settings
	return &rewound
}

// ReadBack implements [connectors.Readable].
func (s *sink) ReadBack([]connectors.Reach) (connectors.Source, bool, error) {
	table := s.Table
	table.Options = table.Options.With(map[string]string{"scan.startup.mode": earliest, "scan.bounded.mode": unbounded})
	source, err := newSource(configure(table, s.upsert))
	return source, false, err
}
