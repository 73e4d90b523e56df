package aggregate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// jsonList is JSON_ARRAYAGG or JSON_OBJECTAGG. Each value is a row of a whole JSON array or object with one member
// and, for an object, that member's key.
type jsonList struct {
	*list
	brackets string
	lastWins bool // Of members with one key, which are otherwise an error.
}

// bindJSON takes what the scalar constructor does: NULL or ABSENT, then one member.
func bindJSON(constructor, brackets string) func(Request) *Call {
	return func(r Request) *Call {
		whole, err := expr.Session{}.Call(constructor, r.Args...)
		if err != nil {
			return nil
		}
		arg := row(append([]*expr.Expr{whole}, r.Args[1:len(r.Args)-1]...)...)
		bind := func(lastWins bool) *Call {
			return listCall(arg, types.String, func(l *list) accumulator { return jsonList{l, brackets, lastWins} })
		}
		call := bind(false)
		call.instead = bind(true) // The new half of an update can come before the old has gone.
		if onNull, constant := r.Args[0].ConstantValue(); constant && strings.EqualFold(string(onNull.Bytes(0)), "ABSENT") {
			call.Filter = present(r.Args[len(r.Args)-1])
		}
		return call
	}
}

func (j jsonList) result(slots []int32, into *column.Vector) error {
	texts, keys := j.store.Children[0], j.store.Children[1:]
	byKey := func(a, b int32) int { return column.CompareRows(keys, int(a), keys, int(b)) }
	for _, slot := range slots {
		if j.entries = j.appendEntries(j.entries[:0], slot, 0); len(keys) > 0 {
			slices.SortStableFunc(j.entries, byKey)
		}
		into.Data = append(into.Data, j.brackets[0])
		for i, entry := range j.entries {
			last := i == len(j.entries)-1
			if len(keys) > 0 && !last && byKey(entry, j.entries[i+1]) == 0 {
				if j.lastWins {
					continue
				}
				return fmt.Errorf("the key %.60q occurs twice in one group; group by it first", keys[0].Bytes(int(entry)))
			}
			whole := texts.Bytes(int(entry))
			if into.Data = append(into.Data, whole[1:len(whole)-1]...); !last {
				into.Data = append(into.Data, ',')
			}
		}
		into.Data = append(into.Data, j.brackets[1])
		into.EndString()
	}
	return nil
}
