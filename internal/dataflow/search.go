package dataflow

import (
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Search has a [Side]'s source asked for the keys of each batch, in place of being read whole.
type Search struct {
	Source  connectors.Searchable
	Request connectors.FindRequest
	Inputs  []int // The column of the node's input that has each of the request's keys.
}

// search returns how to ask for rows by their first columns, which a lookup's input has from the given place on; nil
// if the source can be asked for none of them. Asking for only some finds too many rows, which the join leaves out.
func (n *Node) search(keys, place int) *Search {
	scan := n.Scans()[0]
	source, searchable := scan.Source.(connectors.Searchable)
	search := &Search{Source: source, Request: connectors.FindRequest{Columns: scan.Columns}}
	for key := range keys {
		if stored, is := n.storedColumn(key); searchable && is && source.Searches(stored) {
			search.Request.Keys = append(search.Request.Keys, stored)
			search.Request.KeyTypes = append(search.Request.KeyTypes, n.Columns[key].Type)
			search.Inputs = append(search.Inputs, place+key)
		}
	}
	if len(search.Inputs) == 0 {
		return nil
	}
	return search
}

// storedColumn follows a column back through Calcs to the table's column that has the same values, if one does.
func (n *Node) storedColumn(column int) (stored int, is bool) {
	if n.Scan != nil && column < len(n.Scan.Columns) {
		return n.Scan.Columns[column], true
	} else if n.computed == nil {
		return 0, false
	}
	e := n.computed[column]
	if e.Function() == "CAST" && widensExactly(e) {
		e = e.Args[0]
	}
	if column, is = e.ColumnIndex(); !is {
		return 0, false
	}
	return n.Inputs[0].storedColumn(column)
}

func widensExactly(cast *expr.Expr) bool {
	from, to := cast.Args[0].Type, cast.Type
	common, has := expr.Common(from, to)
	return has && common.Equal(to) && (from.Kind == to.Kind || from.IsInteger() && to.IsNumeric() && !to.IsFloating())
}
