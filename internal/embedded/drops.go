package embedded

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// refusalLasts spans the gaps between the server's lines about a stream that goes on refusing,
	// and the time for which a message waits in its queue.
	refusalLasts = 3 * time.Second
	// mostSubjects is how many subjects are told apart, before wildcards stand for the rest.
	mostSubjects = 1024
	// everyStream stands for the name of a stream when the whole server refuses.
	everyStream = "*"
)

// dropDetector matches streams that refuse messages with publishes that asked for no ack. The
// server says neither which messages it has refused nor how many.
type dropDetector struct {
	mu sync.Mutex
	// subjects has when each last had a plain publish.
	subjects map[string]time.Time
	// refusals has the last of each stream.
	refusals map[string]refusal
}

type refusal struct {
	cause string
	at    time.Time
}

func newDropDetector() *dropDetector {
	return &dropDetector{subjects: map[string]time.Time{}, refusals: map[string]refusal{}}
}

func (d *dropDetector) published(subjects []string) {
	now := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, subject := range subjects {
		switch _, known := d.subjects[subject]; {
		case known || len(d.subjects) < mostSubjects:
		case len(d.subjects) >= 2*mostSubjects:
			subject = ">"
		default:
			if first, _, more := strings.Cut(subject, "."); more {
				subject = first + ".>"
			}
		}
		d.subjects[subject] = now
	}
}

func (d *dropDetector) refused(stream, cause string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refusals[stream] = refusal{cause, time.Now()}
}

// recent returns the refusals and the subjects of plain publishes of the last moments, and then forgets older ones.
func (d *dropDetector) recent() (refusals map[string]refusal, subjects []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.refusals) > 0 {
		refusals, subjects = maps.Clone(d.refusals), slices.Collect(maps.Keys(d.subjects))
	}
	maps.DeleteFunc(d.subjects, func(_ string, at time.Time) bool { return time.Since(at) > refusalLasts })
	maps.DeleteFunc(d.refusals, func(_ string, r refusal) bool { return time.Since(r.at) > refusalLasts })
	return refusals, subjects
}
