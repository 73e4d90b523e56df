package cli

import (
	linked "container/list"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/monitor"
)

const (
	maxLiveCells = 500_000 // Past this, a live table forgets its oldest rows, and only counts them.
	maxTailRows  = 1000    // The same for rows that are never retracted.
)

// liveTable is the table that a query's changes leave, drawn in place as they come.
type liveTable struct {
	table             *table
	updating, endless bool

	mutex   sync.Mutex
	total   int
	rows    linked.List                  // Of *liveRow, oldest first.
	places  map[uint64][]*linked.Element // By the hashes of their values.
	vacated []*linked.Element            // By the first half of an update, for the second half to take.
	hashes  []uint64
}

type liveRow struct {
	hash uint64
	tableRow
}

func newLiveTable(t *table, updating, endless bool) *liveTable {
	return &liveTable{table: t, updating: updating, endless: endless, places: map[uint64][]*linked.Element{}}
}

func (l *liveTable) Write(b *column.Batch) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	first, limit := max(b.Len-maxTailRows, 0), maxTailRows
	if l.updating {
		first, limit = 0, max(maxLiveCells/len(b.Columns), maxTailRows)
	}
	l.total += first
	l.hashes = column.Hash(l.hashes, b.Columns, b.Len)
	for row := first; row < b.Len; row++ {
		if change := b.Change(row); change == column.UpdateBefore || change == column.Delete {
			l.retract(l.hashes[row])
		} else {
			l.insert(liveRow{l.hashes[row], l.table.row(b, row)})
		}
	}
	for _, place := range l.vacated {
		l.rows.Remove(place)
	}
	for l.vacated = l.vacated[:0]; l.rows.Len() > limit; {
		l.rows.Remove(l.take(l.rows.Front().Value.(*liveRow).hash))
	}
	return nil
}

func (l *liveTable) insert(row liveRow) {
	var place *linked.Element
	if last := len(l.vacated) - 1; last >= 0 {
		place, l.vacated = l.vacated[last], l.vacated[:last]
		place.Value = &row
	} else {
		place = l.rows.PushBack(&row)
	}
	l.places[row.hash] = append(l.places[row.hash], place)
	l.total++
}

func (l *liveTable) retract(hash uint64) {
	if l.total--; l.places[hash] != nil {
		l.vacated = append(l.vacated, l.take(hash))
	}
}

// take returns the place of a row, which can then no longer be found by its hash.
func (l *liveTable) take(hash uint64) *linked.Element {
	alike := l.places[hash]
	if l.places[hash] = alike[1:]; len(alike) == 1 {
		delete(l.places, hash)
	}
	return alike[0]
}

func (*liveTable) Stage(uint64) ([][]byte, error) { return nil, nil }
func (*liveTable) Publish([][]byte) error         { return nil }
func (*liveTable) Close(bool) error               { return nil }

// view draws at most limit rows, the newest or the best ranked, and says how many there are.
func (l *liveTable) view(limit int) (drawn, size string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var rows []tableRow
	ranked, which := len(l.table.keys) > 0, "last"
	for place := l.rows.Back(); place != nil && (ranked || len(rows) < limit); place = place.Prev() {
		rows = append(rows, place.Value.(*liveRow).tableRow)
	}
	if slices.Reverse(rows); ranked && len(rows) == l.total {
		l.table.sort(rows)
		which = "first"
		rows = rows[:min(limit, len(rows))]
	}
	rows = rows[max(len(rows)-limit, 0):]
	if size = monitor.Count(uint64(max(l.total, 0)), "row"); len(rows) < l.total {
		size = fmt.Sprintf("The %s %s of %s", which, humanize.Comma(int64(len(rows))), size)
	}
	return l.table.render(rows, l.table.fit(rows), true), size
}

// rowsOnScreen leaves room for the header, a status and a prompt.
func (l *liveTable) rowsOnScreen() int {
	_, height := l.table.screen.size()
	return max(height-6, 1)
}

func (l *liveTable) draw(rowsRead uint64, elapsed time.Duration) {
	drawn, size := l.view(l.rowsOnScreen())
	status := fmt.Sprintf("%s; read %s in %s. Ctrl-C stops.", size, monitor.Count(rowsRead, "row"), elapsed.Round(time.Second))
	l.table.screen.showFrame(append(strings.Split(drawn, "\n"), status))
}

// finish leaves the table on the screen: all that is kept of it, if it is the query's final answer.
func (l *liveTable) finish(final bool) {
	limit := maxLiveCells
	if !final || l.endless {
		limit = l.rowsOnScreen()
	}
	drawn, size := l.view(limit)
	_, _ = fmt.Fprintf(l.table.to, "%s\n%s.\n", drawn, size)
}
