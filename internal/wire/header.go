package wire

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
)

// The headers of messages that go into a job or come out of it.
const (
	BatchHeader    = "Riffle-Batch"
	InputHeader    = "Riffle-Input"
	FormatHeader   = "Riffle-Format"
	PartHeader     = "Riffle-Part"
	SeqHeader      = "Riffle-Seq"
	CountHeader    = "Riffle-Count"
	DigestHeader   = "Riffle-Digest"
	AbortHeader    = "Riffle-Abort"
	ProducerHeader = "Riffle-Producer"
	ChunkHeader    = "Riffle-Chunk"
	PieceHeader    = "Riffle-Piece"
	FirstHeader    = "Riffle-First"
	RecordsHeader  = "Riffle-Records"
	SenderHeader   = "Riffle-Sender"
	HoldHeader     = "Riffle-Hold"
	QuietHeader    = "Riffle-Quiet"
	GoodbyeHeader  = "Riffle-Goodbye"
	AfterHeader    = "Riffle-After"
	CommitHeader   = "Riffle-Commit"
	KeyHeader      = "Riffle-Key"
	OpHeader       = "Riffle-Op"
	UpdateHeader   = "Riffle-Update"
	StartHeader    = "Riffle-Start"
	LastHeader     = "Riffle-Last"
	OrderHeader    = "Riffle-Order"
)

// MaxParts is how many producers may share a batch.
const MaxParts = 1000

// How long a lane waits for a live sender that it no longer hears, and that has not said goodbye.
const (
	DefaultHold = 5 * time.Minute
	MinHold     = 2 * time.Second
	MaxHold     = 24 * time.Hour
)

// Heartbeat is the longest that a live sender with nothing to send stays silent while the job has other traffic.
const Heartbeat = 5 * time.Second

// NextHeartbeat returns the longest pause between heartbeats that may follow one of some length.
func NextHeartbeat(pause time.Duration) time.Duration { return pause + pause/10 }

// maxAbortBytes bounds the cause of an abort.
const maxAbortBytes = 1000

// Fraction is one of several, counted from 1 and written 2/3.
type Fraction struct{ Number, Of int }

func (f Fraction) String() string { return fmt.Sprintf("%d/%d", f.Number, f.Of) }

// ParseFraction reads one of at most limit.
func ParseFraction(s string, limit int) (Fraction, error) {
	before, after, _ := strings.Cut(s, "/")
	number, _ := strconv.Atoi(before) // an error leaves it out of range
	of, _ := strconv.Atoi(after)
	if number < 1 || number > of || of > limit {
		return Fraction{}, fmt.Errorf("%.40q is not one of at most %d, such as 2/3", s, limit)
	}
	return Fraction{number, of}, nil
}

// Acked says that the server has acknowledged a producer's numbers up to, but not including, Next.
// It is written PRODUCER/NEXT.
type Acked struct {
	Producer string
	Next     uint64
}

func (a Acked) String() string { return a.Producer + "/" + strconv.FormatUint(a.Next, 10) }

func parseAcked(s string) (Acked, error) {
	producer, number, _ := strings.Cut(s, "/")
	next, err := parseCount(number)
	if err = cmp.Or(checkName(producer), err); err != nil {
		return Acked{}, err
	}
	return Acked{producer, next}, nil
}

// Header is what the headers of a message of records, or of a marker, say.
type Header struct {
	// Batch is empty for live traffic.
	Batch  BatchID
	Input  string
	Format format.Name
	// Part is zero if it is not given.
	Part Fraction
	// Seq is valid if Numbered is set.
	Seq      uint64
	Numbered bool
	// Producer names a sender of live traffic whose messages are numbered.
	Producer string
	// Chunk says that the body is one that DecodeChunk reads.
	Chunk bool
	// Records, unless it is 0, is how many the message has. Seq then numbers records and not messages,
	// so that a file which is sent again may be cut at other places.
	Records uint64

	// Sender names a live sender that will say Goodbye. Until then its lane waits for it, for at
	// most Hold after its last message.
	Sender  string
	Hold    time.Duration
	Goodbye bool
	// Quiet, valid if Heartbeat is set, is how long the sender had had nothing to send since its last message.
	Quiet     time.Duration
	Heartbeat bool
	// After, unless it is zero, names the sender's last records before this message. Seq cannot show
	// that those are missing, since markers and messages that were given up use numbers too.
	After Acked

	// Count is how many numbered messages a marker waits for.
	Count uint64
	// Digest, valid if Signed is set, is the sum of their digests.
	Digest uint64
	Signed bool
	// Abort, on a marker, is why the batch fails.
	Abort string

	// Table is nil unless a message of a user's stream says something of one.
	Table *TableHeader
}

// IsControl reports whether the message tells only of its sender, and so does not end a lane's silence.
func (h *Header) IsControl() bool { return h.Sender != "" && (h.Heartbeat || h.Goodbye) }

