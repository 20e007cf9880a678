package natslog_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a server with the bucket b, and a process's copy of that.
type fixture struct {
	*testing.T
	ctx     context.Context
	js      jetstream.JetStream
	kv      jetstream.KeyValue
	buckets *natslog.Buckets
	release func()
}

func newFixture(t *testing.T, config jetstream.KeyValueConfig, memoryBytes int64) *fixture {
	s := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir()}))
	s.Start()
	conn, nc := must(broker.ConnectInProcess(s)), must(nats.Connect("", nats.InProcessServer(s)))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	f := &fixture{T: t, ctx: ctx, js: must(jetstream.New(nc)), buckets: natslog.NewBuckets(conn, memoryBytes)}
	t.Cleanup(func() {
		cancel()
		f.buckets.Close()
		conn.Close()
		nc.Close()
		s.Shutdown()
		s.WaitForShutdown()
	})
	config.Bucket = "b"
	f.kv, f.release = must(f.js.CreateKeyValue(ctx, config)), f.buckets.Keep([]string{"b"})
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fresh() *ops.Bucket {
	f.Helper()
	bucket, err := f.buckets.Fresh(f.ctx, "b")
	f.check(err)
	return bucket
}

func (f *fixture) stream() jetstream.Stream { return must(f.js.Stream(f.ctx, "KV_b")) }

func value(n int) []byte { return fmt.Appendf(nil, `{"n":%d}`, n) }

func (f *fixture) put(key string, n int) { must(f.kv.Put(f.ctx, key, value(n))) }

// find returns the field n of a key's value, or -1.
func find(bucket *ops.Bucket, key string) (n int) {
	env := ops.NewEnv(1, nil)
	env.Buckets, env.Findings = ops.BucketViews{"b": bucket}, make([]expr.Finding, 1)
	lookup := &ops.BucketLookup{Bucket: "b", Key: expr.Vector{Eval: func(*expr.Env) record.Value { return record.TextOf(key) }}}
	lookup.Step(func(*ops.Env) {})(env)
	if _, err := fmt.Sscanf(string(record.AppendJSON(nil, env.Slots[0])), `{"n":%d`, &n); err != nil {
		return -1
	}
	return n
}

func (f *fixture) finds(key string, want int) {
	f.Helper()
	if got := find(f.fresh(), key); got != want {
		f.Fatalf("the key %s has %d, want %d", key, got, want)
	}
}

// consumers changes when the bucket is read anew.
func (f *fixture) consumers() (names []string) {
	for name := range f.stream().ConsumerNames(f.ctx).Name() {
		names = append(names, name)
	}
	return names
}

func (f *fixture) until(holds func() bool) {
	f.Helper()
	for !holds() {
		f.check(broker.Sleep(f.ctx, 10*time.Millisecond))
	}
}

func TestACopyHasWhatTheServerHas(t *testing.T) {
	for _, history := range []uint8{1, 3} {
		t.Run(fmt.Sprint("history ", history), func(t *testing.T) {
			t.Parallel()
			config := jetstream.KeyValueConfig{Bucket: "b", History: history}
			f, random := newFixture(t, config, 1<<30), rand.New(rand.NewPCG(1, uint64(history)))
			keys := []string{"a", "b", "c.d", "e", "f"}
			var story []string
			for n := range 600 {
				key, action := keys[random.IntN(len(keys))], random.IntN(40)
				story = append(story, fmt.Sprint(key, action))
				switch action {
				case 0, 1, 2, 3:
					f.check(f.kv.Delete(f.ctx, key))
				case 4, 5:
					f.check(f.kv.Purge(f.ctx, key))
				case 6:
					f.check(f.kv.PurgeDeletes(f.ctx, jetstream.DeleteMarkersOlderThan(-1)))
				case 7:
					f.check(f.stream().Purge(f.ctx, jetstream.WithPurgeSubject("$KV.b."+key)))
				case 8:
					f.check(f.stream().Purge(f.ctx))
				case 9:
					f.check(f.js.DeleteKeyValue(f.ctx, "b"))
					f.kv = must(f.js.CreateKeyValue(f.ctx, config))
				case 10:
					// The last sequence has no message.
					f.put(key, n)
					f.check(f.stream().Purge(f.ctx, jetstream.WithPurgeSubject("$KV.b."+key)))
				default:
					f.put(key, n)
				}
				if random.IntN(3) > 0 {
					continue
				}
				bucket := f.fresh()
				for _, key := range keys {
					want := -1
					if entry, err := f.kv.Get(f.ctx, key); err == nil {
						must(fmt.Sscanf(string(entry.Value()), `{"n":%d`, &want))
					}
					if got := find(bucket, key); got != want {
						t.Fatalf("the key %s has %d, want %d, after %v", key, got, want, story)
					}
				}
			}
		})
	}
}

