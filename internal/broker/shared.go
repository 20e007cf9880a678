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

func (c *Conn) createShared(ctx context.Context, subject string, d *draft) (jetstream.Stream, error) {
	for _, reserved := range []string{"riffle.>", "_riffle.>", "_INBOX.>", "$JS.>", "$KV.>", "$SYS.>"} {
		if overlap(subject, reserved) {
			return nil, unfit("a stream on %s would also capture %s; start the subject with a name of your own", subject, reserved)
		}
	}
	readable := strings.Trim(notInStream.ReplaceAllString(subject, "-"), "-")
	name := fmt.Sprintf("riffle-in-%s-%08x", readable[:min(len(readable), 40)], uint32(xxhash.Sum64String(subject)))
	// With acks, the stream would answer requests that are meant for a service on these subjects.
	stream, err := d.addShared(ctx, jetstream.StreamConfig{Name: name, Description: "Shared input of Riffle jobs", AllowDirect: true,
		Subjects: []string{subject}, NoAck: true, MaxAge: sharedAge, Replicas: d.Replicas})
	if err != nil {
		return nil, fmt.Errorf("cannot create a stream for %s: %w", subject, err)
	}
	return stream, nil
}
