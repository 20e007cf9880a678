//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// killLeader kills the server that leads a stream.
func (b *bed) killLeader(stream string) *process {
	b.t.Helper()
	var leader int
	eventually(b.t, stream+" has a leader", func() bool {
		s, err := b.js.Stream(b.t.Context(), stream)
		if err == nil {
			_, err = fmt.Sscanf(s.CachedInfo().Cluster.Leader, "s%d", &leader)
		}
		return err == nil
	})
	b.servers[leader].kill()
	return b.servers[leader]
}

// persist repeats a request until it succeeds, and does not wait long for a server that is down.
func (b *bed) persist(what string, request func(context.Context) error) {
	b.t.Helper()
	eventually(b.t, what, func() bool {
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
		defer cancel()
		return request(ctx) == nil
	})
}

// holdsValue takes an empty value for a key that is not there.
func holdsValue(ctx context.Context, js jetstream.JetStream, bucket, key, value string) error {
	kv, err := js.KeyValue(ctx, bucket)
	if err != nil {
		return err
	}
	switch entry, err := kv.Get(ctx, key); {
	case errors.Is(err, jetstream.ErrKeyNotFound) && value == "":
		return nil
	case err == nil && string(entry.Value()) != value:
		return fmt.Errorf("the value is %s", entry.Value())
	default:
		return err
	}
}

func TestTablesAndTheirHistoryOutlastAServer(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 3)
	b.stream(jetstream.StreamConfig{Name: "PAY", Subjects: []string{"pay"}, Replicas: 3})
	b.stream(jetstream.StreamConfig{Name: "TOLD", Subjects: []string{"told.*"}, Replicas: 3})
	tiers := b.userBucket("tiers")
	put := func(account, tier string) {
		b.persist("the key is put", func(ctx context.Context) error {
			_, err := tiers.kv.PutString(ctx, account, fmt.Sprintf(`{"tier":%q}`, tier))
			return err
		})
	}
	job := func(value string) string {
		return "lanes: 1\npartitions: 2\nreplicas: 3\ninputs: {pay: {subjects: pay}, tiers: {kv: tiers}}\nsteps:\n" +
			"- join: {left: {input: pay, key: account}, right: {input: tiers, key: _key}}\n" +
			"- aggregate: {by: tier, values: {n: " + value + "}}\noutput: {update: 20ms, kv: totals, subject: 'told.{tier}'}\n"
	}
	// An iron of 0 stands for no row.
	tableIs := func(gold, iron int) {
		t.Helper()
		rows := map[string]string{"gold": fmt.Sprintf(`{"tier":"gold","n":%d}`, gold)}
		if iron != 0 {
			rows["iron"] = fmt.Sprintf(`{"tier":"iron","n":%d}`, iron)
		}
		b.printsTable("j", rowsOf(strings.Fields(rows["gold"]+" "+rows["iron"])...))
		// A watcher might be put on the server that is down.
		for _, key := range []string{"gold", "iron"} {
			b.persist(fmt.Sprintf("the bucket has %q for %s", rows[key], key), func(ctx context.Context) error {
				return holdsValue(ctx, b.js, "totals", key, rows[key])
			})
		}
	}
	put("a", "gold")
	put("b", "iron")
	put("c", "iron")
	history := []string{"--backfill", "pay=" + b.write("old.jsonl", rowsOf(payment("a", 1), payment("b", 2), payment("c", 4)))}
	b.nodes(1)
	b.publish("pay", payment("a", 8))
	b.run("riffle", append([]string{"deploy", b.write("j.yaml", job("sum(amount)"))}, history...)...)
	tableIs(9, 6)
	transform := *b.configs("riffle_j_results")[0].SubjectTransform

	dead := b.killLeader("KV_tiers")
	put("b", "gold")
	b.persist("the key is deleted", func(ctx context.Context) error { return tiers.kv.Delete(ctx, "c") })
	b.publishOnce("pay", payment("b", 16), "16")
	tableIs(27, 0)

	dead.startServer()
	b.reconnected()
	b.replaced("j", job("count()"), append(history, "--rebuild"), "is rebuilt")
	if now := *b.configs("riffle_j_results")[0].SubjectTransform; now != transform {
		t.Fatalf("a replica that lags would apply %v to results that were written for %v", now, transform)
	}
	tableIs(4, 0)
	put("c", "iron")
	tableIs(4, 1)
	b.outputsAreUpToDate("j")
	changes := b.changesOf("j")
	same(t, "the changes on the subject", bodies(b.storedOn("TOLD", "told.*", strings.Count(changes, "\n"))), changes)
	for _, config := range slices.Concat(b.configs("riffle_j_"), b.configs("KV_totals")) {
		if config.Replicas != 3 {
			t.Errorf("%s has %d replicas", config.Name, config.Replicas)
		}
	}
}
