package jobtest

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// messages are those of a test that have yet to be read.
type messages []*task.Message

func (all *messages) next(context.Context) (*task.Message, error) {
	if len(*all) == 0 {
		return nil, io.EOF
	}
	m := (*all)[0]
	*all = (*all)[1:]
	return m, nil
}

// messages returns the test's, each once for every input that would read it.
func (t *testRun) messages() (all messages, _ error) {
	for number, given := range t.test.Messages {
		before := len(all)
		for _, in := range t.job.Inputs {
			subject := slices.IndexFunc(in.Live.Subjects, func(filter string) bool { return broker.Covers(filter, given.Subject) })
			// A job with one input and no subjects has them from its stream, or takes records on its own.
			if subject < 0 && (in.Live.Subjects != nil || len(t.job.Inputs) > 1) {
				continue
			}
			original := &task.Original{Sequence: wire.Sequence(number + 1), Tokens: in.Live.TokensOf(max(subject, 0))}
			m := task.Relayed(in.Name, given.Subject, given.Headers, given.Data, original)
			if given.IsJSON {
				m.Header.Format = format.JSONL
			}
			all = append(all, m)
		}
		if len(all) == before {
			return nil, fmt.Errorf("line %d: none of the job's `subjects` matches %s", given.Line, given.Subject)
		}
	}
	return all, nil
}
