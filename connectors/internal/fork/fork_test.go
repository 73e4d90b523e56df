package fork

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEachDoesAllOfItsWorkAndGivesTheFirstError(t *testing.T) {
	done := make([]int, 100)
	err := Each(len(done), LeastBytes, func(i int) error {
		if done[i]++; i%30 == 29 {
			return fmt.Errorf("number %d", i)
		}
		return nil
	})
	if fmt.Sprint(err) != "number 29" || slices.Min(done) != 1 || slices.Max(done) != 1 {
		t.Errorf("it gave %v, having done %v", err, done)
	}
}

func TestAPanicIsAnError(t *testing.T) {
	for _, err := range []error{Start(func() error { panic("broken") })(), Each(9, LeastBytes, func(int) error { panic("broken") })} {
		if !strings.HasPrefix(fmt.Sprint(err), "panic: broken") {
			t.Errorf("it gave %v", err)
		}
	}
}
