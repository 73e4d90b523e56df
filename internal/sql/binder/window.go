package binder

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// windowForm is one way to write windows.
type windowForm struct {
	usage    string
	lengths  []string // The parameters after the time.
	required int      // How many of them.
}

var tableFunctions = map[string]*windowForm{
	"TUMBLE":   {"TUMBLE(TABLE data, DESCRIPTOR(time), size[, offset])", []string{"SIZE", "OFFSET"}, 1},
	"HOP":      {"HOP(TABLE data, DESCRIPTOR(time), slide, size[, offset])", []string{"SLIDE", "SIZE", "OFFSET"}, 2},
	"CUMULATE": {"CUMULATE(TABLE data, DESCRIPTOR(time), step, size[, offset])", []string{"STEP", "SIZE", "OFFSET"}, 2},
	"SESSION":  {"SESSION(TABLE data [PARTITION BY key], DESCRIPTOR(time), gap)", []string{"GAP"}, 1},
}

func (b *Binder) tableFunction(call *ast.TableFunction) (relation, error) {
	data, time, lengths, err := windowArguments(call)
	if err != nil {
		return relation{}, err
	}
	input, err := b.table(data.Table)
	if err != nil {
		return relation{}, err
	}
	s := b.scope(input, call.Name)
	op := plan.Window{Carried: input.node.All()}
	if op.Windowing, err = s.windowing(call.Pos, &ast.Reference{Pos: time.Pos, Parts: []ast.Name{time}}, lengths); err != nil {
		return relation{}, err
	}
	if op.PartitionBy, err = each(data.PartitionBy, s.place); err != nil {
		return relation{}, err
	}
	if op.Gap == nil && data.PartitionBy != nil {
		return relation{}, data.Errorf("only SESSION takes PARTITION BY; for %s, put the keys in GROUP BY", call.Name)
	}
	if len(plan.Used(op.Gap)) > 0 {
		return relation{}, call.Errorf("the gap of SESSION must be a constant; for one that varies, use GROUP BY session_window(time, gap)")
	}
	rows := relation{plan.New(call.Pos, op, input.node), plan.Map(input.labels, func(l label) label { return label{name: l.name} })}
	for _, bound := range op.Bounds() {
		if len(s.byName[bound.Name]) > 0 {
			return relation{}, data.Errorf("%s adds a column %s, and this table has one already; rename that with AS, in a view", call.Name, bound.Name)
		}
		rows.labels = append(rows.labels, label{name: bound.Name})
	}
	return rows, nil
}

// windowArguments sorts out a table function's arguments, which are given by position or by name.
func windowArguments(call *ast.TableFunction) (data ast.Argument, time ast.Name, lengths map[string]ast.Expr, err error) {
	form := tableFunctions[call.Name]
	if form == nil {
		return data, time, nil, call.Errorf("there is no table function %s%s", call.Name,
			alternatives(call.Name, slices.Sorted(maps.Keys(tableFunctions))))
	}
	parameters, given := append([]string{"DATA", "TIMECOL"}, form.lengths...), map[string]ast.Argument{}
	for i, arg := range call.Args {
		name := cmp.Or(arg.Name, parameters[min(i, len(parameters)-1)])
		if !slices.Contains(parameters, name) {
			return data, time, nil, arg.Errorf("%s has no parameter %s%s", call.Name, name, cmp.Or(suggest.Hint(name, parameters), "; it has "+listed(parameters)))
		}
		if _, twice := given[name]; twice {
			return data, time, nil, arg.Errorf("this argument is one too many; write %s", form.usage)
		}
		given[name] = arg
	}
	complete, lengths := given["DATA"].Table != nil && len(given["TIMECOL"].Descriptor) == 1, map[string]ast.Expr{}
	for i, name := range form.lengths {
		if arg := given[name]; arg.Value != nil {
			lengths[name] = arg.Value
		} else if i < form.required || arg.Table != nil || arg.Descriptor != nil {
			complete = false
		}
	}
	if !complete {
		return data, time, nil, call.Errorf("these arguments do not suit %s; write %s", call.Name, form.usage)
	}
	return given["DATA"], given["TIMECOL"].Descriptor[0], lengths, nil
}

// windowing binds the windows that some lengths describe, by their parameters' names.
func (s *scope) windowing(at ast.Pos, time ast.Expr, lengths map[string]ast.Expr) (w plan.Windowing, err error) {
	if w.Time, err = s.windowTime(time); err != nil {
		return w, err
	}
	if gap := lengths["GAP"]; gap != nil {
		w.Gap, err = s.gap(gap)
		return w, err
	}
	millis := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(lengths)) {
		length, err := s.length(name, lengths[name])
		if err != nil {
			return w, err
		}
		value, constant := length.ConstantValue()
		if !constant || value.IsNull(0) {
			return w, lengths[name].Position().Errorf("a window's %s must be a constant, and not NULL", strings.ToLower(name))
		}
		millis[name] = value.Ints[0]
	}
	w.Fixed = windowing.Fixed{SizeMillis: millis["SIZE"], StepMillis: millis["SIZE"], OffsetMillis: millis["OFFSET"], Cumulative: lengths["STEP"] != nil}
	if lengths["SLIDE"] != nil || lengths["STEP"] != nil {
		w.Fixed.StepMillis = millis["SLIDE"] + millis["STEP"]
	}
	return w, at.Wrap(w.Fixed.Validate())
}

// windowTime returns nil for processing time.
func (s *scope) windowTime(e ast.Expr) (*expr.Expr, error) {
	time, err := s.bind(e)
	switch {
	case err != nil:
		return nil, err
	case s.node.Describe(time).IsProcessingTime():
		return nil, nil
	case !time.Type.IsTimestamp():
		return nil, e.Position().Errorf("windows need a TIMESTAMP or TIMESTAMP_LTZ, and %s is %s; use a column with a WATERMARK, "+
			"which can be computed, as by TO_TIMESTAMP_LTZ(millis, 3)", time, time.Type)
	case time.Type.Precision > 3:
		return s.cast(e, time, types.Type{Kind: time.Type.Kind, Precision: 3})
	}
	return time, nil
}

func (s *scope) length(name string, e ast.Expr) (*expr.Expr, error) {
	length, err := s.bind(e)
	switch {
	case err != nil:
		return nil, err
	case length.Type.Kind == types.KindIntervalMonths:
		return nil, e.Position().Errorf("a window's %s cannot be in months or years, whose length varies; "+
			"use days, or GROUP BY FLOOR(time TO MONTH)", strings.ToLower(name))
	case length.Type.Kind != types.KindIntervalMillis:
		return nil, e.Position().Errorf("a window's %s must be an interval, and this is %s; write INTERVAL '10' MINUTE or, "+
			"in window() and session_window(), '10 minutes'", strings.ToLower(name), length.Type)
	}
	return length, nil
}

func (s *scope) gap(e ast.Expr) (*expr.Expr, error) {
	gap, err := s.length("GAP", e)
	if err != nil {
		return nil, err
	}
	if value, constant := gap.ConstantValue(); constant && (value.IsNull(0) || value.Ints[0] <= 0 || value.Ints[0] > windowing.MaxLengthMillis) {
		return nil, e.Position().Errorf("a session's gap must be an interval from 1 ms to 10,000 years")
	}
	return gap, nil
}
