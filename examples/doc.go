// Package examples holds scripts to try, each of which a test runs. Run them from the root of the repository.
package examples
