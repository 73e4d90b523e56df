package parser

import (
	"cmp"
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
)

// behaviour is what a JSON function does ON EMPTY or ON ERROR.
type behaviour struct {
	action   string
	fallback ast.Expr // The value of DEFAULT.
}

// jsonPathArguments turns the clauses of JSON_VALUE, JSON_QUERY and JSON_EXISTS into a fixed list of arguments.
func (p *parser) jsonPathArguments(function string) []ast.Expr {
	at, document := p.pos(), p.expr()
	p.expect(",")
	args := []ast.Expr{document, p.expr()}
	if function == "JSON_EXISTS" {
		onError := p.acceptOne("TRUE", "FALSE", "UNKNOWN", "ERROR")
		if onError != "" {
			p.expect("ON", "ERROR")
		}
		return append(args, keyword(at, cmp.Or(onError, "FALSE")))
	}
	returning := types.String
	if p.accept("RETURNING") {
		returning = p.dataType()
	}
	args = append(args, &ast.Cast{Pos: at, Value: null(at), To: returning})
	if function == "JSON_QUERY" {
		args = append(args, keyword(at, p.jsonWrapper()))
		onEmpty, onError := p.behaviours("NULL", "ERROR", "EMPTY")
		return append(args, keyword(at, onEmpty.action), keyword(at, onError.action))
	}
	onEmpty, onError := p.behaviours("NULL", "ERROR", "DEFAULT")
	return append(args, keyword(at, onEmpty.action), onEmpty.fallback, keyword(at, onError.action), onError.fallback)
}

func (p *parser) jsonWrapper() string {
	wrapper := p.acceptOne("WITHOUT", "WITH")
	if wrapper == "" {
		return "WITHOUT"
	}
	if wrapper == "WITH" {
		wrapper = cmp.Or(p.acceptOne("CONDITIONAL", "UNCONDITIONAL"), "UNCONDITIONAL")
	}
	p.accept("ARRAY")
	p.expect("WRAPPER")
	return wrapper
}

func (p *parser) behaviours(actions ...string) (onEmpty, onError behaviour) {
	usual := behaviour{"NULL", null(p.pos())}
	onEmpty, onError = usual, usual
	for action := p.acceptOne(actions...); action != ""; action = p.acceptOne(actions...) {
		chosen := behaviour{action, usual.fallback}
		switch action {
		case "DEFAULT":
			chosen.fallback = p.expr()
		case "EMPTY":
			chosen.action += " " + p.expectOne("ARRAY", "OBJECT")
		}
		if p.expect("ON"); p.expectOne("EMPTY", "ERROR") == "EMPTY" {
			onEmpty = chosen
		} else {
			onError = chosen
		}
	}
	return onEmpty, onError
}

// jsonParts reads the members of an object or the elements of an array, and puts what to do with NULL before them.
func (p *parser) jsonParts(function string) []ast.Expr {
	at, object, onNull := p.pos(), strings.HasPrefix(function, "JSON_OBJECT"), "ABSENT"
	if object {
		onNull = "NULL"
	}
	var parts []ast.Expr
	for more := !p.sees(")") && p.peek(1).key != "ON"; more; more = p.accept(",") {
		if object {
			if p.peek(1).key != "VALUE" {
				p.accept("KEY")
			}
			parts = append(parts, p.expr())
			p.expectOne("VALUE", ":")
		}
		parts = append(parts, p.expr())
	}
	if chosen := p.acceptOne("NULL", "ABSENT"); chosen != "" {
		p.expect("ON", "NULL")
		onNull = chosen
	}
	return append([]ast.Expr{keyword(at, onNull)}, parts...)
}
