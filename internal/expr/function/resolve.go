package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// Resolved is a call that has been checked.
type Resolved struct {
	Call      // With defaults added, and the final types.
	Form      Form
	Variation Variation
	NewKernel func() kernel.Kernel
}

// Resolve chooses the first overload that suits a call.
func Resolve(overloads []Definition, call Call) (*Resolved, error) {
	var accepted []string
	for _, overload := range overloads {
		s, err := parseSignature(overload.Signature)
		if err != nil {
			return nil, err
		}
		fitted := call.clone()
		if !s.fit(fitted) {
			accepted = append(accepted, overload.Signature[strings.IndexByte(overload.Signature, '('):len(overload.Signature)-len(s.result)-1])
			continue
		}
		var resolved *Resolved
		if err = s.unify(fitted); err == nil {
			fitted.Name = overload.Names()[0]
			resolved, err = overload.Resolve(*fitted)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot apply %s: %w", call.describe(), err)
		}
		return resolved, nil
	}
	return nil, fmt.Errorf("cannot apply %s; it takes %s", call.describe(), strings.Join(accepted, " or "))
}

// Resolve binds a call whose arguments are known to suit.
func (d Definition) Resolve(call Call) (*Resolved, error) {
	bound := call.clone()
	if _, err := d.Bind(bound); err != nil {
		return nil, err
	}
	return &Resolved{*bound, d.Form, d.Variation, func() kernel.Kernel {
		k, _ := d.Bind(call.clone()) // It succeeded above.
		return k
	}}, nil
}

func (c *Call) clone() *Call {
	copied := *c
	copied.Args, copied.Constants = slices.Clone(c.Args), slices.Clone(c.Constants)
	return &copied
}

func (c *Call) describe() string {
	const most = 8
	var names []string
	for _, arg := range c.Args[:min(len(c.Args), most)] {
		names = append(names, arg.String())
	}
	if len(c.Args) > most {
		names = append(names, "...")
	}
	return fmt.Sprintf("%s to (%s)", c.Name, strings.Join(names, ", "))
}
