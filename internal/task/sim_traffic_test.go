package task_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// event is one record, with what the model needs to know of it.
type event struct {
	id, input int
	// ms is its time, in Unix milliseconds.
	ms     int64
	k      string
	v      int
	broken bool
	// punctual is set if it was stored well within the job's delay, so that it must not be late.
	punctual bool
	// epoch is valid once settled is set. Until then it is the latest that the record may be in.
	epoch   wire.Epoch
	settled bool
	// sequence is that of its message, if it is live, and index its place in that.
	sequence wire.Sequence
	index    int
	// turn is its place in the order in which the lanes have committed live records.
	turn int
	// total is what a `running` has added.
	total int
}

// isInBucket reports whether its ID is a key of the bucket, from just before it is published.
func (e *event) isInBucket() bool { return e.k != "x" }

func (e *event) line() string {
	if e.broken {
		return fmt.Sprintf(`{"id":%d,,}`, e.id)
	}
	return fmt.Sprintf(`{"id":%d,"ts":%d,"k":%q,"v":%d}`, e.id, e.ms, e.k, e.v)
}

// settle notes the epoch in which a lane committed a record of a user's stream.
func (e *event) settle(w *world, epoch wire.Epoch) {
	if epoch > e.epoch {
		w.failf("%s was read after a marker that covers it", e.line())
	}
	e.epoch, e.settled = epoch, true
}

func lines(events []*event) (data []byte) {
	for _, e := range events {
		data = append(append(data, e.line()...), '\n')
	}
	return data
}

// fate is how a batch is sent.
type fate int

const (
	// numbered messages come out of order, again and again, and on both sides of their markers.
	numbered fate = iota
	// plain messages have no numbers, and one follows the marker.
	plain
	// The others must fail.
	aborted
	gapped
	abandoned
)

// batch is one use of an ID.
type batch struct {
	id   wire.BatchID
	fate fate
	// parts has the records of each message of each part.
	parts [][][]*event
}

func (b *batch) events() []*event { return slices.Concat(slices.Concat(b.parts...)...) }

// traffic sends a job's input, and remembers it.
type traffic struct {
	*cluster
	// age is how far live records' times lie behind the clock.
	age time.Duration
	// sloppy, brokenRate and futureRate are the chances of records that may be late, are no JSON, or are dated tomorrow.
	sloppy, brokenRate, futureRate float64
	// ties makes many records of a batch or a lane share their time, and none of two lanes.
	ties bool

	ids     int
	senders int
	epoch   wire.Epoch
	live    []*event
	batches []*batch
	// strays are the messages that came after their batch's end.
	strays []string
}

func (t *traffic) anyInput() int { return t.IntN(len(t.job.Graph.Inputs)) }

func (t *traffic) inputOf(events []*event) string { return t.job.Graph.Inputs[events[0].input].Name }

func (t *traffic) newEvent(input int, ms int64) *event {
	t.ids++
	if t.ties {
		ms += 250 - ms%250
	}
	e := &event{id: t.ids, input: input, ms: ms, k: pick(t.world, "1", "2", "3", "4", "5", "x"), v: t.IntN(10), broken: t.chance(t.brokenRate)}
	if e.isInBucket() {
		t.bucket.Put(fmt.Sprint(e.id), fmt.Appendf(nil, `{"found":%d}`, e.v))
	}
	return e
}

func (t *traffic) newLiveEvents(lane, input int) (events []*event) {
	delay := t.job.Graph.Inputs[0].Live.Delay
	for i := range 1 + t.IntN(5) {
		behind := t.upTo(delay - driver.SlowAnswer)
		switch {
		case t.chance(t.sloppy):
			behind = t.upTo(10 * delay)
		case t.chance(t.futureRate):
			behind = -tomorrow
		}
		e := t.newEvent(input, t.after(-t.age-behind).UTC().UnixMilli())
		e.punctual, e.epoch = behind < delay-driver.SlowAnswer, t.epoch
		e.index = i
		if t.ties {
			e.ms += int64(lane)
		}
		events = append(events, e)
	}
	t.live, t.uncommitted[lane] = append(t.live, events...), append(t.uncommitted[lane], events...)
	return events
}

func (t *traffic) sender(name string, send func(*actor)) {
	t.senders++
	t.spawn(name, func(a *actor) {
		send(a)
		t.senders--
	})
}

// send waits until the input has room, and stores the message that compose then returns.
func (t *traffic) send(a *actor, compose func() *message) {
	for t.inputIsFull() && a.sleep(100*time.Millisecond) == nil {
		t.happened["a full input"]++
	}
	_ = t.accept(compose()) // there is room, or the run is over
}

func (t *traffic) sendCopy(a *actor, m message) { t.send(a, func() *message { return &m }) }

// pause is mostly short, and now and then long enough for a lane to fall idle.
func (t *traffic) pause(a *actor) {
	_ = a.sleep(t.upTo(pick(t.world, 0, 10*time.Millisecond, 300*time.Millisecond, time.Second, time.Second, 8*time.Second))) // senders end by themselves
}

