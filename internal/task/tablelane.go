package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// tableLane is what a lane keeps if its stream is a KV bucket, or has the changes of another job's table.
type tableLane struct {
	wire.TableCursor
	// keys has those of the records of the message at hand, and deletes is set if they remove their rows.
	keys    []string
	deletes bool
	// joined has the first pieces of a message, and pieces counts them.
	joined []byte
	pieces int
	data   []byte
}

// sourceOf is for a lane that reads a user's stream.
func (l *Lane) sourceOf() *wire.Source { return &l.job.Sources[l.task.Index-l.job.Lanes] }

func newTableLane(saved *wire.TableCursor) tableLane {
	return tableLane{TableCursor: *cmp.Or(saved, &wire.TableCursor{})}
}

func (t *tableLane) saved() *wire.TableCursor {
	if t.TableCursor == (wire.TableCursor{}) {
		return nil
	}
	return new(t.TableCursor)
}

// RenewTable has the lane read its table again, from after a message on. now is the server's time.
func (l *Lane) RenewTable(after wire.Sequence, now record.Instant) {
	l.source, l.partial, l.readUntil = after, nil, max(l.readUntil, now)
	l.table.MidUpdate, l.table.MidMessage, l.table.Behind = false, false, wire.HoldsResults(l.sourceOf().Stream)
	l.beginRenewal()
}

func (l *Lane) beginRenewal() {
	l.readUntil++
	l.table.Renewing, l.table.Snapshot = l.readUntil, 0
}

func (l *Lane) endRenewal() {
	l.table.Renewed, l.table.Renewing, l.table.Snapshot = l.table.Renewing, 0, 0
	l.commitWithin(0)
}

// IsRenewing reports whether the lane has yet to read all rows of its table.
func (l *Lane) IsRenewing() bool { return l.table.Renewing != 0 }

// IsBehind reports whether the lane waits for HasChanges.
func (l *Lane) IsBehind() bool { return l.table.Behind }

// HasChanges tells the lane that it has read all that another job had published at some moment since RenewTable.
func (l *Lane) HasChanges() {
	l.table.Behind = false
	l.commitWithin(0)
}

// HasBucket tells the lane that it has read all that its bucket held at some moment, with the first of those messages and its time.
func (l *Lane) HasBucket(first wire.Sequence, stored record.Instant) {
	if l.IsRenewing() {
		l.endRenewal()
	}
	if first != l.table.First {
		l.table.First, l.table.FirstStored = first, max(l.table.FirstStored, stored)
		l.commitWithin(l.job.liveLinger())
	}
}

// arrival returns what is known of a live record besides its fields. It takes the record's number in its message.
func (l *Lane) arrival(m *Message, number uint32) expr.Arrival {
	arrival := expr.Arrival{Read: l.readUntil, Stored: m.Stored}
	if l.clock.backfills {
		// The files come before all live records, however long ago those were stored.
		arrival.Read = 0
	}
	if t := &l.table; int(number) <= len(t.keys) {
		arrival.Key, arrival.Deletes = t.keys[number-1], t.deletes
	}
	return arrival
}

// readMessage reads a live message, which may be for a table.
func (l *Lane) readMessage(m *Message) error {
	input, err := l.inputOf(m)
	live := &l.job.Graph.Inputs[input].Live
	isChange := m.Header.Table != nil && m.Header.Table.Change.Key != ""
	switch {
	case err != nil || m.Header.IsControl() && len(m.Data) == 0:
	case !live.Table && isChange && wire.HoldsResults(l.sourceOf().Stream):
		return l.upstreamChanged("now updates its results")
	case !live.Table:
	case !m.Foreign:
		m.Invalid = cmp.Or(m.Invalid, fmt.Errorf("the input is the table in %s, and takes no other records", cmp.Or(live.Bucket, live.Stream)))
	default:
		defer func() { l.table.keys = l.table.keys[:0] }()
		if live.Bucket != "" {
			return l.readPut(m)
		}
		return l.readResult(m)
	}
	return l.readLive(m)
}

func (l *Lane) upstreamChanged(how string) error {
	job, _ := wire.JobOfResults(l.sourceOf().Stream)
	return Faultf("the job %s, which this one reads, %s; `riffle deploy --replace` with the same file takes that up", job, how)
}

var errNoObject = errors.New("the value is no JSON object")

// readPut takes a message of a bucket, whose record gets its key as a first field.
func (l *Lane) readPut(m *Message) error {
	t, key := &l.table, wire.KeyOfSubject(m.Subject)
	t.keys, t.deletes = append(t.keys, key), m.Header.Table != nil && m.Header.Table.Removed
	value := m.Data
	if t.deletes {
		value = []byte("{}")
	}
	keyed, err := AppendBucketRecord(t.data[:0], key, value)
	if err != nil {
		m.Invalid = err
		return l.readLive(m)
	}
	t.data, m.Data, m.Header.Format = keyed, keyed, format.JSONL
	return l.readLive(m)
}

// AppendBucketRecord writes the line of JSON that an input reads for a key of a bucket.
func AppendBucketRecord(dst []byte, key string, value []byte) ([]byte, error) {
	fields, isObject := bytes.CutPrefix(bytes.TrimLeft(value, " \t\r\n\ufeff"), []byte("{"))
	if !isObject {
		return dst, errNoObject
	}
	return appendKeyed(dst, key, bytes.TrimSpace(fields)), nil
}

