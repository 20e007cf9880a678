package broker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// violations has those who must hear of every publish that the server refuses. The connection's last error shows only one.
type violations struct {
	mu      sync.Mutex
	watches []*violationWatch
}

// violationWatch has the violations since it began, under the lock of its owner.
type violationWatch struct {
	owner *violations
	heard []error
}

// hear is the connection's handler of errors. The library calls it in their order, some time after each.
func (v *violations) hear(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, w := range v.watches {
		w.heard = append(w.heard, err)
	}
}

func (v *violations) watch() *violationWatch {
	v.mu.Lock()
	defer v.mu.Unlock()
	w := &violationWatch{owner: v}
	v.watches = append(v.watches, w)
	return w
}

func (w *violationWatch) stop() {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	w.owner.watches = slices.DeleteFunc(w.owner.watches, func(other *violationWatch) bool { return other == w })
}

// through waits until it has heard of a violation, unless that is nil, and returns all so far.
func (w *violationWatch) through(ctx context.Context, last error) ([]error, error) {
	for {
		w.owner.mu.Lock()
		heard := w.heard
		w.owner.mu.Unlock()
		if last == nil || slices.Contains(heard, last) {
			return heard, nil
		}
		if err := Sleep(ctx, time.Millisecond); err != nil {
			return nil, err
		}
	}
}
