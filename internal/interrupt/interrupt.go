// Package interrupt lets a context end the wait for a call that cannot be cancelled, such as a read
// from a terminal or a write to a pipe.
package interrupt

import "context"

// Call returns when f does or ctx ends. f is then left to end with the process, and keeps what it uses.
func Call[T any](ctx context.Context, f func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := f()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
