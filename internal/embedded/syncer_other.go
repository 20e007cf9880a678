//go:build !linux

package embedded

import "errors"

// syncer needs a system that says at once which files have changed. Here the server syncs each message.
type syncer struct{}

func newSyncer(storeFolder) (*syncer, error) { return nil, errors.ErrUnsupported }

func (*syncer) close() error { return errors.ErrUnsupported }
func (*syncer) sync() error  { return errors.ErrUnsupported }