func (t *traffic) sendLive(a *actor, lane, messages int) {
	producer := pick(t.world, "", fmt.Sprint("p", t.Uint32()))
	var sent []message
	for seq := range uint64(messages) {
		t.pause(a)
		t.send(a, func() *message {
			events := t.newLiveEvents(lane, t.anyInput())
			for _, e := range events {
				e.settled, e.sequence = true, t.extent(t.job.InputStream()).Last+1
			}
			m := message{subject: t.job.LaneSubject(lane), data: lines(events), header: wire.Header{Input: t.inputOf(events), Producer: producer, Seq: seq, Numbered: producer != ""}}
			sent = append(sent, m)
			return &m
		})
		if producer != "" && t.chance(0.3) {
			t.pause(a)
			t.sendCopy(a, pick(t.world, sent...))
		}
	}
}

func (t *traffic) sendForeign(a *actor, source, messages int) {
	for range messages {
		m := &message{subject: "other", data: []byte("for another job")}
		t.pause(a)
		var events []*event
		if t.chance(0.8) {
			events = t.newLiveEvents(t.job.Lanes+source, t.job.Sources[source].Input)
			m.subject, m.data = t.job.Sources[source].Subject, lines(events)
		}
		sequence := t.store(t.job.Sources[source].Stream, m)
		for _, e := range events {
			e.sequence = sequence
		}
		t.unread[source] = append(t.unread[source], events...)
	}
}

func (t *traffic) endEpoch(a *actor) {
	t.send(a, func() *message {
		t.epoch++
		return &message{subject: t.job.EndSubject()}
	})
}

func (t *traffic) newBatch(id wire.BatchID, fate fate) *batch {
	b := &batch{id: id, fate: fate, parts: make([][][]*event, pick(t.world, 1, 1, 2, 3))}
	if fate == plain {
		b.parts = b.parts[:1]
	}
	for i := range b.parts {
		b.parts[i] = make([][]*event, t.IntN(7))
		if fate > plain {
			b.parts[i] = append(b.parts[i], nil, nil)
		}
		for j := range b.parts[i] {
			input := t.anyInput()
			for range 1 + t.IntN(6) {
				b.parts[i][j] = append(b.parts[i][j], t.newEvent(input, dawn.UTC().UnixMilli()+t.Int64N(20_000)))
			}
		}
	}
	return b
}

// messagesOf returns a part's numbered messages, as the producer makes them, and then its marker.
func (t *traffic) messagesOf(b *batch, part int) (all []message) {
	marker := wire.Header{Batch: b.id, Part: wire.Fraction{Number: part + 1, Of: len(b.parts)}, Signed: true}
	line := int64(1)
	for _, events := range b.parts[part] {
		chunk := &format.Chunk{Source: fmt.Sprintf("part%d.jsonl", part), Line: line, Dialect: format.Dialect{Format: format.JSONL}, Data: lines(events)}
		h := wire.Header{Batch: b.id, Input: t.inputOf(events), Part: marker.Part, Seq: marker.Count, Numbered: true, Chunk: true}
		all = append(all, message{subject: t.job.LaneSubject(int(h.Seq) % t.job.Lanes), header: h, data: wire.EncodeChunk(chunk)})
		line += int64(len(events))
		marker.Count++
		marker.Digest += wire.Digest(&h, chunk)
	}
	return append(all, message{subject: t.job.EndSubject(), header: marker})
}

func (t *traffic) sendBatch(b *batch) {
	t.batches = append(t.batches, b)
	for part := range b.parts {
		t.sender("a producer of "+string(b.id), func(a *actor) {
			var all []message
			if b.fate == plain {
				all = t.plainMessages(b)
			} else {
				all = t.scrambled(b, part)
			}
			for _, m := range all {
				t.pause(a)
				t.sendCopy(a, m)
			}
		})
	}
}

func (t *traffic) plainMessages(b *batch) (all []message) {
	on := func(events []*event) message {
		return message{subject: t.job.LaneSubject(t.IntN(t.job.Lanes)), header: wire.Header{Batch: b.id, Input: t.inputOf(events)}, data: lines(events)}
	}
	stray := []*event{t.newEvent(0, 0)}
	t.strays = append(t.strays, string(lines(stray)))
	return append(each(b.parts[0], on), message{subject: t.job.EndSubject(), header: wire.Header{Batch: b.id}}, on(stray))
}

func (t *traffic) scrambled(b *batch, part int) []message {
	all := t.messagesOf(b, part)
	marker := len(all) - 1
	switch {
	case part > 0:
	case b.fate == aborted:
		all[marker].header = wire.Header{Batch: b.id, Abort: "its sender gave it up"}
	case b.fate == gapped:
		all = all[1:]
	case b.fate == abandoned:
		all = all[:marker]
	}
	for range t.IntN(4) {
		all = append(all, pick(t.world, all...))
	}
	if t.chance(0.7) {
		t.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	}
	return all
}

// round starts senders of every kind, and leaves some lanes without any.
func (t *traffic) round(batches []*batch) {
	for lane := range t.job.Width(0) {
		messages := pick(t.world, 0, 1, 5, 15)
		switch {
		case lane < t.job.Lanes:
			t.sender("a live sender", func(a *actor) { t.sendLive(a, lane, messages) })
		default:
			t.sender("a service", func(a *actor) { t.sendForeign(a, lane-t.job.Lanes, messages) })
		}
	}
	t.sender("a sender of markers", func(a *actor) {
		for range pick(t.world, 0, 0, 1, 3, 12) {
			t.pause(a)
			t.endEpoch(a)
		}
	})
	for _, b := range batches {
		t.sendBatch(b)
	}
}
