package embedded

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

// The server tells of these in its log alone.
var (
	refusalLine = regexp.MustCompile(`^(?:JetStream failed to store a msg on stream '\S+ > |Dropping messages due to excessive stream ingest rate on '\S+' > ')(\S+)': (.*)`)
	// writeErrorLine is about a stream that takes no more writes until the server starts again.
	writeErrorLine = regexp.MustCompile(`[Cc]ritical write error: (.*)`)
	// noRoomLine is about a stream that the server would start without, as if it had been deleted.
	noRoomLine = regexp.MustCompile(`Error recreating stream .*(no space left|not enough space|quota exceeded|not writable)`)
)

const (
	// limitLine comes every limitLineEvery while the server refuses all messages.
	limitLine      = "JetStream file resource limits exceeded for server"
	limitLineEvery = 10 * time.Second
	storageWasFull = "JetStream's storage was full"
)

// serverLog passes on the server's warnings, and keeps a fatal error from ending the process.
type serverLog struct {
	log *slog.Logger
	// refused, if it is set, hears about once a second of each stream that is refusing messages.
	refused func(stream, cause string)
	// limitHit is when the server last said that it holds as much as it may.
	limitHit atomic.Pointer[time.Time]
	// fatal and writeError are the first of their kind.
	fatal, writeError atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Debugf(format string, v ...any) {
	// A line that the server repeats at a limited rate comes ready-made.
	if format == "%s" {
		l.note(fmt.Sprint(v...))
	}
}

func (l *serverLog) Warnf(format string, v ...any) {
	// These two are advice on a configuration file, which this server does not have.
	if !strings.HasPrefix(format, "Maximum payloads over") && !strings.HasPrefix(format, "Plaintext passwords detected") {
		line := fmt.Sprintf(format, v...)
		l.note(line)
		l.log.Warn("nats-server", "says", line)
	}
}

func (l *serverLog) Errorf(format string, v ...any) {
	line := fmt.Sprintf(format, v...)
	l.note(line)
	l.log.Error("nats-server", "says", line)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, v...)))
}

func (l *serverLog) note(line string) {
	if found := refusalLine.FindStringSubmatch(line); found != nil && l.refused != nil {
		l.refused(found[1], found[2])
	}
	if found := writeErrorLine.FindStringSubmatch(line); found != nil {
		l.writeError.CompareAndSwap(nil, &found[1])
	}
	if line == limitLine && l.refused != nil {
		l.limitHit.Store(new(time.Now()))
		l.refused(everyStream, storageWasFull)
	}
	if noRoomLine.MatchString(line) {
		l.Fatalf("%s", strings.TrimSpace(line))
	}
}
