package frame

import (
	"fmt"
	"slices"
	"time"
)

// Count is the number of rows.
func Count() Column { return Column{text: "COUNT(*)", name: "count"} }

// CountDistinct is the exact number of different values, NULL apart.
func CountDistinct(of Column) Column { return Column{text: "COUNT(DISTINCT " + of.text + ")"} }

// Sum adds values up.
func Sum(of Column) Column { return Call("SUM", of) }

// Avg is the mean, which for integers too has a fraction.
func Avg(of Column) Column { return Call("AVG", of.Cast("DOUBLE")) }

// Min is the least value.
func Min(of Column) Column { return Call("MIN", of) }

// Max is the greatest value.
func Max(of Column) Column { return Call("MAX", of) }

// Where has an aggregate see only the rows that meet a condition.
func (c Column) Where(condition Column) Column {
	return Column{text: c.text + " FILTER (WHERE " + condition.text + ")", name: c.name}
}

// Window is a key for [Frame.GroupBy] that puts rows in windows of one size, one after another. Outside batch mode, the
// time is that of [Frame.WithWatermark].
func Window(time Column, size time.Duration) Column { return SlidingWindow(time, size, size) }

// SlidingWindow is like [Window], with a window that starts at every slide.
func SlidingWindow(time Column, size, slide time.Duration) Column {
	return window("window", time, size, slide)
}

// SessionWindow is like [Window], with a window for each run of a key's rows that are at most gap apart.
func SessionWindow(time Column, gap time.Duration) Column { return window("session_window", time, gap) }

func window(function string, of Column, lengths ...time.Duration) Column {
	return Column{window: function, text: fmt.Sprintf("%s(%s, %s)", function, of,
		list(lengths, func(length time.Duration) string { return fmt.Sprintf("'%d milliseconds'", length.Milliseconds()) }))}
}

// Grouped is a frame's rows in groups.
type Grouped struct {
	frame Frame
	keys  []Column
}

// GroupBy groups rows by keys, of which one can be a window. With none, all rows are one group.
func (f Frame) GroupBy(keys ...Column) Grouped { return Grouped{f, keys} }

// Agg gives a row for each group: its keys and then the aggregates. A window gives the columns window_start, window_end
// and window_time, which is the result's event time, and its rows are final. Without one, a row is updated as input comes.
func (g Grouped) Agg(aggregates ...Column) Frame {
	var selected []Column
	for _, key := range g.keys {
		if key.window == "" {
			selected = append(selected, key)
			continue
		}
		bounds := Col(key.window)
		selected = append(selected, bounds.Field("start").As("window_start"), bounds.Field("end").As("window_end"),
			Column{text: "window_time(" + bounds.text + ")", name: "window_time"})
	}
	grouping := ""
	if len(g.keys) > 0 {
		grouping = "GROUP BY " + list(g.keys, Column.String)
	}
	return g.frame.query(list(slices.Concat(selected, aggregates), Column.selected), grouping)
}

// Count gives each group's number of rows, in a column named count.
func (g Grouped) Count() Frame { return g.Agg(Count()) }
