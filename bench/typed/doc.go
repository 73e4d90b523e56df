// Package typed times jobs of package stream against the same jobs in SQL, and tests that the two agree.
//
//	go test ./bench/typed -run '^$' -bench . -benchtime 3x [-sentences DIR -pageviews DIR]
//
// Each folder holds CSV files in event-time order to within two seconds. Without them, it generates its own.
package typed
