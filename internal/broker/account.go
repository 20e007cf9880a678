package broker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's codes for a stream or a consumer that it will not create.
const (
	codeNoPeers          jetstream.ErrorCode = 10005
	codeTooManyConsumers jetstream.ErrorCode = 10026
	codeTooManyStreams   jetstream.ErrorCode = 10027
	codeCannotReserve    jetstream.ErrorCode = 10047
	codeSubjectsOverlap  jetstream.ErrorCode = 10065
	codeNotClustered     jetstream.ErrorCode = 10074
	codeNoTier           jetstream.ErrorCode = 10120
)

const (
	// UsualReplicas is the default, where there are so many servers.
	UsualReplicas = 3
	// contendedFor outlasts another command's hold on room, a name or a subject, and the second for
	// which a cluster may still count room that is free again.
	contendedFor = 3 * time.Second
	// unheardFor is how long the servers of a cluster that is starting may take to hear from each other.
	unheardFor = 15 * time.Second
)

// ErrDoesNotFit is in the error for a job that the server's limits or its other streams leave no place for.
var ErrDoesNotFit = errors.New("the job does not fit")

var errNoTier = errors.New("the account has no file storage in the tier")

// DoesNotFit returns an ErrDoesNotFit with its cause.
func DoesNotFit(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrDoesNotFit, fmt.Errorf(format, args...))
}

// AccountLimits is the account's limits and use, for streams with some number of replicas.
type AccountLimits struct {
	Replicas int
	// Copies is how many times a stream's bytes count against MaxBytes. A tier's limit counts them once.
	Copies int64

	// MaxBytes limits all file storage, unless it is negative.
	MaxBytes int64
	// The other limits hold if they are above 0. MaxStreamBytes and MaxConsumers are for each stream.
	MaxStreamBytes           int64
	MaxStreams, MaxConsumers int
	// NeedsMaxBytes is set if every stream must have a max_bytes.
	NeedsMaxBytes bool

	Streams                    int
	StoredBytes, ReservedBytes int64
}

func newAccountLimits(tier jetstream.Tier, replicas int, copies int64) *AccountLimits {
	limits := tier.Limits
	return &AccountLimits{Replicas: replicas, Copies: copies, MaxBytes: limits.MaxStore, MaxStreamBytes: limits.StoreMaxStreamBytes,
		MaxStreams: limits.MaxStreams, MaxConsumers: limits.MaxConsumers, NeedsMaxBytes: limits.MaxBytesRequired,
		Streams: tier.Streams, StoredBytes: int64(tier.Store), ReservedBytes: int64(tier.ReservedStore)}
}

func (c *Conn) accountLimits(ctx context.Context, replicas int) (*AccountLimits, error) {
	info, err := attempt(ctx, c, c.js.AccountInfo)
	if err != nil {
		return nil, fmt.Errorf("cannot read the account's limits: %w", err)
	}
	if len(info.Tiers) == 0 {
		return newAccountLimits(info.Tier, replicas, int64(replicas)), nil
	}
	tier := info.Tiers[fmt.Sprint("R", replicas)]
	if tier.Limits.MaxStore == 0 {
		return nil, fmt.Errorf("%w R%d", errNoTier, replicas)
	}
	tier.Store /= uint64(replicas)
	if single := info.Tiers["R1"].Limits; single.MaxStore != 0 {
		// A consumer counts in the tier of its own replicas.
		tier.Limits.MaxConsumers = single.MaxConsumers
	}
	return newAccountLimits(tier, replicas, 1), nil
}

// LimitsStorage reports whether the account has a limit of its own on file storage.
func (a *AccountLimits) LimitsStorage() bool { return a.MaxBytes >= 0 }

// Room estimates how many more bytes a stream can set aside. The server adds up what is set aside
// without regard to replicas, so this takes all streams to have as many.
func (a *AccountLimits) Room() int64 {
	if !a.LimitsStorage() {
		return math.MaxInt64
	}
	return max(a.MaxBytes-max(a.StoredBytes, a.ReservedBytes*a.Copies), 0) / a.Copies
}

// Refuses reports whether the account's limit is sure to refuse a stream with a max_bytes.
func (a *AccountLimits) Refuses(bytes int64) bool {
	return a.LimitsStorage() && bytes*a.Copies > max(a.MaxBytes-max(a.StoredBytes, a.ReservedBytes), 0)
}

