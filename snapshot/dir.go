package snapshot

// Dir returns the store's folder, or "" for a nil store.
func (s *Store) Dir() string {
	if s == nil {
		return ""
	}
	return s.dir
}
