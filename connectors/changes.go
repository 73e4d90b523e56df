package connectors

// Changes says what a table's rows do besides being added.
type Changes uint8

// The kinds of change.
const (
	Inserts     Changes = iota // Nothing.
	Retractions                // An update is -U and +U, and a delete is -D. A retraction repeats its whole row.
	Upserts                    // A row replaces the one with its primary key. Of a retraction, only the key counts.
)

// Changing is a [Source], [Sink] or [TextFormat] whose rows may be more than inserts. A connector that has a format
// says what that does.
type Changing interface {
	Changes() Changes
}

// ChangesOf returns what the rows of a source, a sink or a text format do.
func ChangesOf(part any) Changes {
	if changing, ok := part.(Changing); ok {
		return changing.Changes()
	}
	return Inserts
}