// Capped returns a max_bytes that one stream may have.
func (a *AccountLimits) Capped(bytes int64) int64 {
	if a.MaxStreamBytes > 0 {
		return min(bytes, a.MaxStreamBytes)
	}
	return bytes
}

// Limit is one of JetStream's.
type Limit int

// The limits for which a request is refused.
const (
	NoLimit Limit = iota
	StreamCount
	AccountStorage
	ServerStorage
	StreamStorage
)

// LimitBehind returns the limit that a refusal names. See also CannotReserve, whose errors name none.
func LimitBehind(err error) Limit {
	switch {
	case hasCode(err, codeTooManyStreams):
		return StreamCount
	case hasCode(err, codeAccountFull):
		return AccountStorage
	case hasCode(err, codeServerFull):
		return ServerStorage
	case hasCode(err, codeStreamFull):
		return StreamStorage
	}
	return NoLimit
}

// WithReplicas calls create for the given number of replicas or, for 0, for fewer and fewer until
// JetStream has the servers for them. Only trying shows that: a lone leaf node reports a cluster's
// name, and the JetStream that answers may be a hub's.
func (c *Conn) WithReplicas(ctx context.Context, wanted int, create func(*AccountLimits) error) error {
	try := func(replicas int) error {
		return contended(ctx, func() error {
			a, err := c.accountLimits(ctx, replicas)
			if err != nil {
				return err
			}
			return create(a)
		})
	}
	if wanted > 0 {
		err := try(wanted)
		if LacksServers(err) {
			return DoesNotFit("it has `replicas: %d`, which JetStream cannot give: %w", wanted, err)
		}
		return err
	}
	for replicas := UsualReplicas; ; replicas-- {
		if err := try(replicas); replicas == 1 || !LacksServers(err) {
			return err
		}
	}
}

// createConsumer creates a consumer with one replica or, if the account has no tier for that, with as many as its stream.
func (c *Conn) createConsumer(ctx context.Context, stream string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	config.Replicas = 1
	consumer, err := c.js.CreateConsumer(ctx, stream, config)
	if !hasCode(err, codeNoTier) {
		return consumer, err
	}
	info, err := c.streamInfo(ctx, stream)
	if err != nil {
		return nil, err
	}
	config.Replicas = info.Config.Replicas
	return c.js.CreateConsumer(ctx, stream, config)
}

// LacksServers reports whether fewer replicas are all that can be had. A server that is only away
// or full is no reason for a job to be less safe for good.
func LacksServers(err error) bool {
	passing := lacksNewsOfServer(err) || CannotReserve(err)
	return errors.Is(err, errNoTier) || hasCode(err, codeNotClustered) || hasCode(err, codeNoPeers) && !passing
}

// lacksNewsOfServer reports whether a stream needs a server that the cluster knows of, and does not hear from.
func lacksNewsOfServer(err error) bool {
	return hasNoPeersFor(err, "offline") || hasNoPeersFor(err, "miscellaneous")
}

// CannotReserve reports whether a stream's max_bytes is more than the account or the servers have left.
func CannotReserve(err error) bool {
	return hasCode(err, codeCannotReserve) || hasNoPeersFor(err, "storage")
}

func hasNoPeersFor(err error, cause string) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == codeNoPeers && strings.Contains(api.Description, cause)
}

// contended repeats the creation of streams for as long as its refusal may pass.
func contended(ctx context.Context, create func() error) error {
	return repeat(ctx, mayPassWithin, create)
}

// mayPassWithin is how long a stream may be refused only because another command is in its way, or
// because a cluster has elected its leader before all its servers have joined. It is 0 for other errors.
func mayPassWithin(err error) time.Duration {
	switch {
	case lacksNewsOfServer(err):
		return unheardFor
	case hasCode(err, codeNoPeers), hasCode(err, codeCannotReserve), hasCode(err, codeSubjectsOverlap), hasCode(err, jetstream.JSErrCodeStreamNameInUse):
		return contendedFor
	}
	return 0
}

// AwaitOther gives another command the time to finish something, and returns when it has or that time is up.
func AwaitOther(ctx context.Context, finished func() (bool, error)) error {
	const every = 50 * time.Millisecond
	for began := time.Now(); time.Since(began) < contendedFor; {
		if done, err := finished(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, every); err != nil {
			return err
		}
	}
	return nil
}
