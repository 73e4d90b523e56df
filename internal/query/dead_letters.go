package query

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/deadletter"
	"github.com/millrace-engine/millrace/internal/types"
)

// DeadLetters returns a job's latest dead letters, newest first, and a notice if some may be missing.
func (s *Service) DeadLetters(ctx context.Context, name string, limit int) (letters []deadletter.Letter, notice string, err error) {
	job, err := s.runtime.Entry(ctx, name)
	if err != nil {
		return nil, "", err
	}
	silent, err := s.runtime.DeadLetters(ctx, job, limit, func(file string, lines []byte) error {
		some, err := deadletter.Decode(file, lines)
		letters = append(letters, some...)
		return err
	})
	slices.SortStableFunc(letters, func(a, b deadletter.Letter) int { return a.SeenAt.Compare(b.SeenAt) })
	if slices.Reverse(letters); len(silent) > 0 {
		notice = silence(silent)
	}
	return letters[:min(limit, len(letters))], notice, err
}

func silence(nodes []string) string {
	return "any dead letters on " + strings.Join(nodes, " and ") + " are left out, for want of an answer from there"
}

// deadLettersTable is the name under which a query finds its job's dead letters, unless a result has it.
const deadLettersTable = "dead_letters"

func (v *view) deadLetters() connectors.Source {
	return made{deadLettersTable, func(ctx context.Context) (func(take) error, error) {
		return func(take take) error {
			rows := column.NewBatch(types.Of(actors.DeadLetterColumns))
			silent, err := v.runtime.DeadLetters(ctx, v.Job, 0, func(file string, lines []byte) error {
				letters, err := deadletter.Decode(file, lines)
				if err != nil {
					return err
				}
				rows.Reset()
				for _, letter := range letters {
					appendLetter(rows, letter)
				}
				return take(rows)
			})
			if len(silent) > 0 {
				v.note("%s", silence(silent))
			}
			return err
		}, nil
	}}
}

func appendLetter(rows *column.Batch, letter deadletter.Letter) {
	to := rows.Columns
	rows.Len++
	to[0].AppendString(letter.Reason)
	if letter.Source != nil && letter.Line != nil {
		to[1].AppendString(*letter.Source)
		to[2].Ints = append(to[2].Ints, *letter.Line)
	} else {
		to[1].AppendNull()
		to[2].AppendNull()
	}
	to[3].AppendString(letter.Cause)
	to[4].AppendString(letter.Record)
	to[5].Ints = append(to[5].Ints, letter.SeenAt.UnixMilli())
}
