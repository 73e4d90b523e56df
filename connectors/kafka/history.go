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
