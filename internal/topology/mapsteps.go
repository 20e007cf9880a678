package topology

import (
	"github.com/riffle/riffle/internal/steps"
)

func filterStep() Step {
	return Step{Name: "filter", Example: "status < 400", Doc: "Keeps the records for which the condition holds.", ownInput: true,
		transform: func(l *loader, s stepValue, rows *layout) {
			rows.chain.add(steps.Filter(l.expression(s.node, &scope{rows: rows})))
		}}
}

func setStep() Step {
	return Step{Name: "set", form: namesWith(aValue()), Example: "{total: price * count}", Doc: "Adds or replaces fields, in order.", ownInput: true,
		transform: func(l *loader, s stepValue, rows *layout) {
			for _, p := range l.pairs(s.node, "{total: price * count}") {
				l.checkNotLabel(p.name, p.key, rows)
				rows.put(p.name, rows.chain.compute(l.expression(p.value, &scope{rows: rows})))
			}
		}}
}

func selectStep() Step {
	return Step{Name: "select", form: fields(), Example: "[url, {kb: bytes / 1024}]", ownInput: true,
		Doc: "Keeps these fields, in this order. It keeps `partition` or `bin` too, and drops the window's fields unless it names them.",
		transform: func(l *loader, s stepValue, rows *layout) {
			fields := l.fieldList(s.node, rows)
			rows.leading, rows.trailing, rows.source, rows.showWindow, rows.broken = nil, nil, nil, false, false
			for _, field := range fields {
				rows.put(field.name, rows.chain.compute(field.value))
			}
		}}
}

func explodeStep() Step {
	return Step{Name: "explode", form: namesWith(aValue()), Example: "{word: words(line)}", ownInput: true,
		Doc: "Makes one record for each element of the list, with the element in the named field; none for null.",
		transform: func(l *loader, s stepValue, rows *layout) {
			for _, p := range l.pairs(s.node, "{tag: tags}") {
				l.checkNotLabel(p.name, p.key, rows)
				slot := rows.chain.slot()
				rows.chain.add(steps.Explode(slot, l.expression(p.value, &scope{rows: rows})))
				rows.put(p.name, slot)
			}
		}}
}

func countersStep() Step {
	return Step{Name: "counters", form: namesWith(aValue()), Example: "{errors: status >= 500, state: state}", ownInput: true,
		Doc: "Counts with no shuffle, and passes the records on. A condition counts its trues, and any other value counts by value: " +
			"the 1,000 smallest are kept, and the rest are `(other)`. The counts appear in the summary. " +
			"After a `window` that overlaps, a record counts once for each of its windows.",
		transform: func(l *loader, s stepValue, rows *layout) {
			// With panes, what is counted would depend on whether any other step reads the window's fields.
			if rows.window != nil && rows.window.Scheme.Overlaps() {
				rows.window.ByPane = false
			}
			for _, p := range l.pairs(s.node, "{errors: status >= 500}") {
				rows.chain.add(steps.Count(indexIn(&l.plan.Counters, p.name), l.expression(p.value, &scope{rows: rows})))
			}
		}}
}
