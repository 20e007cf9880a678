package embedded

import (
	"bytes"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
)

// leastWeight is what a small message counts as, so that a bound on bytes is one on messages too.
const leastWeight = 256

// plainPublishes are publishes with no reply subject, whose senders will not hear of a refusal.
type plainPublishes struct {
	// subjects has no subject twice in a row.
	subjects []string
	// weight is about their size in bytes.
	weight int
}

// publishScanner finds the plain publishes in what a client sends. It leaves it to the server to refuse what is malformed.
type publishScanner struct {
	// line is the start of a line that a chunk has cut off.
	line []byte
	// payload is how much of a message is still to come.
	payload int
}

func (s *publishScanner) scan(chunk []byte) (found plainPublishes) {
	for {
		skipped := min(s.payload, len(chunk))
		s.payload -= skipped
		line, rest, whole := bytes.Cut(chunk[skipped:], []byte("\n"))
		s.line = append(s.line, line[:min(len(line), server.MAX_CONTROL_LINE_SIZE*2-len(s.line))]...)
		if !whole {
			return found
		}
		s.endLine(&found)
		s.line, chunk = s.line[:0], rest
	}
}

// endLine reads PUB SUBJECT [REPLY] BYTES, or HPUB SUBJECT [REPLY] HEADER-BYTES BYTES.
func (s *publishScanner) endLine(found *plainPublishes) {
	fields := make([][]byte, 0, 5)
	for field := range bytes.FieldsFuncSeq(s.line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' }) {
		fields = append(fields, field)
	}
	var plainFields int
	switch {
	case len(fields) < 3:
		return
	case bytes.EqualFold(fields[0], []byte("PUB")):
		plainFields = 3
	case bytes.EqualFold(fields[0], []byte("HPUB")):
		plainFields = 4
	default:
		return
	}
	size, err := strconv.Atoi(string(fields[len(fields)-1]))
	if err != nil || size < 0 || size > embeddedPayload {
		return
	}
	s.payload = size + len("\r\n")
	subject := fields[1]
	if len(fields) != plainFields || isProtocol(subject) {
		return
	}
	found.weight += max(size, leastWeight)
	if n := len(found.subjects); n == 0 || found.subjects[n-1] != string(subject) {
		found.subjects = append(found.subjects, string(subject))
	}
}

// isProtocol reports whether a subject is for answers, acks, or what a node makes sure of by itself.
func isProtocol(subject []byte) bool {
	return bytes.HasPrefix(subject, []byte("_riffle.")) || bytes.HasPrefix(subject, []byte("_INBOX.")) || bytes.HasPrefix(subject, []byte("$JS."))
}
