package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/internal/suggest"
)

// relation is a table or a view, as the server describes it.
type relation struct {
	oid          uint32
	schema, name string
	plain        bool // It is a table with no rule or policy, which COPY would pass by or refuse.
	partitioned  bool
	attributes   []attribute
}

// attribute is a column of a relation. Its fields are in the order of attributesQuery.
type attribute struct {
	Name      string
	Type      string // The short name of its type, or of its elements', under any domain.
	Array     bool
	Textual   bool
	Modifier  int32  // Its length or precision, as Postgres packs them; -1 if it has none.
	Cast      string // Its type, quoted, with no length: a cast to one would cut a value short without a word.
	Shown     string // Its type as the user declared it.
	Collation string // Quoted.
	Required  bool   // An insert must give it a value.
	Generated bool
	KeyPlace  int // In the primary key, from 1.
}

const relationQuery = `
SELECT c.oid, n.nspname, c.relname, c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AND NOT c.relhasrules, c.relkind = 'p'
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = coalesce(to_regclass($1), to_regclass($2))`

const attributesQuery = `
SELECT a.attname, e.typname, e.oid <> b.oid, e.typcategory = 'S', greatest(a.atttypmod, d.typtypmod), format_type(b.oid, -1),
	format_type(a.atttypid, a.atttypmod), coalesce(nullif(a.attcollation, 0)::regcollation::text, ''),
	a.attnotnull AND NOT a.atthasdef AND a.attidentity = '' AND d.typdefault IS NULL AND NOT c.relhastriggers,
	a.attgenerated <> '', coalesce(array_position(k.conkey, a.attnum), 0)
FROM pg_attribute a
JOIN pg_class c ON c.oid = a.attrelid
JOIN pg_type d ON d.oid = a.atttypid
JOIN pg_type b ON b.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
JOIN pg_type e ON e.oid = CASE b.typcategory WHEN 'A' THEN b.typelem ELSE b.oid END
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE c.oid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

func describe(ctx context.Context, conn *pgx.Conn, name tableName) (*relation, error) {
	r := new(relation)
	err := conn.QueryRow(ctx, relationQuery, name.exact.Sanitize(), name.folded.Sanitize()).Scan(&r.oid, &r.schema, &r.name, &r.plain, &r.partitioned)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, refuse("database %s has no table %s; create it there first", conn.Config().Database, name.exact.Sanitize())
	} else if err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, attributesQuery, r.oid) // The rows have any error.
	r.attributes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[attribute])
	return r, err
}

// String returns the quoted name.
func (r *relation) String() string { return pgx.Identifier{r.schema, r.name}.Sanitize() }

// find returns the columns with some names. As in Flink, a name can also mean its lower case.
func (r *relation) find(names []string) ([]attribute, error) {
	known, found := namesOf(r.attributes), make([]attribute, len(names))
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			at = slices.Index(known, strings.ToLower(name))
		}
		if at < 0 {
			return nil, refuse("%s has no column %q%s", r, name, suggest.Hint(name, known))
		}
		found[i] = r.attributes[at]
	}
	return found, nil
}

func (r *relation) primaryKey() []attribute {
	key := slices.DeleteFunc(slices.Clone(r.attributes), func(a attribute) bool { return a.KeyPlace == 0 })
	slices.SortFunc(key, func(a, b attribute) int { return a.KeyPlace - b.KeyPlace })
	return key
}

// require names a privilege that the login lacks: on any of some columns, or with none on the table.
func (r *relation) require(ctx context.Context, conn *pgx.Conn, privilege string, columns []attribute) error {
	const query = `SELECT current_user, coalesce(bool_and(has_column_privilege($1::oid, name, $2)), has_table_privilege($1::oid, $2))
		FROM unnest($3::text[]) name`
	var user string
	var has bool
	if err := conn.QueryRow(ctx, query, r.oid, privilege, namesOf(columns)).Scan(&user, &has); err != nil || has {
		return err
	}
	return refuse("the login lacks the %s privilege; run GRANT %[1]s ON %s TO %s", privilege, r, quote(user))
}

func namesOf(columns []attribute) []string {
	names := make([]string, len(columns))
	for i, a := range columns {
		names[i] = a.Name
	}
	return names
}

func quoted(columns []attribute) string {
	return joined(columns, ", ", func(_ int, a attribute) string { return quote(a.Name) })
}
