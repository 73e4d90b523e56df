package frame

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
)

// Names and values reach SQL only through these, so a user's text stays text.

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func interval(length time.Duration) string {
	const day = 24 * time.Hour
	if length < 0 {
		return "-" + interval(-length)
	}
	return fmt.Sprintf("INTERVAL '%d %s' DAY(6) TO SECOND(3)", length/day, time.Time{}.Add(length%day).Format("15:04:05.000"))
}

func list[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func declaration(field types.Field) string { return ast.Quote(field.Name) + " " + typeText(field.Type) }

func typeText(t types.Type) string {
	switch t.Kind {
	case types.KindRow:
		return "ROW<" + list(t.Fields, declaration) + ">"
	case types.KindArray:
		return "ARRAY<" + typeText(t.Element()) + ">"
	case types.KindMultiset:
		return "MULTISET<" + typeText(t.Element()) + ">"
	case types.KindMap:
		return "MAP<" + list(types.Of(t.Fields), typeText) + ">"
	}
	return t.String()
}

// createTable declares a table of a spec, whose connector and formats it links in.
func (s *Session) createTable(name string, spec connectors.Spec, elements []string) {
	s.sql.Link(connectors.Registry{Connectors: []connectors.Connector{spec.Connector}, Formats: spec.Formats})
	options := map[string]string{"connector": spec.Connector.Name}
	maps.Copy(options, spec.Options)
	s.Exec(fmt.Sprintf("CREATE TABLE %s (%s)\nWITH (%s)", ast.Quote(name), strings.Join(elements, ", "),
		list(slices.Sorted(maps.Keys(options)), func(key string) string { return "\n" + literal(key) + " = " + literal(options[key]) })))
}
