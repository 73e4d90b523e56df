// Package sqltest runs SQL scripts end to end, in several ways that must all give one answer: straight through; with
// chunks of a few bytes and batches of one row; and stopped at seeded points, restored from a snapshot and rescaled.
//
// Each file in testdata is one case, in txtar form. Its sections are job.sql, any input files, and what is expected:
//
//	want          the table that the last SELECT leaves, as JSON Lines in any order
//	dead-letters  a line "REASON FILE:LINE" for each late row and bad record; without it there must be none
//	error         text that the failure must contain, a line at a time
//
// A line of the leading comment can be one of:
//
//	append-only   no row is retracted
//	ordered       the rows come in the order of want
//	approximate   fractions are compared to nine digits, since the order of a floating-point sum is not fixed
//
// TestRandomQueries makes up queries and their data from -seed, and shows one that fails in the same form. -queries
// says how many, and -duckdb names a Python whose DuckDB must give the same answers:
//
//	go test ./internal/sqltest -run Random -duckdb python3
package sqltest
