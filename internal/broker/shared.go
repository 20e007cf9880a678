package broker

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go/jetstream"
)

// sharedAge is how long a stream that Riffle creates on users' subjects keeps messages.
const sharedAge = 7 * 24 * time.Hour

var notInStream = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// SharedStream returns the name of the stream that CreateShared creates on a subject. It refuses a subject that is not users' own.
func SharedStream(subject string) (string, error) {
	for _, reserved := range []string{"riffle.>", "_riffle.>", "_INBOX.>", "$JS.>", "$KV.>", "$SYS.>"} {
		if Overlap(subject, reserved) {
			return "", Unfit("a stream on %s would also capture %s; start the subject with a name of your own", subject, reserved)
		}
	}
	readable := strings.Trim(notInStream.ReplaceAllString(subject, "-"), "-")
	return fmt.Sprintf("riffle-in-%s-%08x", readable[:min(len(readable), 40)], uint32(xxhash.Sum64String(subject))), nil
}

// CreateShared creates a stream on users' subjects, and reports whether another deploy was first. When
// full it drops its oldest messages, which a lane sees. It has no acks by which to refuse new ones.
func (s Store) CreateShared(ctx context.Context, name, subject string, maxBytes int64) (existed bool, err error) {
	// With acks, the stream would answer requests that are meant for a service on these subjects.
	config := jetstream.StreamConfig{Name: name, Description: "Shared input of Riffle jobs", AllowDirect: true,
		Subjects: []string{subject}, NoAck: true, MaxAge: sharedAge, MaxBytes: maxBytes, Replicas: s.Replicas}
	err = contended(ctx, func() error {
		_, err := attempt(ctx, s.Conn, func(ctx context.Context) (jetstream.Stream, error) { return s.js.CreateStream(ctx, config) })
		if hasCode(err, jetstream.JSErrCodeStreamNameInUse) {
			existed = true
			_, err = s.streamInfo(ctx, name)
		}
		return err
	})
	if err == nil && !existed {
		err = s.storeSettings(ctx, name)
	}
	if err != nil {
		return existed, fmt.Errorf("cannot create a stream for %s: %w", subject, err)
	}
	return existed, nil
}
