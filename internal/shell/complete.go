package shell

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/types"
)

var keywords = strings.Fields(`ALL ALTER AND ARRAY AS ASC BEGIN BETWEEN BIGINT BOOLEAN BY BYTES CASE CAST CATALOG CATALOGS
	COLUMNS CREATE CROSS CUBE CUMULATE CURRENT DATABASE DATABASES DATE DAY DECIMAL DEFINE DESC DESCRIBE DESCRIPTOR DISTINCT
	DOUBLE DROP ELSE END ENFORCED EXCEPT EXECUTE EXISTS EXPLAIN FALSE FETCH FILTER FLOAT FOR FROM FULL FUNCTION FUNCTIONS
	GROUP GROUPING HAVING HOP HOUR IF IN INNER INSERT INT INTERSECT INTERVAL INTO IS JOIN KEY LATERAL LEFT LIKE LIMIT MAP
	MATCH_RECOGNIZE MEASURES METADATA MINUTE MONTH NOT NULL OF OFFSET ON OR ORDER OUTER OVER OVERWRITE PARTITION PATTERN
	PRECEDING PRIMARY RANGE RESET RIGHT ROLLUP ROW ROWS SECOND SELECT SESSION SET SETS SHOW STATEMENT STRING SYSTEM_TIME
	TABLE TABLES TEMPORARY THEN TIME TIMESTAMP TIMESTAMP_LTZ TRUE TUMBLE UNBOUNDED UNION UNNEST USE USING VALUES VIEW VIEWS
	WATERMARK WHEN WHERE WINDOW WITH YEAR`)

// beforeTables are the words that the name of a table, or a file's path, follows.
var beforeTables = []string{"FROM", "JOIN", "INTO", "OVERWRITE", "TABLE", "VIEW", "DESCRIBE"}

var wordStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^[\\pL_$`']")
})

// Complete returns the start of a word that comes just before the cursor, and the words that it could become.
func Complete(session *sql.Session, before, after string) (stem string, words []string) {
	tokens := token().FindAllString(before, -1)
	if len(tokens) == 0 || !strings.HasSuffix(before, tokens[len(tokens)-1]) {
		tokens = append(tokens, "")
	}
	back := func(n int) string { return append([]string{"", "", ""}, tokens...)[len(tokens)+2-n] }
	switch stem = back(0); {
	case stem == ".": // The editor needs a stem, or it takes all that follows the last space.
		for _, name := range columns(session, before+after, back(1)) {
			words = append(words, "."+name)
		}
		return stem, words
	case !wordStart().MatchString(stem) && stem != "":
		return "", nil
	case back(1) == ".":
		words = columns(session, before+after, back(2))
	case slices.Contains(beforeTables, strings.ToUpper(back(1))):
		words = slices.Concat(spellAll(session.Tables()), spellAll(session.Views()), paths(stem))
	case stem == "":
		words = columns(session, before+after, "")
	default:
		words = slices.Concat(columns(session, before+after, ""), inCaseOf(stem, slices.Concat(keywords, session.Functions())))
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(strings.ToLower(word), strings.ToLower(stem)) })
	slices.Sort(words)
	return stem, slices.Compact(words)
}

func inCaseOf(stem string, words []string) []string {
	if stem == strings.ToLower(stem) {
		for i, word := range words {
			words[i] = strings.ToLower(word)
		}
	}
	return words
}

// columns lists those of the tables and files that a text names. With a qualifier, it lists those of that table or alias.
func columns(session *sql.Session, text, qualifier string) (names []string) {
	tokens, tables := token().FindAllString(text, -1), slices.Concat(session.Tables(), session.Views())
	for i, name := range tokens {
		isFile := name[0] == '\'' && i > 0 && slices.Contains(beforeTables, strings.ToUpper(tokens[i-1]))
		if !isFile && !slices.Contains(tables, strings.Trim(name, "`")) {
			continue
		}
		aliases := slices.Clone(tokens[i:min(i+3, len(tokens))])
		if len(aliases) == 3 && !strings.EqualFold(aliases[1], "AS") {
			aliases = aliases[:2]
		}
		if query := parseQuery("SELECT * FROM " + name); query != nil && (qualifier == "" || slices.Contains(aliases, qualifier)) {
			fields, _ := session.Columns(query) // A table that is at fault offers nothing.
			names = append(names, spellAll(types.Names(fields))...)
		}
	}
	return names
}

func parseQuery(text string) *ast.Query {
	statements, _ := parser.Parse("", text)
	if len(statements) != 1 {
		return nil
	}
	query, _ := statements[0].(*ast.Query)
	return query
}

// spellAll puts backticks round the names that need them, and leaves out any that could drive the terminal.
func spellAll(names []string) (spelt []string) {
	for _, name := range names {
		if token().FindString(name) != name || parseQuery("SELECT 1 AS "+name) == nil {
			name = ast.Quote(name)
		}
		if !control.MatchString(name) {
			spelt = append(spelt, name)
		}
	}
	return spelt
}

var control = regexp.MustCompile(`\p{Cc}`)

// paths lists, as strings, what is in the folder that an unfinished string leads to.
func paths(stem string) (found []string) {
	path, quoted := strings.CutPrefix(stem, "'")
	if !quoted {
		return nil
	}
	folder, _ := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // One that cannot be read offers nothing.
	for _, entry := range entries {
		end := "'"
		if entry.IsDir() {
			end = "/"
		}
		if name := entry.Name(); name[0] != '.' && !control.MatchString(name) {
			found = append(found, "'"+folder+strings.ReplaceAll(name, "'", "''")+end)
		}
	}
	return found
}
