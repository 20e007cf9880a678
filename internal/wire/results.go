package wire

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// ResultKind tells the messages of the results stream apart.
type ResultKind uint8

// The kinds of result.
const (
	// ResultRows is JSON Lines of a batch, or one live row.
	ResultRows ResultKind = iota
	// ResultReject is one Reject.
	ResultReject
	// ResultDone is a batch's Summary.
	ResultDone
	// ResultChange is one row of an updating job's table, or the identity of one that goes.
	ResultChange
	// ResultSnapshot is a part of a snapshot of that table, as DecodeSnapshotPart reads it.
	ResultSnapshot
)

// Result is one message of the results stream.
type Result struct {
	Sequence Sequence
	Kind     ResultKind
	// Batch is empty for live traffic.
	Batch  BatchID
	Output string
	Data   []byte
	// Piece is set if Data is but a part of something larger than a message.
	Piece Fraction
	// First, with a summary, is the batch's first message. All up to the summary are the batch's.
	// With a part of a snapshot, it is the snapshot's first.
	First Sequence
	// Starts and Ends are set for the first and the last live row of a window, or of a marker in a job that has none.
	Starts, Ends bool
	// EndsSnapshot is set for the last part of a snapshot.
	EndsSnapshot bool
	// StartsTable is set for the parts of a snapshot that takes the place of any table before it.
	StartsTable bool
	Change      Change
	// Committed is when the commit that releases it was stored, if it may have been published before, and else 0.
	Committed record.Instant
}

// CommittedAt reads a stored result's Committed.
func CommittedAt(header map[string][]string) (_ record.Instant, known bool) {
	values := header[CommitHeader]
	if len(values) == 0 {
		return 0, false
	}
	at, err := strconv.ParseInt(values[0], 10, 64)
	return record.Instant(at), err == nil
}

// ClearsAfter reports whether r is the empty message that an abort leaves in place of its batch's
// rows, and all since a sequence was of that batch.
func (r *Result) ClearsAfter(after Sequence) bool {
	return r.Kind == ResultRows && r.First != 0 && r.First <= after+1
}

// The kinds of reject.
const (
	RejectInvalid = "invalid"
	RejectLate    = "late"
	RejectRow     = "row"
)

// Reject is a record or a row that a job could not use.
type Reject struct {
	Kind   string `json:"kind"`
	Cause  string `json:"cause"`
	Source string `json:"source"`
	// Line is 0 for a row.
	Line   int64  `json:"line"`
	Record string `json:"record"`
	// Header is the row that the record needs above it, if it is a table's.
	Header string `json:"header"`
	// Format is set if the record is in a binary one.
	Format format.Name `json:"format"`
	// Message is the stream sequence of the message that held a record that came from no file.
	Message Sequence `json:"message"`
}

// AppendJSON writes r. A record that is not UTF-8 is also given in base64, so that no byte is lost.
func (r *Reject) AppendJSON(dst []byte) []byte {
	dst = record.AppendJSONString(append(dst, `{"kind":`...), r.Kind)
	dst = record.AppendJSONString(append(dst, `,"cause":`...), r.Cause)
	dst = record.AppendJSONString(append(dst, `,"source":`...), r.Source)
	dst = strconv.AppendInt(append(dst, `,"line":`...), r.Line, 10)
	dst = record.AppendJSONString(append(dst, `,"record":`...), r.Record)
	if !utf8.ValidString(r.Record) {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"record_base64":"`...), []byte(r.Record)), '"')
	}
	if r.Header != "" {
		dst = record.AppendJSONString(append(dst, `,"header":`...), r.Header)
	}
	if r.Format != "" {
		dst = record.AppendJSONString(append(dst, `,"format":`...), string(r.Format))
	}
	if r.Message > 0 {
		dst = strconv.AppendUint(append(dst, `,"message":`...), uint64(r.Message), 10)
	}
	return append(dst, '}')
}

// ParseReject is the inverse of AppendJSON.
func ParseReject(data []byte) (*Reject, error) {
	var r struct {
		Reject
		Bytes []byte `json:"record_base64"`
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("cannot read a reject: %w", err)
	}
	r.Record = cmp.Or(string(r.Bytes), r.Record)
	return &r.Reject, nil
}

// String returns the place and the cause.
func (r *Reject) String() string {
	switch {
	case r.Message > 0:
		return fmt.Sprintf("%s, message %d, line %d: %s", r.Source, r.Message, r.Line, r.Cause)
	case r.Line == 0:
		return fmt.Sprintf("%s: %s", r.Source, r.Cause)
	}
	return fmt.Sprintf("%s:%d: %s", r.Source, r.Line, r.Cause)
}

// Replaced is the error of a batch that was open when its job was replaced.
const Replaced = "the job was replaced while the batch was open; send it again under a new ID"

// Summary is the last word on a batch.
type Summary struct {
	Totals
	Counters json.RawMessage `json:"counters"`
	Warnings []string        `json:"warnings,omitempty"`
	// Error says why the batch failed. It then has no results.
	Error string `json:"error,omitempty"`
}