// ParseHeader reads a message's headers, whose names may be in any letter case. With an error it
// still returns what it could read.
func ParseHeader(fields map[string][]string) (h Header, err error) {
	var buffer [8]string
	names := buffer[:0]
	for name, values := range fields {
		if len(values) > 0 && len(name) > len("riffle-") && name[0]|0x20 == 'r' {
			names = append(names, name)
		}
	}
	// The map's order must not show, or a replay could read the message otherwise.
	slices.Sort(names)
	for _, name := range names {
		if problem := h.parse(name, fields[name][0]); problem != nil && err == nil {
			err = fmt.Errorf("the header %s: %w", name, problem)
		}
	}
	return h, err
}

func (h *Header) parse(name, value string) (err error) {
	switch is := func(header string) bool { return strings.EqualFold(name, header) }; {
	case is(BatchHeader):
		if err = checkName(value); err == nil {
			h.Batch = BatchID(value)
		}
	case is(InputHeader):
		h.Input = value
	case is(FormatHeader):
		h.Format, err = formats.ParseName(value)
	case is(PartHeader):
		h.Part, err = ParseFraction(value, MaxParts)
	case is(SeqHeader):
		h.Seq, err = parseCount(value)
		h.Numbered = err == nil
	case is(ProducerHeader):
		if err = checkName(value); err == nil {
			h.Producer = value
		}
	case is(ChunkHeader):
		h.Chunk = true
	case is(RecordsHeader):
		h.Records, err = parseCount(value)
	case is(SenderHeader):
		if err = checkName(value); err == nil {
			h.Sender = value
		}
	case is(HoldHeader):
		h.Hold, err = parseLength(value)
	case is(QuietHeader):
		h.Quiet, err = parseLength(value)
		h.Heartbeat = err == nil
	case is(GoodbyeHeader):
		h.Goodbye = true
	case is(AfterHeader):
		h.After, err = parseAcked(value)
	case is(CountHeader):
		h.Count, err = parseCount(value)
	case is(DigestHeader):
		h.Digest, err = parseDigest(value)
		h.Signed = err == nil
	case is(AbortHeader):
		if h.Abort, err = url.PathUnescape(value); err != nil || value == "" {
			h.Abort, err = "its sender gave it up: "+value, nil
		}
		h.Abort = h.Abort[:min(len(h.Abort), maxAbortBytes)]
	}
	return err
}

// ParseForeignHeader is ParseHeader for a message from a user's stream. Only its format, and what it says
// of a table, is meant for the job that reads it: the stream may be another job's.
func ParseForeignHeader(fields map[string][]string) (Header, error) {
	if len(fields) == 0 {
		return Header{}, nil
	}
	own := map[string][]string{}
	for name, values := range fields {
		if strings.EqualFold(name, FormatHeader) {
			own[name] = values
		}
	}
	h, err := ParseHeader(own)
	table, failure := parseTableHeader(fields)
	h.Table = table
	return h, cmp.Or(err, failure)
}

func checkName(s string) error {
	if !ValidName(s) {
		return fmt.Errorf("%.80q is not %s", s, NameRule)
	}
	return nil
}

func parseCount(s string) (uint64, error) {
	n, err := strconv.ParseUint(s, 10, 62)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number from 0", s)
	}
	return n, nil
}

func parseLength(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 || d > MaxHold {
		return 0, fmt.Errorf("%.40q is not a length of time from 0s to 24h", s)
	}
	return d, nil
}

func parseDigest(s string) (uint64, error) {
	n, err := strconv.ParseUint(s, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not up to 16 hexadecimal digits", s)
	}
	return n, nil
}

// Fields is the inverse of ParseHeader.
func (h *Header) Fields() map[string][]string {
	fields := map[string][]string{}
	set := func(name, value string, given bool) {
		if given && value != "" {
			fields[name] = []string{value}
		}
	}
	set(BatchHeader, string(h.Batch), true)
	set(InputHeader, h.Input, true)
	set(FormatHeader, string(h.Format), true)
	set(PartHeader, h.Part.String(), h.Part.Of > 0)
	set(SeqHeader, strconv.FormatUint(h.Seq, 10), h.Numbered)
	set(ProducerHeader, h.Producer, true)
	set(ChunkHeader, strconv.Itoa(int(sharedVersion)), h.Chunk)
	set(RecordsHeader, strconv.FormatUint(h.Records, 10), h.Records > 0)
	set(SenderHeader, h.Sender, true)
	set(HoldHeader, h.Hold.String(), h.Hold > 0)
	set(QuietHeader, h.Quiet.String(), h.Heartbeat)
	set(GoodbyeHeader, "true", h.Goodbye)
	set(AfterHeader, h.After.String(), h.After.Producer != "")
	set(CountHeader, strconv.FormatUint(h.Count, 10), h.Count > 0)
	set(DigestHeader, strconv.FormatUint(h.Digest, 16), h.Signed)
	set(AbortHeader, url.PathEscape(h.Abort[:min(len(h.Abort), maxAbortBytes)]), true)
	return fields
}
