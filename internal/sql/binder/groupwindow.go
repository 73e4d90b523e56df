package binder

import (
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// groupWindows are the calls that GROUP BY takes for windows: Flink's older ones, and Spark's.
var groupWindows = map[string]*windowForm{
	"TUMBLE":         {"TUMBLE(time, size[, offset])", []string{"SIZE", "OFFSET"}, 1},
	"HOP":            {"HOP(time, slide, size[, offset])", []string{"SLIDE", "SIZE", "OFFSET"}, 2},
	"SESSION":        {"SESSION(time, gap)", []string{"GAP"}, 1},
	"WINDOW":         {"window(time, size[, slide[, offset]])", []string{"SIZE", "SLIDE", "OFFSET"}, 1},
	"SESSION_WINDOW": {"session_window(time, gap)", []string{"GAP"}, 1},
}

func isSparks(function string) bool { return strings.HasSuffix(function, "WINDOW") }

// groupWindow is a window in GROUP BY.
type groupWindow struct {
	plan.Windowing
	at       ast.Pos
	function string
	column   string // The name that Spark's forms give to the bounds.
}

func (s *scope) groupByWindow(k *block, call *ast.Call) error {
	if k.window != nil {
		return call.Errorf("GROUP BY takes only one window; put the other in an outer query")
	}
	windowing, err := s.groupWindowing(call, call.Name)
	k.window = &groupWindow{Windowing: windowing, at: call.Pos, function: call.Name}
	if isSparks(call.Name) {
		k.window.column = strings.ToLower(call.Name)
	}
	return err
}

// groupWindowing binds the arguments of a call as those of a function in groupWindows.
func (s *scope) groupWindowing(call *ast.Call, function string) (plan.Windowing, error) {
	form := groupWindows[function]
	if count := len(call.Args) - 1; count < form.required || count > len(form.lengths) {
		return plan.Windowing{}, call.Errorf("%s has the wrong number of arguments; write %s", call.Name, form.usage)
	}
	lengths := map[string]ast.Expr{}
	for i, arg := range call.Args[1:] {
		if lengths[form.lengths[i]] = arg; isSparks(function) {
			lengths[form.lengths[i]] = withIntervals(arg)
		}
	}
	return s.windowing(call.Pos, call.Args[0], lengths)
}

// withIntervals turns the durations that an expression can give, such as '5 minutes', into intervals.
func withIntervals(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.Literal:
		if millis, ok := parser.Duration(e.Text); ok {
			return &ast.Interval{Pos: e.Pos, Type: types.IntervalMillis, Count: millis}
		}
	case *ast.Switch:
		arms := plan.Map(e.Arms, func(arm ast.Arm) ast.Arm { return ast.Arm{Matches: arm.Matches, Result: withIntervals(arm.Result)} })
		return &ast.Switch{Pos: e.Pos, Value: e.Value, Arms: arms, Else: withIntervals(e.Else)}
	case *ast.Call:
		if e.Name == "CASE" || e.Name == "IF" {
			choice := *e
			choice.Args = plan.Map(e.Args, withIntervals) // A condition is never a duration, and stays as it is.
			return &choice
		}
	}
	return e
}

// properties are the endings of the functions, such as TUMBLE_START, that read a group's window.
var properties = map[string]plan.Role{"START": plan.WindowStart, "END": plan.WindowEnd, "ROWTIME": plan.WindowTime, "PROCTIME": plan.WindowTime}

func isGroupWindowFunction(name string) bool {
	function, property, _ := strings.Cut(name, "_")
	return groupWindows[name] != nil || name == "WINDOW_TIME" || groupWindows[function] != nil && properties[property] != plan.Plain
}

// windowProperty binds a call that reads the window of its group.
func (s *scope) windowProperty(call *ast.Call) (*expr.Expr, error) {
	k := s.block
	if k == nil || k.window == nil {
		return nil, call.Errorf("%s can only be used in the SELECT or HAVING of a query that groups by a window, "+
			"as in GROUP BY TUMBLE(time, INTERVAL '1' HOUR) or GROUP BY window(time, '1 hour')", call.Name)
	}
	if call.Name == "WINDOW_TIME" {
		if len(call.Args) != 1 || nameOf(call.Args[0], 0) != k.window.column {
			return nil, call.Errorf("window_time takes the window or session_window column of GROUP BY")
		}
		return k.bound(plan.WindowTime), nil
	}
	function, property, _ := strings.Cut(call.Name, "_")
	if isSparks(call.Name) {
		function = call.Name
	}
	mismatch := call.Errorf("%s must match the %s in GROUP BY, argument for argument", call.Name, k.window.function)
	if function != k.window.function {
		return nil, mismatch
	}
	w, err := s.in(call.Name, nil).groupWindowing(call, function)
	switch {
	case err != nil:
		return nil, err
	case !w.Time.Equal(k.window.Time) || !w.Gap.Equal(k.window.Gap) || w.Fixed != k.window.Fixed:
		return nil, mismatch
	case isSparks(call.Name):
		row, _ := k.windowColumn(nil)
		return row, nil
	case property == "":
		return nil, call.Errorf("%s has no value of its own; select %[1]s_START or %[1]s_END", call.Name)
	case property == "PROCTIME" && w.Time != nil:
		return s.apply(call, "PROCTIME")
	}
	return k.bound(properties[property]), nil
}

// bound returns a placeholder for one of the bounds of the group's window.
func (k *block) bound(role plan.Role) *expr.Expr {
	bounds := k.window.Bounds()
	at := plan.Find(bounds, role)
	return k.placeholder(bounds[at].Name, bounds[at].Type, func() int { return k.keyColumns() + len(k.calls) + at })
}

// windowColumn returns Spark's row of start and end, and the fields that are still to be taken from it. A bound
// that is asked for by name is given as it is, so that it goes on meaning the window.
func (k *block) windowColumn(fields []ast.Name) (*expr.Expr, []ast.Name) {
	names := []string{"start", "end"}
	bounds := []*expr.Expr{k.bound(plan.WindowStart), k.bound(plan.WindowEnd)}
	if len(fields) > 0 && slices.Contains(names, fields[0].Text) {
		return bounds[slices.Index(names, fields[0].Text)], fields[1:]
	}
	row := types.Row(types.Field{Name: names[0], Type: bounds[0].Type}, types.Field{Name: names[1], Type: bounds[1].Type})
	return plan.Must(expr.Session{}.Cast(plan.Call("ROW", bounds...), row)), fields
}
