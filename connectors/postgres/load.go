package postgres

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/internal/column"
)

// layout says what rows in COPY's binary form hold, and where they go. It is saved with them, so that they can be
// published after the job has been edited or the table altered.
type layout struct {
	Table   pgx.Identifier
	Columns []string
	Wires   []string
	// Key is the places of the columns by which rows are upserted. Each row then ends with its place in the order of
	// writing, and whether it deletes.
	Key     []int
	Deletes bool // Some row may.
}

// load is the statements that put rows into a table.
type load struct {
	prepare, copy string
	apply         []string
}

// plan copies straight into the table if it can, and otherwise through a temporary one.
func (l layout) plan(ctx context.Context, conn *pgx.Conn) (load, error) {
	table, err := describe(ctx, conn, tableName{l.Table, l.Table})
	if err != nil {
		return load{}, err
	}
	columns, err := table.find(l.Columns)
	if err != nil {
		return load{}, err
	}
	if len(l.Key) == 0 && table.plain && slices.EqualFunc(columns, l.Wires, attribute.takes) {
		return load{copy: fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", table, quoted(columns))}, nil
	}
	fields := joined(l.Wires, ", ", func(i int, wire string) string {
		name, isArray := strings.CutSuffix(wire, "[]")
		if name = quote(name); isArray {
			name += "[]"
		}
		return fmt.Sprintf("c%d %s", i, name)
	})
	if len(l.Key) > 0 {
		fields += ", place int8, deletes bool"
	}
	temporary := fmt.Sprintf("pg_temp.millrace_%x", xxh3.HashString(fields))
	return load{
		prepare: fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) ON COMMIT DELETE ROWS", temporary, fields),
		copy:    fmt.Sprintf("COPY %s FROM STDIN (FORMAT binary)", temporary),
		apply:   l.moves(temporary, table, columns),
	}, nil
}

func (a attribute) takes(wire string) bool {
	name, isArray := strings.CutSuffix(wire, "[]")
	return name == a.Type && isArray == a.Array
}

// moves returns the statements that take rows from the temporary table. Of those with one key, the last counts.
func (l layout) moves(temporary string, table *relation, columns []attribute) []string {
	insert := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM ", table, quoted(columns),
		joined(columns, ", ", func(i int, _ attribute) string { return fmt.Sprint("c", i) }))
	cast := joined(columns, ", ", func(i int, a attribute) string { return fmt.Sprintf("c%d::%s AS c%[1]d", i, a.Cast) })
	if len(l.Key) == 0 {
		return []string{fmt.Sprintf("%s(SELECT %s FROM %s) s", insert, cast, temporary)}
	}
	key := joined(l.Key, ", ", func(_, place int) string { return fmt.Sprint("c", place) })
	latest := fmt.Sprintf("(SELECT DISTINCT ON (%s) %s, deletes FROM %s ORDER BY %[1]s, place DESC) s", key, cast, temporary)
	action := "NOTHING"
	if values := l.values(columns); len(values) > 0 {
		action = "UPDATE SET " + joined(values, ", ", func(_ int, a attribute) string { return quote(a.Name) + " = excluded." + quote(a.Name) })
	}
	upsert := fmt.Sprintf("%s%s WHERE NOT deletes ON CONFLICT (%s) DO %s", insert, latest, quoted(column.Pick(columns, l.Key)), action)
	if !l.Deletes {
		return []string{upsert}
	}
	same := joined(l.Key, " AND ", func(_, place int) string { return fmt.Sprintf("t.%s = s.c%d", quote(columns[place].Name), place) })
	return []string{fmt.Sprintf("DELETE FROM %s t USING %s WHERE s.deletes AND %s", table, latest, same), upsert}
}

// values returns the columns that are not in the key.
func (l layout) values(columns []attribute) (values []attribute) {
	for i, a := range columns {
		if !slices.Contains(l.Key, i) {
			values = append(values, a)
		}
	}
	return values
}

const copyHead, copyTail = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"

// write adds rows to the transaction that is open.
func (l layout) write(ctx context.Context, conn *pgx.Conn, rows [][]byte) error {
	statements, err := l.plan(ctx, conn)
	if err != nil {
		return err
	}
	if err := execute(ctx, conn, statements.prepare); err != nil {
		return err
	}
	data := net.Buffers(slices.Concat([][]byte{[]byte(copyHead)}, rows, [][]byte{[]byte(copyTail)}))
	if _, err := conn.PgConn().CopyFrom(ctx, &data, statements.copy); err != nil {
		return err
	}
	return execute(ctx, conn, statements.apply...)
}

func execute(ctx context.Context, conn *pgx.Conn, statements ...string) error {
	if script := strings.Join(statements, "; "); script != "" {
		return conn.PgConn().Exec(ctx, script).Close()
	}
	return nil
}
