package join

import "github.com/millrace-engine/millrace/internal/operators"

// Wake implements [operators.Sleeper]. Rows whose time is up emit nothing, and are freed before the next can meet them.
func (*Regular) Wake() operators.Wake { return operators.AtEnd }
