// Package releasetest has only tests. They open what each release stored, which is kept in testdata, and carry on from
// it; and they restore damaged copies of it, which has every kind of state.
//
// To store what this release does, beside what earlier ones did:
//
//	go test ./internal/releasetest -run Store -store
package releasetest