func TestUsualChangesDoNotReadTheBucketAnew(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jetstream.KeyValueConfig{History: 2}, 1<<30)
	f.put("kept", 1)
	old, consumers := f.fresh(), f.consumers()
	for n := range 5 {
		f.put("kept", n)
		f.put("gone", n)
	}
	f.check(f.kv.Delete(f.ctx, "gone"))
	f.finds("gone", -1)
	f.check(f.kv.Purge(f.ctx, "gone"))
	f.finds("kept", 4)
	if now := f.consumers(); len(now) != 1 || !slices.Equal(now, consumers) {
		t.Errorf("the consumers were %v, and are %v", consumers, now)
	}
	if find(old, "kept") != 1 {
		t.Error("a view has changed")
	}
	f.release()
	f.until(func() bool { return f.consumers() == nil })
}

func TestKeysThatExpireAreGone(t *testing.T) {
	for name, config := range map[string]jetstream.KeyValueConfig{"all keys": {TTL: 500 * time.Millisecond}, "one key": {LimitMarkerTTL: time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, config, 1<<30)
			var left uint64
			var options []jetstream.KVCreateOpt
			if config.TTL == 0 {
				f.put("older", 0)
				left, options = 1, append(options, jetstream.KeyTTL(time.Second))
			}
			f.fresh()
			consumers := f.consumers()
			must(f.kv.Create(f.ctx, "brief", value(1), options...))
			if find(f.fresh(), "brief") != 1 && f.stream().CachedInfo().State.Msgs > left {
				t.Fatal("the key has gone early")
			}
			f.until(func() bool { return f.stream().CachedInfo().State.Msgs == left })
			f.finds("brief", -1)
			if now := f.consumers(); !slices.Equal(now, consumers) {
				t.Errorf("the bucket was read anew, by %v after %v", now, consumers)
			}
		})
	}
}

// The server delivers no message that has been overwritten, so a copy can reach the last sequence and lack an acknowledged put.
func TestAPutIsSeenWhileItsKeyIsOverwritten(t *testing.T) {
	t.Parallel()
	const keys, atOnce, rounds = 20, 60, 300
	f := newFixture(t, jetstream.KeyValueConfig{}, 1<<30)
	var acknowledged atomic.Int64
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for n := range int64(rounds) {
			for i := range atOnce {
				must(f.js.PublishAsync(fmt.Sprint("$KV.b.", i%keys), value(int(n+1))))
			}
			<-f.js.PublishAsyncComplete()
			acknowledged.Store(n + 1)
		}
	})
	for least := 0; least < rounds; {
		least = int(acknowledged.Load())
		bucket := f.fresh()
		for key := range keys {
			if got := max(find(bucket, fmt.Sprint(key)), 0); got < least {
				t.Fatalf("the key %d has %d, after %d was acknowledged", key, got, least)
			}
		}
	}
}

func TestABucketThatIsTooLargeIsRefusedUntilItShrinks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jetstream.KeyValueConfig{}, 1<<20)
	f.put("small", 1)
	f.finds("small", 1)
	must(f.kv.Put(f.ctx, "large", fmt.Appendf(nil, `{"n":2,"text":"%s"}`, strings.Repeat("x", 300<<10))))
	const want = "cannot read the bucket b: it does not fit in memory: buckets may take a quarter of --memory, which is 256 KiB;"
	if _, err := f.buckets.Fresh(f.ctx, "b"); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Fatalf("got %v", err)
	}
	f.check(f.kv.Delete(f.ctx, "large"))
	f.until(func() bool {
		_, err := f.buckets.Fresh(f.ctx, "b")
		return err == nil
	})
	f.finds("small", 1)
}

func TestACopyTakesNoMoreMemoryThanItsLimit(t *testing.T) {
	const keys = 30_000
	// The manual gives 300 bytes a key, besides the value and twice the key.
	limit := int64(keys * (300 + 2*len("customer-00000") + len(value(keys))))
	f := newFixture(t, jetstream.KeyValueConfig{Storage: jetstream.MemoryStorage}, 4*limit)
	for n := range keys {
		must(f.js.PublishAsync(fmt.Sprintf("$KV.b.customer-%05d", n), value(n), jetstream.WithStallWait(time.Minute)))
	}
	<-f.js.PublishAsyncComplete()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	f.finds("customer-29999", keys-1)
	if used := heap() - before; used > limit {
		t.Errorf("the copy takes %d bytes, within a limit of %d", used, limit)
	}
}
