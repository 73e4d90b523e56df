package sql

// UseBatchMode does what SET 'execution.runtime-mode' = 'batch' does.
func (s *Session) UseBatchMode() {
	s.values["execution.runtime-mode"] = "batch"
	s.applySettings()
}
