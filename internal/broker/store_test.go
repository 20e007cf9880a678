package broker

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

func TestOnlyARefusalThatHoldsForAllReplicasIsFinal(t *testing.T) {
	atMaxBytes := &jetstream.APIError{ErrorCode: codeStreamFull, Description: "maximum bytes exceeded"}
	for name, c := range map[string]struct {
		err      error
		replicas int
		final    bool
	}{
		"a full account":           {&jetstream.APIError{ErrorCode: codeAccountFull}, 3, true},
		"a lone stream's limit":    {atMaxBytes, 1, true},
		"the limit of one replica": {atMaxBytes, 3, false},
		"a write that has failed":  {&jetstream.APIError{ErrorCode: codeStreamFull, Description: "no space left on device"}, 1, false},
		"no answer":                {context.DeadlineExceeded, 1, false},
	} {
		if final := (Store{Deployment: &wire.Deployment{Replicas: c.replicas}}).NeverStores(c.err); final != c.final {
			t.Errorf("%s: that it is final is %t", name, final)
		}
	}
}
