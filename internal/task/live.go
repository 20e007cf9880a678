package task

func (l *Lane) readLive(m *Message) error {
	if l.admissions.repeats(m) {
		return nil
	}
	w := l.work(l.live)
	if bad := l.readRecords(w, m); bad != nil {
		return Faultf("%s (on_error is fail)", bad)
	}
	urgent := l.clock.hear(m)
	if l.hurry(liveLinger); urgent || len(l.job.Plan.Stages) == 0 || l.job.closes(l.last.Watermark, l.clock.watermark) {
		l.hurry(0)
	}
	return nil
}
