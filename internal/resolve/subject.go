package resolve

import (
	"slices"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/wire"
)

// checkSubject holds the fields of the output's subject against those of the results, where the job fixes them.
func (s *Step) checkSubject(last []*Rows) {
	out := &s.out.Output
	template, err := wire.ParseSubjectTemplate(out.Subject)
	if err != nil || !out.Closed || slices.ContainsFunc(last, func(rows *Rows) bool { return rows.Broken }) {
		return
	}
	for _, field := range template.Fields {
		if !slices.Contains(out.Columns, field) {
			s.Fail(s.Args["subject"].At, "the results have no field %q%s", field, hint.OrChoices(field, out.Columns))
		}
	}
}