// appendKeyed takes what follows the opening brace of a bucket's value. It writes one line, so that no value gives a second record.
func appendKeyed(dst []byte, key string, fields []byte) []byte {
	const name = `"` + plan.KeyField + `":`
	dst = record.AppendJSONString(append(dst, "{"+name...), key)
	if !bytes.HasPrefix(fields, []byte("}")) {
		dst = append(dst, ',')
	}
	for _, b := range fields {
		if b == '\n' || b == '\r' {
			b = ' '
		}
		dst = append(dst, b)
	}
	if bytes.HasSuffix(fields, []byte("}")) && bytes.Contains(fields, []byte(`"`+plan.KeyField+`"`)) {
		// Of fields with one name, the last counts.
		dst = append(record.AppendJSONString(append(dst[:len(dst)-1], ","+name...), key), '}')
	}
	return dst
}

// removeRejected takes a record that has been rejected. If it came with its key, the table that the
// lane reads no longer has the row that it replaced, so nor may the job.
func (l *Lane) removeRejected(out *outbox, m *Message, input int, number uint32) {
	arrival := l.arrival(m, number)
	if arrival.Key == "" {
		return
	}
	chain := out.chain(input, l.job.Graph.Inputs[input].Chain)
	chain.env.Begin()
	clear(chain.env.Slots)
	arrival.Deletes = true
	chain.env.Place, chain.env.Arrival = l.place, arrival
	out.run(chain)
}

// readResult takes a change of another job's table, or a part of a snapshot of that.
func (l *Lane) readResult(m *Message) error {
	t, h := &l.table, m.Header.Table
	switch {
	case m.Invalid != nil:
		return Faultf("message %d of %s: %w", m.Sequence, l.sourceOf().Stream, m.Invalid)
	case h == nil && l.IsRenewing():
		// It is a row from before the job had a table.
		return nil
	case h == nil:
		return l.upstreamChanged("no longer updates its results")
	case !t.join(m):
		return nil
	}
	defer func() { t.MidMessage = false }()
	m.Header.Format = format.JSONL
	if h.Change.Key == "" {
		return l.readSnapshot(m)
	}
	t.MidUpdate = !h.Change.Last
	if h.Change.Last {
		l.commitWithin(0)
	}
	if !l.wantsOutput(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]) {
		return nil
	}
	t.keys, t.deletes = append(t.keys, h.Change.Key), h.Change.Deleted
	return l.readLive(m)
}

// join reports whether a message is whole by now, and then leaves all of it in its Data.
func (t *tableLane) join(m *Message) bool {
	piece := m.Header.Table.Piece
	if piece.Of == 0 {
		return true
	}
	if piece.Number == 1 {
		t.joined, t.pieces = t.joined[:0], 0
	}
	t.joined, t.pieces, t.MidMessage = append(t.joined, m.Data...), t.pieces+1, piece.Number < piece.Of
	if t.MidMessage {
		return false
	}
	whole := t.pieces == piece.Of
	// Until its records have been read, a commit in their midst must have the table renewed too.
	m.Data, t.MidMessage, t.pieces = t.joined, whole, 0
	return whole
}

// wantsOutput takes an output's name as a subject has it.
func (l *Lane) wantsOutput(token string) bool {
	outputs := l.sourceOf().Outputs
	return outputs == nil || slices.Contains(outputs, token)
}

// readSnapshot passes over one that no renewal waits for.
func (l *Lane) readSnapshot(m *Message) error {
	t, h := &l.table, m.Header.Table
	isFirst := m.Sequence == h.Snapshot+wire.Sequence(max(h.Piece.Of, 1)-1)
	if isFirst && !l.resumes(m) && (h.StartsTable || l.IsRenewing()) {
		l.beginRenewal()
		t.Snapshot = h.Snapshot
	}
	if t.Snapshot != h.Snapshot {
		return nil
	}
	_, rows, err := wire.DecodeSnapshotPart(m.Data)
	if err != nil {
		return Faultf("message %d of %s: %w", m.Sequence, l.sourceOf().Stream, err)
	}
	t.data, t.deletes = t.data[:0], false
	for _, row := range rows {
		if l.wantsOutput(wire.Escape(row.Output)) {
			t.keys, t.data = append(t.keys, row.Key), append(append(t.data, row.Row...), '\n')
		}
	}
	m.Data = t.data
	if err := l.readLive(m); err != nil || l.halted != nil {
		return err
	}
	if strings.HasSuffix(m.Subject, ".end") {
		t.MidUpdate = false
		l.endRenewal()
	}
	return nil
}

// tableLane returns the place among a stage's senders of the lane whose table it keeps, or -1.
func (j *Job) tableLane(stage int) int {
	if stage > len(j.Graph.Stages) {
		return -1
	}
	input, follows := j.Graph.Stages[stage-1].Follows()
	if i := slices.IndexFunc(j.Sources, func(s wire.Source) bool { return s.Input == input }); follows && i >= 0 {
		return j.Lanes + i
	}
	return -1
}
