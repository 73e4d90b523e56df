package sqltest

import (
	"fmt"
	"regexp"
	"strings"
)

// A random query is one text for two dialects. Where they differ it has «Millrace's¦DuckDB's», which can nest.
var fork = regexp.MustCompile(`«([^«¦»]*)¦([^«¦»]*)»`)

const (
	forMillrace = "$1"
	forDuckDB   = "$2"
)

func spell(text, dialect string) string {
	for strings.Contains(text, "«") {
		text = fork.ReplaceAllString(text, dialect)
	}
	return text
}

func lasting(ticks int) string {
	return fmt.Sprintf("INTERVAL «'%d.%03d' SECOND¦%d MILLISECOND»", ticks*tickMillis/1000, ticks*tickMillis%1000, ticks*tickMillis)
}

// grammar has the forms of each kind of expression, the simplest first. In a form, {kind} is another expression, @ is
// a table, and {kind 1} is the same expression wherever it comes. A DOUBLE is a few quarters, so that sums are exact.
var grammar = map[string]struct {
	leaves int
	forms  []string
}{
	"digit": {4, []string{"1", "2", "3", "5"}},
	"int": {5, []string{"@.k", "@.v", "@.k", "@.v", "{digit}",
		"({int} + {int})", "({int} - {int})", "({int} * {digit})", "(- {int})", "MOD({int}, {digit})", "({int} «/¦//» {digit})", "ABS({int})",
		"COALESCE({int}, {int})", "NULLIF({int}, {int})", "CASE WHEN {bool} THEN {int} ELSE {int} END", "CASE {int} WHEN 1 THEN {int} WHEN 2 THEN 0 END",
		"«CHAR_LENGTH¦length»({text})", "POSITION('b' IN {text})", "EXTRACT(SECOND FROM @.ts)", "CAST(FLOOR({decimal}) AS BIGINT)",
		"CAST(ROUND({decimal}, 0) AS BIGINT)", "IF({bool}, {int}, {int})", "CAST(NULL AS INT)",
		"«GREATEST({int 1}, {int 2})¦(GREATEST({int 1}, {int 2}) + 0 * {int 1} * {int 2})»"}},
	"text": {3, []string{"@.s", "@.s", "CAST('ab' AS STRING)",
		"UPPER({text})", "LOWER({text})", "({text} || {text})", "SUBSTRING({text} FROM {digit} FOR 2)", "TRIM({text})", "REPLACE({text}, 'a', 'bb')",
		"CAST({int} AS STRING)", "COALESCE({text}, 'none')", "CASE WHEN {bool} THEN {text} ELSE 'no' END", "REVERSE({text})", "LEFT({text}, 1)"}},
	"decimal": {3, []string{"@.d", "@.d", "0.35",
		"({decimal} + {decimal})", "({decimal} - {int})", "({decimal} * {digit})", "ABS({decimal})", "COALESCE({decimal}, 1.5)",
		"CASE WHEN {bool} THEN {decimal} ELSE {int} END"}},
	"double": {1, []string{"@.f", "({double} + {double})", "({double} * {digit})", "CAST({int} AS DOUBLE)", "COALESCE({double}, {double})"}},
	"order":  {6, []string{"=", "<>", "<", "<=", ">", ">="}},
	"bool": {5, []string{"{int} {order} {int}", "@.v > {digit}", "@.k IS NOT NULL", "{text} {order} {text}", "{decimal} {order} {decimal}",
		"({bool} AND {bool})", "({bool} OR {bool})", "({bool} OR {bool})", "NOT ({bool})", "({int}) IS NULL", "{int} BETWEEN 0 AND {digit}",
		"{int} IN (0, 2, {int})", "{int} NOT IN (1, 4)", "{text} LIKE '%b%'", "{text} NOT LIKE '_'", "({int} IS DISTINCT FROM {int})",
		"(({bool}) IS NOT TRUE)", "{double} {order} {int}", "{decimal} {order} {int}"}},

	"filter":   {3, []string{"", "", " FILTER (WHERE {bool})"}},
	"distinct": {3, []string{"", "", "DISTINCT "}},
	"extreme":  {2, []string{"MIN", "MAX"}},
	"int of many": {6, []string{"COUNT(*){filter}", "COUNT({distinct}{int}){filter}", "COUNT({distinct}{text})", "SUM({distinct}{int}){filter}",
		"{extreme}({int}){filter}", "«AVG({int 1})¦trunc(AVG({int 1}))»"}},
	"text of many":    {1, []string{"{extreme}({text}){filter}"}},
	"decimal of many": {2, []string{"SUM({distinct}{decimal}){filter}", "{extreme}({decimal})"}},
	"double of many":  {2, []string{"SUM({double})", "{extreme}({double}){filter}"}},
}

var placeholder = regexp.MustCompile(`\{([a-z ]+?)( \d)?\}|@`)

// expand fills a form with random expressions over some tables.
func (d dice) expand(form string, tables ...string) string {
	return d.expandTo(d.IntN(3), form, tables)
}

func (d dice) expandTo(depth int, form string, tables []string) string {
	repeated := map[string]string{}
	return placeholder.ReplaceAllStringFunc(form, func(found string) string {
		parts := placeholder.FindStringSubmatch(found)
		if found == "@" {
			return d.oneOf(tables...)
		}
		if _, known := repeated[found]; !known || parts[2] == "" {
			rule := grammar[parts[1]]
			if depth <= 0 {
				rule.forms = rule.forms[:rule.leaves]
			}
			repeated[found] = d.expandTo(depth-1, d.oneOf(rule.forms...), tables)
		}
		return repeated[found]
	})
}

// selection is a form for each column.
type selection [6]string

var columnKinds = selection{"int", "int", "text", "decimal", "double"}

// passing chooses columns of the tables in scope, or now and then computes them.
func (d dice) passing(computedPercent int, time string) (s selection) {
	for i, name := range columnNames {
		if s[i] = "@." + name; name == "ts" {
			s[i] = time
		} else if d.chance(computedPercent) {
			s[i] = "{" + columnKinds[i] + "}"
		}
	}
	return s
}

// aggregating computes an aggregate for each column but the time.
func aggregating(time string) (s selection) {
	for i, kind := range columnKinds {
		s[i] = "{" + kind + " of many}"
	}
	s[len(s)-1] = time
	return s
}

var plainColumn = regexp.MustCompile(`^\w\.(\w+)$`)

// list writes a SELECT list whose columns have their usual names and types.
func (d dice) list(s selection, tables ...string) string {
	items := make([]string, len(s))
	for i, form := range s {
		item, name := d.expand(form, tables...), columnNames[i]
		if plain := plainColumn.FindStringSubmatch(item); name != "ts" && (plain == nil || plain[1] != name) {
			item = fmt.Sprintf("CAST(%s AS %s)", item, columnTypes[i])
		}
		items[i] = item + " AS " + name
	}
	return strings.Join(items, ", ")
}
